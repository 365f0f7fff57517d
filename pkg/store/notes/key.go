package notes

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// fileOf returns the name of key's file, whose accents a Mac may have decomposed.
func fileOf(root *os.Root, key string) string {
	if apart := norm.NFD.String(key) + ext; apart != key+ext && !exists(root, key+ext) && exists(root, apart) {
		return apart
	}
	return key + ext
}

// checkCase refuses a name that macOS would take for another file or folder.
// It does so on every system, as a notes folder travels between them.
func checkCase(root *os.Root, name string) error {
	for ; name != "."; name = path.Dir(name) {
		names, base := namesIn(root, path.Dir(name)), norm.NFC.String(path.Base(name))
		twin := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, base) })
		if twin >= 0 && !slices.Contains(names, base) {
			return fmt.Errorf("%q exists and differs only in letter case; use that spelling or another key",
				strings.TrimSuffix(path.Join(path.Dir(name), names[twin]), ext))
		}
	}
	return nil
}

func namesIn(root *os.Root, dir string) []string {
	f, err := root.Open(dir + "/.")
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(0) // a folder that cannot be listed fails the write that follows
	for i := range names {
		names[i] = norm.NFC.String(names[i])
	}
	return names
}
