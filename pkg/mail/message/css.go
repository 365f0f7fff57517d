package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"envoy/pkg/lazy"
)

// properties are those that decide whether text is seen, and how a figure reads.
const properties = "color background font-size font-family text-decoration display vertical-align visibility " +
	"opacity overflow height max-height width max-width position left top text-indent"

var (
	wideScreen = lazy.Regexp(`^\s*(@media)?\s*(only\s+)?(screen|all)?\s*(and\s*)?(\(\s*min-width[^)]*\))?\s*$`)
	combinator = lazy.Regexp(`\s*([>+])\s*`)
	// selectorStep finds what stands between the spaces of a selector.
	selectorStep = lazy.Regexp(`(\[[^\]]*\]|\S)+`)
	// selectorKey finds the class or id, or else the tag, that the element itself must have.
	selectorKey = lazy.Regexp(`^(?:[^\[(\\]*[>+])?(?:[\w-]*([.#][\w-]+)|([a-z]+\d?))(?:[.#:][\w-]+)*(?:\[[^\]]*\])*$`)
	// costly finds the selectors for which cascadia searches siblings, a subtree or a picture's data.
	costly = lazy.Regexp(`(?i)~[^=]|#=|\[\W*src|:[^.]*[\\]|\([^)]*[\s(]|` +
		`:(has|contains|matches|empty|lang|enabled|disabled|nth|only|last|first-of)`)
)

type declaration struct {
	property, value string
	important       bool
}

type styleRule struct {
	steps        []cascadia.Sel // for the element, and then for its ancestors
	specificity  cascadia.Specificity
	order        int
	declarations []declaration
}

// styleSheet holds the rules of a page that apply on a wide screen.
type styleSheet struct {
	rules map[string][]*styleRule // by selectorKey
	count int
	// Matching could cost rules times elements. To bound that, each try takes matchCost
	// from budget, and no rule is tried once that is spent.
	budget, matchCost int
	// partial says that a rule which was not read may set a background, so white text may be visible.
	partial bool
}

func newStyleSheet(doc *html.Node, pageSize int) *styleSheet {
	s := &styleSheet{rules: map[string][]*styleRule{}, budget: 10_000 + 30*pageSize}
	for n := range doc.Descendants() {
		if n.Data == "style" && n.FirstChild != nil && wideScreen().MatchString(attr(n, "media")) {
			s.read(n.FirstChild.Data)
		}
		s.partial = s.partial || n.Data == "link" && attr(n, "rel") == "stylesheet"
		size := 0
		for _, a := range n.Attr {
			if a.Key != "src" {
				size += len(a.Key) + len(a.Val)
			}
		}
		s.matchCost = max(s.matchCost, 1+size/512)
	}
	return s
}

func (s *styleSheet) read(css string) {
	css = strings.NewReplacer("&lt;!--", "", "-->", "").Replace(withoutComments(css))
	var open []string // what stands before each open brace
	skipped := 0      // how many of those are conditions that do not hold
	doesNotHold := func(head string) bool {
		return strings.HasPrefix(head, "@") && !wideScreen().MatchString(strings.ToLower(head))
	}
	for end := strings.IndexAny(css, "{}"); end >= 0; end = strings.IndexAny(css, "{}") {
		if text := css[:end]; css[end] == '{' {
			head := strings.TrimSpace(text[strings.LastIndex(text, ";")+1:])
			if open = append(open, head); doesNotHold(head) {
				skipped++
			}
		} else if last := len(open) - 1; last >= 0 {
			if doesNotHold(open[last]) {
				skipped--
			} else if skipped == 0 {
				s.add(open[last], parseDeclarations(text))
			}
			open = open[:last]
		}
		css = css[end+1:]
	}
}

func withoutComments(css string) string {
	var out strings.Builder
	for css != "" {
		before, comment, _ := strings.Cut(css, "/*")
		out.WriteString(before)
		_, css, _ = strings.Cut(comment, "*/")
	}
	return out.String()
}

func (s *styleSheet) add(selectors string, declarations []declaration) {
	if len(declarations) == 0 {
		return
	}
	setsBackground := slices.ContainsFunc(declarations, func(d declaration) bool { return d.property == "background" })
	for text := range strings.SplitSeq(selectors, ",") {
		if !s.addRule(text, declarations) && setsBackground {
			s.partial = true
		}
	}
}

// addRule cuts a selector at its spaces, across which cascadia would take exponential time.
func (s *styleSheet) addRule(selector string, declarations []declaration) (ok bool) {
	if len(selector) > 200 || s.count > 20_000 || costly().MatchString(selector) {
		return false
	}
	r, key := &styleRule{order: s.count, declarations: declarations}, ""
	for _, text := range selectorStep().FindAllString(combinator().ReplaceAllString(selector, "$1"), -1) {
		step, err := cascadia.Parse(text)
		if err != nil {
			return false
		}
		r.steps, r.specificity, key = slices.Insert(r.steps, 0, step), r.specificity.Add(step.Specificity()), ""
		if m := selectorKey().FindStringSubmatch(text); m != nil {
			key = m[1] + m[2]
		}
	}
	if r.steps != nil {
		s.rules[key] = append(s.rules[key], r)
		s.count++
	}
	return true
}

func (s *styleSheet) matches(r *styleRule, n *html.Node) bool {
	for next := 0; n != nil; n = n.Parent {
		s.budget -= s.matchCost
		if r.steps[next].Match(n) {
			next++
		}
		if next == 0 || next == len(r.steps) {
			return next > 0
		}
	}
	return false
}

func parseDeclarations(text string) (list []declaration) {
	for item := range strings.SplitSeq(strings.ToLower(withoutComments(text)), ";") {
		property, value, _ := strings.Cut(item, ":")
		value, priority, _ := strings.Cut(value, "!")
		property, value = strings.TrimSpace(property), strings.TrimSpace(value)
		if listed(property, "background-color background-image text-decoration-line") && value != "none" {
			property = property[:strings.LastIndex(property, "-")]
		}
		if listed(property, properties) {
			list = append(list, declaration{property, value[:min(len(value), 100)], priority != ""})
		}
	}
	return list
}

// styleOf returns the properties that the cascade gives n itself. When the
// budget is spent, only the style attribute counts.
func (s *styleSheet) styleOf(n *html.Node) map[string]string {
	keys := []string{"", n.Data, "#" + attr(n, "id")}
	for class := range strings.FieldsSeq(attr(n, "class")) {
		keys = append(keys, "."+class)
	}
	var matched []*styleRule
	for _, key := range keys {
		for _, r := range s.rules[key] {
			if s.budget < 0 {
				s.rules, s.partial = nil, true
				break
			}
			if s.matches(r, n) {
				matched = append(matched, r)
				s.budget -= 10 + len(r.declarations)
			}
		}
	}
	slices.SortFunc(matched, func(a, b *styleRule) int {
		return cmp.Or(slices.Compare(a.specificity[:], b.specificity[:]), a.order-b.order)
	})
	style, important := map[string]string{}, map[string]bool{}
	for _, r := range append(matched, &styleRule{declarations: parseDeclarations(attr(n, "style"))}) {
		for _, d := range r.declarations {
			// A picture lies over a colour, whichever is declared first.
			isPicture := strings.Contains(style[d.property], "url(") ||
				strings.Contains(style[d.property], "gradient(")
			if (d.important || !important[d.property]) && !isPicture {
				style[d.property], important[d.property] = d.value, d.important
			}
		}
	}
	return style
}

// colour is a colour of CSS. The zero value is one that could not be read.
type colour struct {
	r, g, b int
	known   bool
}

func parseColour(text string) (c colour) {
	var err error
	switch text = strings.ToLower(strings.ReplaceAll(text, " ", "")); {
	case text == "white":
		c = colour{r: 255, g: 255, b: 255}
	case text == "black":
	case len(text) == len("#fff"):
		_, err = fmt.Sscanf(text, "#%1x%1x%1x", &c.r, &c.g, &c.b)
		c.r, c.g, c.b = c.r*17, c.g*17, c.b*17
	case len(text) == len("#ffffff"):
		_, err = fmt.Sscanf(text, "#%2x%2x%2x", &c.r, &c.g, &c.b)
	default:
		_, err = fmt.Sscanf(text+";", "rgb(%d,%d,%d);", &c.r, &c.g, &c.b)
	}
	c.known = err == nil
	return c
}

// blendsInto reports whether the eye cannot tell two colours apart.
func (c colour) blendsInto(d colour) bool {
	return c.known && d.known && max(c.r-d.r, d.r-c.r, c.g-d.g, d.g-c.g, c.b-d.b, d.b-c.b) <= 8
}
