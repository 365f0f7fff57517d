package policy

import (
	"net/mail"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

var (
	addressPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[\p{L}\p{N}._%+'=&#$!-]+@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+`)
	})
	urlPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)https?://[^\s<>"` + "`" + `|，。、）」]+|^[(<\["'“‘„«]*(?:[a-z0-9-]+\.)+[a-z]{2,}(?:[/?][^\s<>"]*)?`)
	})
)

// CanonicalAddress returns the bare, lower-case form of an address as a model
// wrote it, or "" if it is not exactly one address.
func CanonicalAddress(typed string) string {
	parsed, err := mail.ParseAddress(strings.TrimPrefix(strings.TrimSpace(typed), "mailto:"))
	if err != nil || addressPattern().FindString(parsed.Address) != parsed.Address {
		return ""
	}
	return strings.ToLower(parsed.Address)
}

// CanonicalURL drops what does not change which page a URL names: the scheme,
// the host's letter case, the fragment and a final slash.
func CanonicalURL(url string) string {
	url, _, _ = strings.Cut(strings.TrimSpace(url), "#")
	if scheme, rest, ok := strings.Cut(url, "://"); ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) {
		url = rest
	}
	host := Host(url)
	return strings.TrimSuffix(strings.ToLower(host)+url[len(host):], "/")
}

// Host returns the host of a canonical URL.
func Host(url string) string {
	if end := strings.IndexAny(url, "/?"); end >= 0 {
		return url[:end]
	}
	return url
}

// Identifiers returns each whole address and URL in text, in canonical form.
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
				urls = append(urls, CanonicalURL(unpunctuated(found)))
			}
		}
	}
	return addresses, urls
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
	for {
		url = strings.TrimRight(url, `.,;:!?'*]”’“»…！？`)
		if !strings.HasSuffix(url, ")") || strings.Count(url, ")") <= strings.Count(url, "(") {
			return url
		}
		url = strings.TrimSuffix(url, ")")
	}
}
