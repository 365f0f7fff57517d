package consent

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// A line shorter than this, in bytes of its key, is too common to place by searching for it.
	shortestLandmark = 12
	// A word longer than this may have been broken by wrapping.
	longestUnbroken = 20
	// When searches have read this many bytes, all lines that are out of place count as added.
	searchLimit = 64 << 20
	// This many characters of the question are shown beside a remark.
	excerptLength = 300
)

// line is a line of a mail that has words.
type line struct {
	text, key  string // the text has no quote marks
	marked     bool   // it began with ">"
	afterBlank bool
}

func splitLines(text string) (lines []line) {
	afterBlank := true
	for raw := range strings.Lines(text) {
		text := strings.TrimFunc(raw, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
		l := line{marked: strings.HasPrefix(text, ">"), afterBlank: afterBlank, key: key(text)}
		l.text = strings.TrimLeft(text, "> \t\ufeff")
		if afterBlank = l.key == ""; !afterBlank {
			lines = append(lines, l)
		}
	}
	return lines
}

// comparison follows a reply through the question. Each line of the reply either goes on
// where the last quoted line ended, or is a remark. So a quote may lack the question's
// beginning or end, but any other difference shows.
type comparison struct {
	known   names
	subject string // the subject's key
	body    string // the keys of all lines of the question's body
	lines   []line // those lines
	starts  []int  // where each begins in body
	isEdge  []bool // for each offset in body, whether a word begins or ends there

	searched             int
	introduced, inHeader bool
	last                 line // the last quoted line; its key is "" until there is one
	at                   int  // where in body it ended
	remarks              []remark
	pending              int // the first remark since that line
}

// compare returns what reply adds to question, or changes in it.
func compare(reply, question string, known names) []remark {
	targets := linkTargets(question)
	subject, body, _ := strings.Cut(dropLinkTargets(question, targets), "\n")
	c := comparison{known: known, subject: key(subject), lines: splitLines(body), isEdge: []bool{true}}
	var keys strings.Builder
	for _, l := range c.lines {
		c.starts = append(c.starts, keys.Len())
		keys.WriteString(l.key)
		for _, word := range words(l.text) {
			c.isEdge = append(append(c.isEdge, make([]bool, len(word)-1)...), true)
		}
	}
	c.body = keys.String()
	// A target that the question shows as text may have been given a target of its own.
	reply = dropLinkTargets(dropLinkTargets(dropInsertions(reply, question), targets), targets)
	for lines := splitLines(reply); len(lines) > 0; {
		lines = lines[c.consume(lines):]
	}
	return c.remarks
}

// consume reads the first of lines, or the first few if they belong together, and returns how many.
func (c *comparison) consume(lines []line) int {
	l := lines[0]
	if c.mayBeQuoted(lines) && c.fits(l, c.at) {
		c.quote(l, c.at)
		return 1
	}
	if c.last.key == "" {
		if n := c.introduction(lines); n > 0 {
			c.introduced, c.pending = true, len(c.remarks)
			return n
		}
	}
	if (l.marked || c.isUnmarkedQuote()) && len(l.key) >= shortestLandmark && c.mayBeQuoted(lines) {
		if at := c.search(l.key); at >= 0 && c.isEdge[at] && c.fits(l, at) {
			c.quote(l, at)
			return 1
		}
	}
	c.add(remark{text: l.text, inQuote: l.marked})
	return 1
}

// isUnmarkedQuote reports whether a quote with no ">" has begun, or has been introduced.
func (c *comparison) isUnmarkedQuote() bool {
	return !c.last.marked && (c.introduced || c.last.key != "")
}

// mayBeQuoted reports whether the first of lines stands where quoted text can.
func (c *comparison) mayBeQuoted(lines []line) bool {
	l := lines[0]
	// The question has the words yes and no too, so they are quoted only in the midst of other quoted lines.
	if answer, _ := answerOf(l.text, c.known); answer != Correction {
		goesOn := len(lines) > 1 && strings.HasPrefix(c.body[c.at:], l.key+lines[1].key)
		return c.last.key != "" && l.marked == c.last.marked && (goesOn || c.body[c.at:] == l.key && !l.afterBlank)
	}
	if l.marked || c.isUnmarkedQuote() {
		return true
	}
	if c.last.key == "" {
		return len(l.key) >= shortestLandmark
	}
	// Some programs wrap a quoted line without marking the part that they move down.
	return !l.afterBlank && c.pending == len(c.remarks) && len(c.last.text)+len(l.text) > 60
}

// fits reports whether l is the text of the question from the offset at.
func (c *comparison) fits(l line, at int) bool {
	lastWord := l.text[strings.LastIndex(l.text, " ")+1:]
	return strings.HasPrefix(c.body[at:], l.key) && (c.isEdge[at+len(l.key)] || len(lastWord) > longestUnbroken)
}

// search returns where key next stands in the question, or -1.
func (c *comparison) search(key string) int {
	if c.searched += len(c.body) - c.at; c.searched <= searchLimit {
		if i := strings.Index(c.body[c.at:], key); i >= 0 {
			return c.at + i
		}
	}
	return -1
}

// quote notes that l quotes the question from the offset at.
func (c *comparison) quote(l line, at int) {
	between := c.remarks[c.pending:]
	if c.isUnmarkedQuote() && c.last.key != "" {
		// With no marks to tell them apart, even a name or a closing is a change to the quoted text.
		for i, r := range between {
			if answer, _ := answerOf(r.text, c.known); answer == Correction {
				between[i].inQuote = true
			}
		}
	}
	if at > c.at && c.last.key != "" {
		note := "(removed from the quote: " + c.excerpt(c.at, at) + ")\n> " + clip(l.text)
		if len(between) > 0 {
			note = "(in the quote, that stands in place of: " + c.excerpt(c.at, at) + ")\n> " + clip(l.text)
		}
		c.add(remark{text: note, inQuote: true})
	}
	// The question may have a quotation of its own, whose marks are not the mail program's.
	l.marked = c.last.marked || l.marked && !c.lines[c.lineAt(at)].marked
	c.last, c.at, c.pending = l, at+len(l.key), len(c.remarks)
}

func (c *comparison) add(r remark) {
	if r.opensRun = c.pending == len(c.remarks); r.opensRun {
		r.about = clip(c.last.text)
	}
	c.remarks = append(c.remarks, r)
}

// lineAt returns the index of the question's line that holds an offset.
func (c *comparison) lineAt(offset int) int {
	next, _ := slices.BinarySearch(c.starts, offset+1)
	return next - 1
}

// excerpt returns the question's text between two offsets.
func (c *comparison) excerpt(from, to int) string {
	var fields []string
	for i := c.lineAt(from); i < len(c.lines) && c.starts[i] < to; i++ {
		at := c.starts[i]
		c.searched += 100 * len(c.lines[i].text) // Finding words is about that much slower than searching.
		for field := range strings.FieldsSeq(c.lines[i].text) {
			start := at
			if at += len(key(field)); at > from && start < to {
				fields = append(fields, field)
			}
		}
	}
	return clip(strings.Join(fields, " "))
}

// clip keeps the beginning and the end of a long text.
func clip(text string) string {
	if runes := []rune(text); len(runes) > excerptLength {
		return string(runes[:excerptLength/2]) + " … " + string(runes[len(runes)-excerptLength/2:])
	}
	return text
}
