// Envoy is an assistant with a mail address.
package main

import (
	"os"

	"envoy/cmd"
)

func main() { os.Exit(cmd.Main()) }
