// Package names gives a note's key and a file's path their one spelling. The
// policy judges that spelling and the stores use it, so the two cannot disagree.
package names

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// NoteEnding follows a note's key in the name of its file.
	NoteEnding = ".json"
	// TempPrefix begins the name of a workspace file that is still being written.
	TempPrefix = ".envoy-write-"

	maxKeyBytes = 200
)

// Key returns a note's key in NFC, with no spaces around its parts and no
// ".json" ending. It refuses a key that can name no note.
func Key(key string) (string, error) {
	parts := strings.Split(norm.NFC.String(key), "/")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	clean, why := strings.Join(parts, "/"), ""
	switch {
	case strings.HasSuffix(clean, NoteEnding) && len(clean) <= maxKeyBytes+len(NoteEnding):
		return Key(strings.TrimSuffix(clean, NoteEnding))
	case len(clean) > maxKeyBytes:
		why = fmt.Sprintf("is over %d bytes long", maxKeyBytes)
	case slices.Contains(parts, ""):
		why = `is empty, or has a "/" with no name on one side`
	case strings.Contains("/"+clean, "/."):
		why = `has a part that starts with "."`
	case strings.ContainsAny(clean, `\#`) || !printable(clean):
		why = `holds a backslash, a "#" or a character that cannot be printed`
	default:
		return clean, nil
	}
	return "", fmt.Errorf(`note key %.60q %s; use a key such as "people/ada"`, key, why)
}

// Path returns p as a relative, slash-separated path inside a workspace.
func Path(p string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(p), `\`, "/"))
	switch {
	case !printable(clean) || strings.Contains(clean, "#"):
		return "", fmt.Errorf("path %q has a # or a control character: choose a plainer name", p)
	case clean == "." || !filepath.IsLocal(clean) || clean != strings.TrimSpace(clean):
		return "", fmt.Errorf("path %q names no file inside the workspace: use a relative path such as out/report.md",
			p)
	case slices.ContainsFunc(strings.Split(clean, "/"), Reserved):
		return "", fmt.Errorf("path %q is reserved for git or Envoy: choose another name", p)
	}
	return clean, nil
}

// Reserved reports whether a name in a workspace belongs to git or to Envoy.
func Reserved(name string) bool {
	return strings.EqualFold(name, ".git") || strings.HasPrefix(name, TempPrefix)
}

func printable(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}
