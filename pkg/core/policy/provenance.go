package policy

import (
	"slices"
	"strings"
	"unicode"

	"envoy/pkg/core/task"
	"envoy/pkg/lazy"
)

var (
	addressPattern = lazy.Regexp(`[\p{L}\p{N}._%+'=&#$!-]+@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+`)
	urlPattern     = lazy.Regexp(`(?i)https?://[^\s<>"` + "`" +
		`|，。、）」]+|^[(<\["'“‘„«]*(?:[a-z0-9-]+\.)+[a-z]{2,}(?:[/?][^\s<>"]*)?`)
)

// RequestURL returns the URL that a request for a text's URL would go to: with a
// scheme, with that and the host in lower case, and with no fragment.
func RequestURL(found string) string {
	found, _, _ = strings.Cut(strings.TrimSpace(found), "#")
	scheme, rest, ok := strings.Cut(found, "://")
	if !ok || strings.ContainsAny(scheme, "/?.") {
		scheme, rest = "https", found
	}
	host := Host(scheme + "://" + rest)
	return strings.ToLower(scheme+"://"+host) + rest[len(host):]
}

// Host returns the host, with any port, of a URL that RequestURL gave.
func Host(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// AsFound returns a URL that the model typed, in the spelling in which the task
// read it. The model's own choice of scheme or final slash could carry data.
func AsFound(c task.Context, typed string) string {
	url := RequestURL(typed)
	_, rest, _ := strings.Cut(url, "://")
	rest = strings.TrimSuffix(rest, "/")
	best := url
	spellings := []string{"http://" + rest + "/", "http://" + rest, "https://" + rest + "/", "https://" + rest}
	for _, spelling := range spellings {
		if how := c.ProvenanceOf(spelling); how != task.Unseen && how >= c.ProvenanceOf(best) {
			best = spelling
		}
	}
	return best
}

// Identifiers returns each whole address and URL in text, as
// message.CanonicalAddress and RequestURL spell them.
func Identifiers(text string) (addresses, urls []string) {
	for word := range strings.FieldsSeq(text) {
		if !strings.Contains(strings.TrimRight(word, "."), ".") && !strings.Contains(word, "://") {
			continue
		}
		word = strings.ReplaceAll(word, `\_`, "_") // as Markdown escapes it
		if strings.Contains(word, "@") {
			for _, found := range addressPattern().FindAllString(word, -1) {
				addresses = append(addresses, strings.ToLower(found), strings.ToLower(unglued(found)))
			}
			if !strings.Contains(word, "/") {
				continue // or ada.king@ would be a host
			}
		}
		for part := range strings.SplitSeq(word, "](") {
			for _, found := range urlPattern().FindAllString(part, -1) {
				urls = append(urls, RequestURL(unpunctuated(found)))
			}
		}
	}
	return addresses, urls
}

// See records the addresses and URLs in text as read by a task, and returns the URLs.
func See(c *task.Context, text string) (urls []string) {
	addresses, urls := Identifiers(text)
	for _, value := range slices.Concat(addresses, urls) {
		c.See(value, task.InMaterial)
	}
	return urls
}

// unglued frees an address from quotes, and from the words around it in a
// script that has no spaces.
func unglued(address string) string {
	return strings.TrimFunc(address, func(r rune) bool {
		return r == '\'' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
	})
}

// unpunctuated drops the punctuation of the sentence around a URL.
func unpunctuated(url string) string {
	url = strings.TrimLeft(url, `(<["'“‘„«`)
	unopened := strings.Count(url, ")") - strings.Count(url, "(")
	for {
		url = strings.TrimRight(url, `.,;:!?'*]”’“»…！？`)
		if !strings.HasSuffix(url, ")") || unopened <= 0 {
			return url
		}
		url, unopened = strings.TrimSuffix(url, ")"), unopened-1
	}
}
