package message

import (
	"cmp"
	"html"
	"path"
	"strings"
	"time"
)

// part is one MIME entity, with its transfer encoding undone.
type part struct {
	kind, disposition, name string
	params                  map[string]string
	data                    []byte
	copied                  bool // data is no slice of the raw mail
}

var (
	mediaType = pattern(`^[\w.+-]+/[\w.+-]+$`)
	markup    = pattern(`(?is)<(style|script).*?(</style>|</script>|$)|<[^>]*>`)
	notInName = pattern(`.*[/\\]|[<>:"|?*\p{Cf}]`)
)

func newPart(raw []byte, defaultKind string) (p part) {
	h, body := cutHeader(raw)
	p.kind, p.params = parseParams(h.Get("Content-Type"))
	if !mediaType().MatchString(p.kind) {
		p.kind = defaultKind
	}
	disposition, params := parseParams(h.Get("Content-Disposition"))
	p.disposition, p.name = disposition, safeName(decodeWords(cmp.Or(params["filename"], p.params["name"]), ""))
	switch encoding, _ := parseParams(h.Get("Content-Transfer-Encoding")); {
	case encoding == "base64" && !strings.HasPrefix(p.kind, "multipart/"):
		p.data, p.copied = decodeBase64(body), true
	case encoding == "quoted-printable" && !strings.HasPrefix(p.kind, "multipart/"):
		p.data, p.copied = decodeQuoted(body), true
	default:
		p.data = body
	}
	return p
}

// safeName returns a short file name with no folder in it, or "".
func safeName(name string) string {
	name = strings.Trim(notInName().ReplaceAllString(oneLine(name), ""), ". ")
	if ext := path.Ext(name); len(name) > 200 {
		return strings.ToValidUTF8(name[:180]+ext[:min(len(ext), 20)], "")
	}
	return name
}

func (p part) isBody() bool {
	return strings.HasSuffix(p.kind, "delivery-status") ||
		p.name == "" && p.disposition != "attachment" && (p.kind == "text/plain" || p.kind == "text/html")
}

func (p part) text() string {
	label, _, _ := strings.Cut(p.params["charset"], " ")
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(DecodeText(p.data, "text/plain; charset="+label))
	if p.kind == "text/html" {
		if markdown, err := HTMLToMarkdown(text, ""); err == nil {
			return markdown
		}
		return oneLine(html.UnescapeString(markup().ReplaceAllString(text, " ")))
	}
	if strings.EqualFold(p.params["format"], "flowed") {
		text = unflow(text, strings.EqualFold(p.params["delsp"], "yes"))
	}
	return strings.TrimRight(text, " \t\n")
}

// unflow joins the soft line breaks of RFC 3676.
func unflow(text string, deleteSpace bool) string {
	var out strings.Builder
	open := -1 // The quote depth of the line that is being continued.
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.TrimLeft(line, ">")
		depth := len(line) - len(words)
		words = strings.TrimPrefix(words, " ")
		if depth != open || words == "" || words == "-- " {
			out.WriteString("\n" + line[:depth] + " "[:min(depth, 1)])
		}
		open = -1
		if strings.HasSuffix(words, " ") && words != "-- " {
			open = depth
			if deleteSpace {
				words = words[:len(words)-1]
			}
		}
		out.WriteString(words)
	}
	return out.String()[1:]
}

var (
	calendarLine   = pattern(`(?m)^([A-Z-]+)((?:;(?:"[^"\n]*"|[^":\n])*)?):(?i:mailto:)?(.*)`)
	calendarLabels = map[string]string{
		"METHOD": "Calendar", "SUMMARY": "Event", "DTSTART": "Starts", "DTEND": "Ends", "DURATION": "Lasts", "RRULE": "Repeats",
		"LOCATION": "Where", "ORGANIZER": "Organiser", "ATTENDEE": "Attendee", "STATUS": "Status", "DESCRIPTION": "Details",
	}
	calendarTimes = map[string]string{"20060102": "Mon 2 Jan 2006", "20060102T150405": "Mon 2 Jan 2006 15:04", "20060102T150405Z": "Mon 2 Jan 2006 15:04 UTC"}
)

// summariseCalendar puts the first events of an iCalendar (RFC 5545) into readable lines.
func summariseCalendar(text string) string {
	var lines []string
	unescape, skip := strings.NewReplacer(`\n`, " ", `\N`, " ", `\,`, ",", `\;`, ";", `\\`, `\`), false
	for _, m := range calendarLine().FindAllStringSubmatch(strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "").Replace(text), 500) {
		value := oneLine(unescape.Replace(m[3]))
		if value == "VTIMEZONE" || value == "VALARM" {
			skip = m[1] == "BEGIN"
		}
		for layout, readable := range calendarTimes {
			if t, err := time.Parse(layout, value); err == nil && strings.HasPrefix(m[1], "DT") {
				value = t.Format(readable)
			}
		}
		if _, params := parseParams(m[2]); calendarLabels[m[1]] != "" && value != "" && !skip {
			lines = append(lines, oneLine(calendarLabels[m[1]]+": "+params["cn"]+" "+value+" "+params["tzid"]+" "+strings.ToLower(params["partstat"])))
		}
	}
	return strings.Join(lines, "\n")
}
