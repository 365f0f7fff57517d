package extract

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxColumns    = 250   // characters across a page
	firstLeftward = 0x590 // Hebrew is the first script in Unicode that runs leftward
	proseLine     = 30    // characters; a table's cell is seldom as long
)

// box is a rectangle on a page, where y grows upward.
type box struct{ left, bottom, right, top float64 }

func between(x1, y1, x2, y2 float64) box {
	return box{min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)}
}

func (b box) width() float64  { return b.right - b.left }
func (b box) height() float64 { return b.top - b.bottom }
func (b box) middle() float64 { return (b.top + b.bottom) / 2 }
func (b box) centre() float64 { return (b.left + b.right) / 2 }

func (b box) contains(x, y float64) bool {
	return b.left <= x && x <= b.right && b.bottom <= y && y <= b.top
}

// crosses reports whether b lies across the middle of a text, for more than a sliver of its width.
func (b box) crosses(text box) bool {
	return b.bottom < text.middle() && text.middle() < b.top && min(b.right, text.right)-max(b.left, text.left) > 2
}

func (b box) transformed(xx, xy, yx, yy, dx, dy float64) box {
	return between(b.left*xx+b.bottom*yx+dx, b.left*xy+b.bottom*yy+dy, b.right*xx+b.top*yx+dx, b.right*xy+b.top*yy+dy)
}

// level reports whether two boxes are on one line, which they are if they share half of the lower one's height.
func (b box) level(other box) bool {
	return min(b.top, other.top)-max(b.bottom, other.bottom) >= min(b.height(), other.height())/2
}

func (b box) overlaps(p piece) bool {
	return p.left < b.right && b.left < p.right && p.bottom < b.top && b.bottom < p.top
}

// piece is text with no wide gap in it: a line of prose, or a cell.
type piece struct {
	box
	text string
}

// layout sets a page's characters as plain text in which the columns still line up.
type layout struct {
	turns  float64       // quarter turns clockwise of most of the page's text
	rules  map[int][]box // thin horizontal lines, by their height on the page
	ticks  []piece
	pieces []piece
	aslant []rune // text that runs another way than the rest, such as a watermark

	open     writer // the text of the last piece
	base     box    // its last letter or digit that was neither raised nor lowered
	previous rune
	spaced   bool // a space came since the previous character
}

func (l *layout) upright(b box) box {
	if l.turns == 0 {
		return b
	}
	sin, cos := math.Sincos(l.turns * math.Pi / 2)
	return b.transformed(cos, sin, -sin, cos, 0, 0)
}

// continues reports whether a character belongs to the last piece, at either end, since some scripts run leftward.
func (l *layout) continues(b box) bool {
	if len(l.pieces) == 0 {
		return false
	}
	b, last := l.upright(b), l.pieces[len(l.pieces)-1].box
	return last.level(b) && max(b.left-last.right, last.left-b.right) < 0.8*max(b.height(), last.height())
}

func (l *layout) add(r rune, onPage box, mark look) {
	b := l.upright(onPage)
	mark.struck = l.turns == 0 && l.struck(onPage)
	if !l.continues(onPage) {
		l.closePiece()
		l.pieces, l.base, l.spaced = append(l.pieces, piece{box: b}), box{}, false
	}
	// Text that is too long for its cell runs on under the next cell. Keep that cell's figure apart from it.
	if unicode.IsDigit(r) && l.previous < firstLeftward && l.base != (box{}) && b.left < l.base.left-1 {
		l.spaced = true
	}
	if unicode.IsDigit(r) && b.height() < 0.85*l.base.height() && (!l.spaced || unicode.IsDigit(l.previous)) {
		if b.bottom > l.base.bottom+0.2*l.base.height() {
			mark.shift = 1
		} else if b.bottom < l.base.bottom {
			mark.shift = -1
		}
	}
	if l.spaced && mark == l.open.look {
		l.open.styled(" ", mark)
	} else if l.spaced {
		l.open.write(" ")
	}
	l.open.styled(string(r), mark)
	if mark.shift == 0 && isAlphanumeric(r) {
		l.base = b
	}
	last := &l.pieces[len(l.pieces)-1]
	last.left, last.right = min(last.left, b.left), max(last.right, b.right)
	if b.height() > 1.2*last.height() {
		last.bottom, last.top = b.bottom, b.top
	}
	l.previous, l.spaced = r, false
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (l *layout) addAslant(r rune) {
	if l.spaced {
		l.aslant = append(l.aslant, ' ')
	}
	l.aslant, l.spaced = append(l.aslant, r), false
}

func (l *layout) closePiece() {
	if len(l.pieces) > 0 {
		l.pieces[len(l.pieces)-1].text, l.open = l.open.String(), writer{}
	}
}

// struck reports whether a rule runs through the middle of a character.
func (l *layout) struck(b box) bool {
	low, high, x := b.bottom+0.3*b.height(), b.bottom+0.65*b.height(), b.centre()
	for y := int(low); len(l.rules) > 0 && y <= int(min(high, low+50)); y++ {
		for _, rule := range l.rules[y] {
			if rule.left < x && x < rule.right && low < rule.middle() && rule.middle() < high {
				return true
			}
		}
	}
	return false
}

// text orders the pieces as they stand on the page. Columns of prose, and script that runs
// downward, keep the order in which the file draws them, which is the order of reading.
func (l *layout) text() string {
	l.closePiece()
	for _, tick := range l.ticks {
		l.pieces = append(l.pieces, piece{l.upright(tick.box), tick.text})
	}
	lines := linesOf(slices.SortedStableFunc(slices.Values(l.pieces), func(a, b piece) int {
		return cmp.Compare(b.middle(), a.middle())
	}))
	var text strings.Builder
	margin, edge, width, length := math.Inf(1), math.Inf(-1), 0.0, 0
	for _, p := range l.pieces {
		margin, edge = min(margin, p.left), max(edge, p.right)
		width, length = width+p.width(), length+utf8.RuneCountInString(p.text)
	}
	unit := max(0.9*width/float64(length), (edge-margin)/maxColumns, 0.1)
	downward := length > proseLine && length < len(l.pieces)*6/5
	inFileOrder := len(l.ticks) == 0 && (downward || proseInColumns(lines) > length/2)
	if inFileOrder {
		lines = linesOf(l.pieces)
	}
	for _, line := range lines {
		if inFileOrder {
			margin = line[0].left
		}
		text.WriteString(alignLine(line, margin, unit))
	}
	if len(l.aslant) > 0 {
		text.WriteString(remark("written at an angle", "", strings.TrimSpace(string(l.aslant))) + "\n")
	}
	return text.String()
}

// linesOf groups the pieces that follow each other on one line, and orders each line from the left.
func linesOf(pieces []piece) (lines [][]piece) {
	for _, p := range pieces {
		line := elementAt(lines, len(lines)-1)
		if line != nil && line[0].level(p.box) && line[len(line)-1].level(p.box) {
			lines[len(lines)-1] = append(line, p)
		} else {
			lines = append(lines, []piece{p})
		}
	}
	for _, line := range lines {
		slices.SortStableFunc(line, func(a, b piece) int { return cmp.Compare(a.left, b.left) })
	}
	return lines
}

// proseInColumns counts the characters on lines that are made of two or more stretches of prose and nothing else.
func proseInColumns(lines [][]piece) (count int) {
	for _, line := range lines {
		if len(line) > 1 && !slices.ContainsFunc(line, func(p piece) bool { return len(p.text) < proseLine }) {
			for _, p := range line {
				count += utf8.RuneCountInString(p.text)
			}
		}
	}
	return count
}

// alignLine puts each piece in the column of its left edge, where a column is unit wide.
func alignLine(line []piece, margin, unit float64) string {
	var text strings.Builder
	column := 0
	for i, p := range line {
		spaces := max(min(int((p.left-margin)/unit+0.5), maxColumns)-column, min(i, 1)*2)
		text.WriteString(strings.Repeat(" ", spaces) + p.text)
		column += spaces + utf8.RuneCountInString(p.text)
	}
	return text.String() + "\n"
}
