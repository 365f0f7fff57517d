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

// results holds, for each method such as "dkim", the name=value pairs of each
// of its clauses. The method's own name is the key of its outcome.
type results map[string][]map[string]string

// TopAuthservID returns the AuthservID that matches h's topmost results, or "".
func TopAuthservID(h message.Header) string {
	id, _ := parseResults(h.Get(resultsField))
	return id
}

func (v Verifier) serverVerdict(h message.Header) Verdict {
	domain, block := domainOf(h.From.Addr), v.topBlock(h)
	switch dmarc := block["dmarc"]; {
	case v.AuthservID == "":
		return Verdict{Reason: "trust.authserv_id is not set"}
	case len(block) == 0:
		return Verdict{Reason: "the topmost Authentication-Results hold no verdict of " + v.AuthservID}
	case len(dmarc) > 1, len(dmarc) == 1 && dmarc[0]["dmarc"] == "fail": // A server gives one; a second was smuggled in.
		return Verdict{Reason: fmt.Sprintf("DMARC failed for %s at %s", domain, v.AuthservID)}
	case len(dmarc) == 1 && dmarc[0]["dmarc"] == "pass" && slices.Contains([]string{domain, organisation(domain)}, domainOf(dmarc[0]["header.from"])):
		return Verdict{true, fmt.Sprintf("DMARC passed for %s at %s", domain, v.AuthservID)}
	}
	for _, r := range block["dkim"] {
		if r["dkim"] == "pass" && aligned(cmp.Or(r["header.d"], domainOf(r["header.i"])), domain) {
			return Verdict{true, fmt.Sprintf("DKIM passed for %s at %s", domain, v.AuthservID)}
		}
	}
	return Verdict{Reason: fmt.Sprintf("neither DMARC nor DKIM passed for %s at %s", domain, v.AuthservID)}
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
		if pinned, _ := path.Match(canonical(v.AuthservID), id); !pinned || id == "" {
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
	for i, clause := range strings.Split(strings.ToLower(flatten(value)), ";") {
		words := strings.Fields(clause)
		if len(words) == 0 {
			continue
		} else if i == 0 {
			id = canonical(words[0])
		}
		pairs := map[string]string{}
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
