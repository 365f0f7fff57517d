// Package consent reads an owner's reply to a question. It compares the reply
// with the question to find every word that the owner added, and takes the
// reply for a yes only if nothing else is among them. Whatever it cannot
// explain makes the reply a correction, which sends nothing.
package consent

import (
	"slices"
	"strings"

	"envoy/pkg/mail/message"
)

// Answer is what an owner's reply to a question amounts to.
type Answer int

// The answers. Whatever is not plainly one of the others is a correction.
const (
	Correction Answer = iota
	Yes
	No
	Always // a yes that also allows the like from now on
)

// Reply is an owner's reply, with all that is needed to read it.
type Reply struct {
	// Text is the whole reply, as message.Parse gives it.
	Text string
	// Question is the plain text of the question as it was sent, with its subject
	// as the first line. If it is "", the reply is read by its first paragraph.
	Question string
	// Names are the display names and addresses of the owner and of Envoy.
	Names []string
	// Earlier are the owner's other mails, or what Ending kept of them.
	Earlier []string
}

// Reading is what a reply says.
type Reading struct {
	Answer Answer
	// Added is every word that the owner added, in order. A remark within the quote
	// follows the line that it is about, and a change says what it replaced.
	Added string
	// First is the answer of the first added line, for a question that lets later
	// lines add to a yes. Rest is those lines, or all of Added if First is Correction.
	First Answer
	Rest  string
}

// remark is a line that the owner added, or a change that they made to the quote.
type remark struct {
	text      string
	about     string // the quoted line above it
	opensRun  bool   // it does not directly follow another remark
	inQuote   bool   // it stands where only quoted text should
	answer    Answer
	ignorable bool
}

// Read reads a reply.
func Read(r Reply) Reading {
	known := newNames(r.Names)
	if r.Question == "" {
		return readFirstParagraph(message.Fresh(r.Text), known)
	}
	remarks := compare(r.Text, r.Question, known)
	for i := range remarks {
		remarks[i].classify(known)
	}
	markFooters(remarks, r.Earlier, known)
	return summarise(remarks)
}

func (r *remark) classify(known names) {
	if r.inQuote {
		return
	}
	answer, polite := answerOf(r.text, known)
	r.answer, r.ignorable = answer, polite || isPhoneFooter(r.text)
}

func summarise(remarks []remark) Reading {
	counted := slices.DeleteFunc(slices.Clone(remarks), func(r remark) bool { return r.ignorable })
	// A correction is passed on whole, since a name or a closing may be its very point.
	reading := Reading{Added: show(remarks), Rest: show(remarks)}
	if len(counted) == 0 {
		return reading
	}
	reading.Answer, reading.First = counted[0].answer, counted[0].answer
	for _, r := range counted[1:] {
		reading.Answer = both(reading.Answer, r.answer)
		if plain, _ := answerOf(r.text, names{}); plain == No || r.answer == No {
			reading.First = both(reading.First, No)
		}
	}
	first := slices.IndexFunc(remarks, func(r remark) bool { return !r.ignorable })
	switch {
	case reading.Answer != Correction:
		reading.Added, reading.Rest = counted[0].text, ""
	case reading.First != Correction:
		reading.Rest = show(remarks[first+1:])
	}
	return reading
}

// both returns what two answers in one reply amount to.
func both(a, b Answer) Answer {
	switch {
	case a == b:
		return a
	case a == Yes && b == Always, a == Always && b == Yes:
		return Always
	}
	return Correction
}

func show(remarks []remark) string {
	var lines []string
	for _, r := range remarks {
		if r.about != "" {
			lines = append(lines, "", "> "+r.about)
		}
		lines = append(lines, r.text)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// readFirstParagraph reads a reply whose question is not known. What follows its first
// paragraph may be any signature, so it undoes a yes only if it is plainly an objection.
func readFirstParagraph(text string, known names) Reading {
	reading := Reading{Added: text, Rest: text}
	paragraph, rest, _ := strings.Cut(text, "\n\n")
	if answer, _ := answerOf(paragraph, known); answer == No || !objects(rest) {
		reading.Answer = answer
	}
	line, rest, _ := strings.Cut(text, "\n")
	if first, _ := answerOf(line, known); first != Correction && (first == No || !saysNo(rest)) {
		reading.First, reading.Rest = first, strings.TrimSpace(rest)
	}
	return reading
}
