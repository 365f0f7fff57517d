package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"envoy/pkg/mail/message"
)

const resultsField, microsoft = "Authentication-Results", "microsoft"

// results holds the clauses of each method, such as "dkim".
type results map[string][]clause

// clause holds name=value pairs. The method's own name is the key of its outcome.
type clause map[string]string

// TopAuthservID returns the AuthservID that matches h's topmost results, or "".
func TopAuthservID(h message.Header) string {
	id, _ := parseResults(h.Get(resultsField))
	return id
}

// Failed reports whether the pinned server says anywhere in h that DMARC failed.
// Some servers reverse the order of their results, and a sender who forges a
// failure harms only their own mail. It needs no body and no DNS.
func (v Verifier) Failed(h message.Header) bool {
	return slices.ContainsFunc(h.Values(resultsField), func(field string) bool {
		if flatten(field) == "" {
			// The sender may have unbalanced the field, through the envelope sender that it echoes.
			field = strings.NewReplacer("(", " ", ")", " ", `"`, " ", `\`, " ").Replace(field)
		}
		id, found := parseResults(field)
		return v.pinned(id) && slices.ContainsFunc(found["dmarc"], func(c clause) bool { return c["dmarc"] == "fail" })
	})
}

func (v Verifier) pinned(id string) bool {
	matches, _ := path.Match(canonical(v.AuthservID), id)
	return matches && id != ""
}

func (v Verifier) serverVerdict(h message.Header) Verdict {
	domain, block := domainOf(h.From.Addr), v.topBlock(h)
	where := fmt.Sprintf("for %s at %s", domain, v.AuthservID)
	switch {
	case v.AuthservID == "":
		return Verdict{Reason: "trust.authserv_id is not set"}
	case len(block) == 0:
		return Verdict{Reason: "the topmost Authentication-Results hold no verdict of " + v.AuthservID}
	case len(block["dmarc"]) > 1: // A server gives one, so a second was smuggled in.
		return Verdict{Reason: "there are two DMARC verdicts " + where}
	}
	// A method counts if it passed in the topmost results, and no other field of that server disagrees.
	passed := func(method string) bool {
		return block.pass(method, domain) && !slices.ContainsFunc(h.Values(resultsField), func(field string) bool {
			id, found := parseResults(field)
			return v.pinned(id) && found[method] != nil && !found.pass(method, domain)
		})
	}
	method := "DMARC"
	if !passed("dmarc") {
		if !passed("dkim") {
			return Verdict{Reason: "neither DMARC nor DKIM passed " + where}
		}
		method = "DKIM"
	}
	// With SPF, the mail came straight from the domain's own server and is no replay.
	if gap := replayablePart(h); gap != "" && !passed("spf") {
		return Verdict{Reason: fmt.Sprintf("%s passed %s, but %s is unsigned and SPF did not pass", method, where, gap)}
	}
	return Verdict{Proven: true, Reason: method + " passed " + where}
}

// pass reports whether method passed for a domain that is aligned with From's.
func (r results) pass(method, domain string) bool {
	return slices.ContainsFunc(r[method], func(c clause) bool {
		switch {
		case c[method] != "pass":
			return false
		case method == "dmarc":
			return slices.Contains([]string{domain, organisation(domain)}, domainOf(c["header.from"]))
		case method == "dkim":
			return aligned(cmp.Or(c["header.d"], domainOf(c["header.i"])), domain)
		}
		return aligned(domainOf(c["smtp.mailfrom"]), domain)
	})
}

// topBlock gathers the topmost results, if the pinned server wrote them. The
// sender's own fields may follow at once, so the block ends as early as it
// can: at another hop or server, and after a field that sums up several
// methods or is its server's only one. No method is heard twice.
func (v Verifier) topBlock(h message.Header) results {
	block, begun := results{}, false
	for _, f := range h.Fields {
		if name := strings.ToLower(f.Name); begun && (name == "received" || name == "from") {
			break
		} else if !strings.EqualFold(name, resultsField) {
			continue
		}
		id, found := parseResults(f.Value)
		if !v.pinned(id) {
			break
		}
		for method, clauses := range found {
			if block[method] == nil {
				block[method] = clauses
			}
		}
		begun = true
		if len(found) > 1 || id == microsoft || id == "mx.google.com" {
			break
		}
	}
	return block
}

func canonical(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	if id == "mx.microsoft.com" || strings.Contains(id, "=") {
		return microsoft // It often starts with its first result, and names no server.
	}
	return id
}

// parseResults reads the SPF, DKIM and DMARC clauses of one field (RFC 8601).
func parseResults(value string) (id string, found results) {
	found = results{}
	for i, text := range strings.Split(strings.ToLower(flatten(value)), ";") {
		words := strings.Fields(text)
		if len(words) == 0 {
			continue
		} else if i == 0 {
			id = canonical(words[0])
		}
		pairs := clause{}
		for _, word := range slices.Backward(words) {
			name, text, _ := strings.Cut(word, "=")
			pairs[name] = text
		}
		if method, _, _ := strings.Cut(words[0], "="); method == "spf" || method == "dkim" || method == "dmarc" {
			found[method] = append(found[method], pairs)
		}
	}
	return id, found
}

// flatten drops comments and makes each quoted string part of one word; it
// returns "" if either is left open. Quotes count inside comments too, where
// servers echo the envelope sender.
func flatten(value string) string {
	var out strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, r := range value {
		literal := quoted || escaped
		switch {
		case r == '\\' && !escaped:
			escaped = true
			continue
		case r == '"' && !escaped:
			quoted = !quoted
		case r == '(' && !literal:
			out.WriteByte(' ')
			depth++
		case r == ')' && !literal:
			depth--
			if depth < 0 {
				return ""
			}
		case depth == 0 && literal && (r <= ' ' || r > '~' || r == ';' || r == '='):
			out.WriteByte('_')
		case depth == 0:
			out.WriteRune(r)
		}
		escaped = false
	}
	if quoted || depth > 0 {
		return ""
	}
	return out.String()
}
