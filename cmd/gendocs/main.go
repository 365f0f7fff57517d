// Gendocs writes the man pages and shell completions of a release into a folder.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"envoy/cmd"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gendocs DIR")
	}
	root := new(cmd.App).Root()
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	if err := errors.Join(
		os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Envoy"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "envoy.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_envoy")),
		root.GenFishCompletionFile(filepath.Join(completions, "envoy.fish"), true),
	); err != nil {
		log.Fatal(err)
	}
}
