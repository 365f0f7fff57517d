package extract

import (
	"encoding/hex"
	"strings"
	"unicode"
)

const hiddenText = "[hidden text left out]"

// Why a reader would miss a text that is not surely hidden.
const (
	tiny    = "too small to read"
	white   = "in white, perhaps unseen"
	offPage = "outside the page"
)

// look is what of a text's appearance changes its meaning.
type look struct {
	struck, hidden bool
	red            bool // which is all that some accounts show of a negative number
	shift          int  // positive if raised, negative if lowered
	link           string
	faint          string // why a reader would miss it
}

func (l look) mark(text string) string {
	switch {
	case strings.TrimSpace(text) == "":
		return text
	case l.hidden:
		return hiddenText
	case l.shift > 0:
		text = "^(" + text + ")"
	case l.shift < 0:
		text = "_(" + text + ")"
	}
	if l.red && strings.ContainsAny(text, "0123456789") && !strings.ContainsFunc(text, unicode.IsLetter) {
		text += " [in red]"
	}
	if l.struck {
		text = "~~" + text + "~~"
	}
	if l.link != "" && l.link != text {
		text = "[" + text + "](" + l.link + ")"
	}
	if l.faint != "" {
		text = remark(l.faint, "", text)
	}
	return text
}

// isRed takes a colour as six hexadecimal digits.
func isRed(colour string) bool {
	rgb, err := hex.DecodeString(strings.TrimPrefix(colour, "#"))
	return err == nil && len(rgb) == 3 && rgb[0] > 170 && rgb[1] < 70 && rgb[2] < 70
}

// isWhite takes a colour as six hexadecimal digits.
func isWhite(colour string) bool {
	rgb, err := hex.DecodeString(strings.TrimPrefix(colour, "#"))
	return err == nil && len(rgb) == 3 && min(rgb[0], rgb[1], rgb[2]) >= 255-sameShade
}

// isColour reports whether white text would show on a background.
func isColour(background string) bool {
	return background != "" && background != "auto" && background != "transparent" && !isWhite(background)
}

// writer collects text, and marks each stretch of one look once, however many pieces it came in.
type writer struct {
	done, stretch []byte
	look          look
}

func (w *writer) styled(text string, l look) {
	if l != w.look && text != "" {
		w.done = append(w.done, w.look.mark(string(w.stretch))...)
		w.stretch, w.look = w.stretch[:0], l
	}
	if w.stretch = append(w.stretch, text...); len(w.done)+len(w.stretch) > maxText {
		panic(errTooLong)
	}
}

func (w *writer) write(texts ...string) {
	for _, text := range texts {
		w.styled(text, look{})
	}
}

func (w *writer) String() string { return string(w.done) + w.look.mark(string(w.stretch)) }

// capture returns what write writes, and keeps it out of w.
func (w *writer) capture(write func()) string {
	outer := *w
	defer func() { *w = outer }()
	*w = writer{}
	write()
	return strings.TrimSpace(w.String())
}

// section writes a heading and a text, if there is any.
func (w *writer) section(heading string, write func()) {
	if text := w.capture(write); text != "" {
		w.write("[", heading, "]\n", text, "\n")
	}
}

// cell writes one cell of a table's row, and empty ones for the further columns that it spans.
func (w *writer) cell(span int, write func()) {
	text := strings.ReplaceAll(w.capture(write), `\|`, "|") // as a table inside the cell has escaped it
	text = strings.ReplaceAll(strings.ReplaceAll(text, "|", `\|`), "\n", "<br>")
	w.write("| ", text, " ", strings.Repeat("|  ", min(max(span, 1), 64)-1))
}

// remark is a comment or a tracked change.
func remark(kind, author, text string) string {
	if text == "" {
		return ""
	}
	return openRemark(kind, author) + text + "]"
}

func openRemark(kind, author string) string {
	if author = oneLine(author); author != "" {
		kind += " by " + author
	}
	return "[" + kind + ": "
}

func ifHidden(hidden bool) string {
	if hidden {
		return ", hidden"
	}
	return ""
}

func checkbox(ticked bool) string {
	if ticked {
		return "[x]"
	}
	return "[ ]"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// translateSymbols gives the characters that a font of symbols draws for the digits and letters in text.
func translateSymbols(font, text string) string {
	var codes, symbols string
	switch {
	case font == "Symbol":
		codes = " 0123456789.,+=<>%()/-£³±´¸°¹»·\u00a0®abdmpDSW"
		symbols = " 0123456789.,+=<>%()/−≤≥±×÷°≠≈•€→αβδμπΔΣΩ"
	case font == "Wingdings":
		codes, symbols = " ûüýþxo¨q§lnàèJL", " ✗✓☒☑☒☐☐☐▪●■→→☺☹"
	case font == "Wingdings 2":
		codes, symbols = " OPQRST£", " ✗✓☒☑☒☒☐"
	case !strings.Contains(font, "dings"):
		return text
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Co, r) {
			r &= 0xff
		}
		if before, _, found := strings.Cut(codes, string(r)); found {
			return []rune(symbols)[len([]rune(before))]
		}
		if r > 0xff {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
