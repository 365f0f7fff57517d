package message

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"envoy/pkg/lazy"
)

// look is how text appears. An element inherits it from its parent.
type look struct {
	marks              marks
	size               string // differs where the size or the height on the line does
	ink, background    colour
	tiny, invisible    bool
	symbols, keepLines bool
}

// box is a visible element, or a piece of visible text.
type box struct {
	node     *html.Node
	tag      string // "" for text
	display  string
	text     string
	look     look
	children []*box
	hasText  bool
	hasQuote bool
	isLayout bool // it is or holds something that cannot stand in a table's cell
}

// viewer works out what a person sees of a page.
type viewer struct {
	sheet   *styleSheet
	hidText bool
}

var (
	zeroLength = lazy.Regexp(`^0*\.?0+[a-z%]*$`)
	tinySize   = lazy.Regexp(`^(0*\.?0+[a-z%]*|[01]?(\.\d+)?p[xt])$`)
	offScreen  = lazy.Regexp(`^-(\d{4}|9\d\d)`)
	quoteClass = lazy.Regexp(`gmail_quote|yahoo_quoted|protonmail_quote|moz-forward-container`)
)

func attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func hasAttr(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// visibleBox returns what is visible of n, or nil.
func (v *viewer) visibleBox(n *html.Node, l look) *box {
	if n.Type == html.TextNode {
		return v.visibleText(n.Data, l)
	}
	n.Data = strings.TrimPrefix(n.Data, plainPrefix)
	if listed(n.Data, "head title style script template iframe noembed noframes datalist desc annotation") {
		return nil
	}
	style := v.sheet.styleOf(n)
	b := &box{node: n, tag: cmp.Or(n.Data, "html"), display: style["display"], look: l.within(n, style)}
	if text, ok := replacement(n); ok {
		b.add(v.visibleText(text, b.look))
	} else {
		for child := range n.ChildNodes() {
			b.add(v.visibleBox(child, b.look))
		}
	}
	// A page that hides its whole body means a script to show it.
	if b.tag != "body" && b.tag != "html" && hides(n, style) {
		v.hidText = v.hidText || b.hasText
		return nil
	}
	if class := attr(n, "class"); class != "" && !b.hasQuote && quoteClass().MatchString(class) {
		b.tag = "blockquote"
	}
	b.hasQuote = b.hasQuote || b.tag == "blockquote"
	b.isLayout = b.isLayout || listed(b.tag, "blockquote hr pre h1 h2 h3") || b.tag == "table" && isGrid(b)
	return b
}

func (b *box) add(child *box) {
	if child != nil {
		b.children = append(b.children, child)
		b.hasText, b.hasQuote = b.hasText || child.hasText, b.hasQuote || child.hasQuote
		b.isLayout = b.isLayout || child.isLayout
	}
}

func (v *viewer) visibleText(text string, l look) *box {
	text = withoutPadding(text)
	hasText := strings.TrimSpace(text) != ""
	if hasText && (l.tiny || l.invisible || !v.sheet.partial && l.ink.blendsInto(l.background)) {
		v.hidText = true
		return &box{text: " "}
	}
	if l.symbols && strings.ContainsFunc(text, unicode.IsLetter) { // There, m is drawn as µ and ü as a tick.
		text = "(in a symbol font: " + strings.TrimSpace(text) + ")"
	}
	return &box{text: text, look: l, hasText: hasText}
}

// withoutPadding drops characters that have no width. Joiners stay after the
// letters of other scripts, where they are spelling.
func withoutPadding(text string) string {
	previous := ' '
	return strings.Map(func(r rune) rune {
		isJoiner := r == 0x200c || r == 0x200d
		if r == 0xad || r == 0x34f || r == 0x200b || r == 0x2060 || r == 0xfeff || r >= 0xe0000 && r <= 0xe007f ||
			isJoiner && (previous <= unicode.MaxLatin1 || unicode.IsSpace(previous)) {
			return -1
		}
		previous = r
		return r
	}, text)
}

func hides(n *html.Node, style map[string]string) bool {
	matches := func(expr func(string) bool, properties ...string) bool {
		return slices.ContainsFunc(properties, func(p string) bool { return style[p] != "" && expr(style[p]) })
	}
	return style["display"] == "none" || hasAttr(n, "hidden") && style["display"] == "" ||
		matches(zeroLength().MatchString, "opacity", "max-height") ||
		style["overflow"] == "hidden" && matches(zeroLength().MatchString, "height", "width", "max-width") ||
		matches(offScreen().MatchString, "text-indent") ||
		listed(style["position"], "absolute fixed") && matches(offScreen().MatchString, "left", "top")
}

// within returns the look of the text inside n.
func (l look) within(n *html.Node, style map[string]string) look {
	l.marks |= marksOf(n, style)
	l.keepLines = l.keepLines || n.Data == "pre"
	// Layouts set a tiny font on a container, and restore it further in.
	if size := style["font-size"]; size != "" && size != "inherit" {
		l.size, l.tiny = size, tinySize().MatchString(size)
	}
	if height := style["vertical-align"] + style["top"]; n.Data == "small" || height != "" && height != "baseline" {
		l.size = n.Data + height
	}
	if visibility := style["visibility"]; visibility != "" && visibility != "inherit" && n.Data != "body" {
		l.invisible = visibility == "hidden" || visibility == "collapse"
	}
	if font := cmp.Or(style["font-family"], strings.ToLower(attr(n, "face"))); font != "" {
		l.symbols = listed(strings.Trim(font, `"' 23`), "symbol wingdings webdings")
	}
	background := cmp.Or(attr(n, "background"), style["background"], attr(n, "bgcolor"))
	if listed(style["position"], "absolute fixed") { // It may lie over anything.
		l.background = colour{}
	} else if background != "" && !listed(background, "transparent none inherit") {
		l.background = parseColour(background)
	}
	if ink := cmp.Or(style["color"], attr(n, "color")); ink == "transparent" {
		l.ink = l.background
	} else if ink != "inherit" && (ink != "" || n.Data == "a") {
		l.ink = parseColour(ink)
	}
	return l
}

func marksOf(n *html.Node, style map[string]string) (m marks) {
	switch {
	case listed(n.Data, "b strong"):
		m = bold
	case listed(n.Data, "i em"):
		m = italic
	case n.Data == "sup", style["vertical-align"] == "super":
		m = raised
	case n.Data == "sub", style["vertical-align"] == "sub":
		m = lowered
	}
	if listed(n.Data, "s del strike") || strings.Contains(style["text-decoration"], "line-through") {
		m |= struck
	}
	return m
}

// replacement returns the text that stands for a picture or a form field.
func replacement(n *html.Node) (text string, ok bool) {
	switch kind := strings.ToLower(attr(n, "type")); {
	case n.Data == "img":
		if alt := oneLine(attr(n, "alt")); alt != "" && !listed(attr(n, "width"), "0 1") {
			text = "(image: " + alt + ")"
		}
	case n.Data == "select":
		var chosen []string
		for option := range n.Descendants() {
			if option.Data == "option" && option.FirstChild != nil {
				if text = cmp.Or(text, oneLine(option.FirstChild.Data)); hasAttr(option, "selected") {
					chosen = append(chosen, oneLine(option.FirstChild.Data))
				}
			}
		}
		text = "[" + cmp.Or(strings.Join(chosen, ", "), text) + "]"
	case n.Data != "input":
		return "", false
	case kind == "hidden", kind == "password":
	case kind != "checkbox" && kind != "radio":
		text = "[" + cmp.Or(oneLine(attr(n, "value")), "empty field") + "]"
	case hasAttr(n, "checked"):
		text = "[x]"
	default:
		text = "[ ]"
	}
	return text, true
}
