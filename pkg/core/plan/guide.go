package plan

import (
	"fmt"
	"slices"
	"strings"
)

const maxRequirements, maxRunes = 60, 500

// Requirement is one numbered item of a guide.
type Requirement struct {
	ID       string `json:"id"`
	Text     string `json:"text"`
	Rule     bool   `json:"rule,omitempty"`     // a prohibition or standing rule: shown, never a deliverable
	Optional bool   `json:"optional,omitempty"` // a description, snippet or optional step: never adopted
}

func (r Requirement) mandatory() bool { return !r.Rule && !r.Optional }

type shape int

const prose, bullet, numbered, snippet shape = 0, 1, 2, 3

// block is a paragraph, a list item with its wrapped lines, or fenced code.
type block struct {
	shape shape
	lines []string
}

func (b block) text() string { return strings.Join(strings.Fields(strings.Join(b.lines, " ")), " ") }

// Number finds the requirements in the owner's own words, texts[0], and in what
// their task read: numbered items if there are any, else bullets, else sentences,
// and beside a list the sentences that say must or never. If the owner numbered
// steps of their own, those are the guide, and all the rest is only material.
func Number(texts []string) []Requirement {
	var all []block
	steps := prose
	for i, text := range texts {
		blocks := split(text)
		for _, list := range []shape{bullet, numbered} {
			items := filter(blocks, func(b block) bool { return b.shape == list })
			told := filter(items, func(b block) bool { return acts(b.text()) || wordy().MatchString(b.text()) })
			if len(items) > 0 && (3*len(told) >= len(items) || i == 0 && list == numbered) { // else it is mere data
				steps = max(steps, list)
			} else {
				blocks = filter(blocks, func(b block) bool { return b.shape != list })
			}
		}
		all = append(all, blocks...)
		if i == 0 && steps == numbered {
			break
		}
	}
	var found []Requirement
	for _, b := range all {
		found = append(found, b.requirements(steps)...)
	}
	if len(found) > maxRequirements {
		found = filter(found, func(r Requirement) bool { return !r.Optional })
	}
	if more := len(found) - maxRequirements; more > 0 {
		found = append(found[:maxRequirements], Requirement{Text: fmt.Sprintf("Tell the requester that the guide has %d more requirements, which were not numbered or checked.", more)})
	}
	for i, r := range found {
		found[i].ID, found[i].Text = fmt.Sprint("R", i+1), fmt.Sprintf("%.*s", maxRunes, r.Text)
	}
	return found
}

// split cuts Markdown or plain text into blocks.
func split(text string) []block {
	text = strings.NewReplacer("\r", "", "\ufeff", "", "**", "", "\u00a0", " ").Replace(strings.ToValidUTF8(text, ""))
	text = runOnList().ReplaceAllStringFunc(text, func(list string) string { return runOnMark().ReplaceAllString(list, "\n$1") })
	blocks := []block{{}}
	var fenced, headed, wraps bool // in a fence; under a numbered heading; straight after a line of text
	for raw := range strings.Lines(text) {
		line, last := strings.TrimSpace(strings.TrimLeft(raw, " #")), &blocks[len(blocks)-1]
		heading, indented := raw[0] == '#', raw[0] == ' ' || raw[0] == '\t'
		inItem := last.shape == numbered && (headed || indented)
		switch {
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced = !fenced && strings.Count(line, "```") < 2
			if fenced {
				blocks = append(blocks, block{shape: snippet})
			}
			line = ""
		case fenced || line == "":
			last.lines = append(last.lines, line)
		case numberMark().MatchString(line):
			line, headed = numberMark().ReplaceAllString(line, "$1"), heading
			blocks = append(blocks, block{numbered, []string{line}})
		case heading:
			blocks, line = append(blocks, block{}), ""
		case !inItem && bulletMark().MatchString(line):
			blocks = append(blocks, block{bullet, []string{bulletMark().ReplaceAllString(line, "")}})
		case inItem || wraps && !ruleStart().MatchString(line):
			last.lines = append(last.lines, line)
		default:
			blocks = append(blocks, block{prose, []string{line}})
		}
		wraps = line != "" && !strings.HasSuffix(line, ".") && !strings.HasSuffix(line, "。")
	}
	return blocks
}

// requirements returns what b asks for in a guide whose steps have that shape.
func (b block) requirements(steps shape) (found []Requirement) {
	text := b.text()
	switch {
	case text == "":
		return nil
	case b.shape == snippet:
		return []Requirement{{Text: text, Optional: true}}
	case b.shape == steps && steps != prose:
		return []Requirement{classify(text, true)}
	}
	for sentence := range strings.Lines(fullStop().ReplaceAllString(text, "$1$2\n")) {
		r := classify(strings.TrimSpace(sentence), false)
		if steps == prose || r.Rule || r.mandatory() && must().MatchString(reminder().ReplaceAllString(r.Text, " must ")) {
			found = append(found, r)
		}
	}
	return found
}

// classify takes a list item for an action unless it reads as something else,
// and a sentence only if it reads as one.
func classify(text string, listed bool) Requirement {
	_, banned := clauses(text)
	acting := acts(text) || reminder().MatchString(text) && !banned || butBan().MatchString(text) && listed
	rule := !acting && (banned || must().MatchString(text) && (!listed || description().MatchString(text)))
	idle := !acting && (!listed || description().MatchString(text))
	return Requirement{Text: text, Rule: rule, Optional: !rule && (idle || optional().MatchString(text))}
}

// clauses returns the parts of text that forbid nothing, and whether any does.
func clauses(text string) (free []string, banned bool) {
	text = banList().ReplaceAllString(reminder().ReplaceAllString(text, " must "), ",never")
	for _, c := range clauseEnd().Split(text, -1) {
		c = strings.Join(strings.Fields(c), " ")
		if ban().MatchString(c) && !condition().MatchString(c) {
			banned = true
		} else {
			free = append(free, c)
		}
	}
	return free, banned
}

func acts(text string) bool {
	free, _ := clauses(text)
	return slices.ContainsFunc(free, action().MatchString)
}

// proof guesses the action that would meet r, and falls back on telling the requester.
func (r Requirement) proof(requester string) Proof {
	free, _ := clauses(r.Text)
	for _, c := range free {
		to, note := recipient().FindStringSubmatch(c), noteKey().FindStringSubmatch(c)
		file, folder := fileName().FindStringSubmatch(c), folderName().FindStringSubmatch(c)
		switch {
		case to != nil && to[1] == "" && sending().MatchString(c):
			return Proof{MailSent, to[2]}
		case note != nil && writing().MatchString(c):
			return Proof{NoteWritten, note[1] + note[2]}
		case file != nil && writing().MatchString(c):
			return Proof{FileWritten, file[1]}
		case folder != nil:
			return Proof{MailMoved, folder[1] + folder[2]}
		case deleting().MatchString(c):
			return Proof{Kind: MailDeleted}
		}
	}
	return Proof{MailSent, requester}
}
