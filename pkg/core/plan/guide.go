package plan

import (
	"fmt"
	"regexp"
	"strings"

	"envoy/pkg/lazy"
)

const (
	maxRequirements     = 60
	maxRequirementRunes = 500
)

// Requirement is one numbered item of a guide.
type Requirement struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Rule is set on what the plan's author marked as needing no deliverable: a
	// prohibition, a description or an optional step.
	Rule bool `json:"rule,omitempty"`
	// Optional means the same. Only tasks of format 1 have it.
	Optional bool `json:"optional,omitempty"`
}

func (r Requirement) mandatory() bool { return !r.Rule && !r.Optional }

var (
	// numberMark begins a line such as "1. ", "(2)", "③" or "## Step 4:".
	numberMark  = lazy.Regexp(`^(#+ *)?(\pL+ \p{Nd}{1,3}[:.)] |[(（]?\p{Nd}{1,3}([)）．、]|\.( |$))|[①-⑳])`)
	bulletMark  = lazy.Regexp(`^([-*+–] |[•・●])( *\[[ xX]\])?`)
	sentenceEnd = lazy.Regexp(`([.!?] |[。！？])`)
)

// Number lists the items of a guide. texts[0] is the owner's own words, and the
// rest is what their task has read. The items are the owner's numbered steps if
// there are any; else all numbered items; else all bullets; else all sentences.
// Which of them ask for no action is for the plan's author to say.
func Number(texts []string) []Requirement {
	all := strings.Join(texts, "\n\n")
	found := items(texts[0], numberMark())
	if found == nil {
		found = items(all, numberMark())
	}
	if found == nil {
		found = items(all, bulletMark())
	}
	if found == nil {
		found = sentences(all)
	}
	if more := len(found) - maxRequirements; more > 0 {
		found = append(found[:maxRequirements],
			fmt.Sprintf("Tell the requester that the guide has %d more items, which were not checked.", more))
	}
	var requirements []Requirement
	for i, text := range found {
		text = fmt.Sprintf("%.*s", maxRequirementRunes, strings.ToValidUTF8(text, ""))
		requirements = append(requirements, Requirement{ID: fmt.Sprint("R", i+1), Text: text})
	}
	return requirements
}

// items returns each line that begins with the mark, with the lines that carry
// it on: those that follow at once or are indented, and all under a heading.
func items(text string, mark *regexp.Regexp) (found []string) {
	var item []string
	var fenced, underHeading, afterBlank bool
	plain := strings.NewReplacer("**", "", "\ufeff", "", "\u00a0", " ")
	finish := func() {
		if words := strings.Fields(strings.Join(item, " ")); len(words) > 0 {
			found = append(found, strings.Join(words, " "))
		}
		item = nil
	}
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(plain.Replace(raw))
		heading, indented := strings.HasPrefix(line, "#"), raw[0] == ' ' || raw[0] == '\t'
		switch {
		case strings.HasPrefix(line, "```"):
			fenced = !fenced
		case !fenced && mark.MatchString(line):
			finish()
			item, underHeading = []string{mark.ReplaceAllString(line, "")}, heading
		case line == "" || item == nil:
		case fenced || !heading && (underHeading || indented || !afterBlank):
			item = append(item, line)
		default:
			finish()
		}
		afterBlank = line == ""
	}
	finish()
	return found
}

func sentences(text string) (found []string) {
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(text, "\r", ""), "\n\n") {
		paragraph = strings.Join(strings.Fields(paragraph), " ")
		for sentence := range strings.Lines(sentenceEnd().ReplaceAllString(paragraph, "$1\n")) {
			found = append(found, strings.TrimSpace(sentence))
		}
	}
	return found
}
