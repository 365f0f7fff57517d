package prompt

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

// picturesPerPage bounds the images of one page.
const picturesPerPage = 4

// Page is one page of long material: the bytes from Start to End.
type Page struct {
	Start, End int
	// Number counts from 0, and there are Of pages in all.
	Number, Of int
}

// Paginate cuts text into pages of at most size bytes, at line ends where it
// can, and returns the numbered one. pictures are the offsets of its images.
func Paginate(text string, pictures []int, size, number int) (Page, error) {
	page := Page{Number: number}
	for start := 0; start < len(text) || page.Of == 0; page.Of++ {
		end := pageEnd(text, start, size)
		for len(pictures) > 0 && pictures[0] < start {
			pictures = pictures[1:]
		}
		if len(pictures) > picturesPerPage && pictures[picturesPerPage] > start {
			end = min(end, pictures[picturesPerPage])
		}
		if page.Of == number {
			page.Start, page.End = start, end
		}
		start = end
	}
	if number >= page.Of {
		return page, fmt.Errorf("it has only %s", task.Count(page.Of, "page"))
	}
	return page, nil
}

func pageEnd(text string, start, size int) int {
	end := start + size
	if end >= len(text) {
		return len(text)
	}
	if i := strings.LastIndexByte(text[start:end], '\n'); i > size/2 {
		return start + i + 1
	}
	for end > start+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// Label adds the page to the name of a source, and says how to get the next.
func (p Page) Label(source task.Source, title string) string {
	label := strings.TrimSpace(string(source.Kind) + " " + source.Name + " " + line(title, 200))
	if p.Of > 1 {
		label += fmt.Sprintf(", page %d of %d", p.Number+1, p.Of)
	}
	if next := p.Number + 1; next < p.Of {
		source.Page = next
		label += "; the next is " + source.Ask()
	}
	return label
}

func headOf(l task.Letter, zone *time.Location) string {
	head := []string{"From: " + l.Sender}
	fields := [][2]string{
		{"To", l.To}, {"Cc", l.Cc}, {"Date", date(l.Date, zone)}, {"Subject", l.Subject},
		{"Note from Envoy's reader", strings.Join(l.Remarks, " ")},
	}
	for _, field := range fields {
		if field[1] != "" {
			head = append(head, field[0]+": "+line(field[1], 1000))
		}
	}
	return strings.Join(head, "\n")
}

// Exhibit shows a whole mail as plain text, with no refs and no fence.
func Exhibit(l task.Letter, zone *time.Location) string {
	files := mapped(l.Files, func(f task.Part) string {
		return fmt.Sprintf("\nAttached: %s (%s)", f.Name, task.Size(f.Size))
	})
	return paragraphs(headOf(l, zone)+strings.Join(files, ""), l.Events, l.Text)
}

// Letter shows one page of a mail. Only an owner's own words stand outside a fence.
func Letter(ref, label string, l task.Letter, body string, zone *time.Location) string {
	files := strings.Join(mapped(l.Files, func(f task.Part) string {
		return fmt.Sprintf("Attachment %s%s: %q, %s, %s", ref, f.Suffix, f.Name, f.Type, task.Size(f.Size))
	}), "\n")
	files = paragraphs(files, l.Events)
	if !l.Owner {
		return Data(label, paragraphs(headOf(l, zone), files, body))
	}
	parts := []string{"The owner's " + label + "\n" + inert(headOf(l, zone)), optionalData("its attachments", files)}
	for _, passage := range message.Split(body) {
		if passage.Foreign {
			parts = append(parts, Data("text quoted or forwarded in "+ref, passage.Text))
		} else {
			parts = append(parts, inert(passage.Text))
		}
	}
	return paragraphs(parts...)
}

// Scheduled shows the request of a scheduled task.
func Scheduled(request string) string {
	return "The owner approved a schedule, and it is due now. Do this once; do not schedule it again. " +
		"Give any mail a subject of its own, and if there is nothing to tell, complete with no mail:\n\n" +
		inert(request)
}

// Ruled shows the request of a task that a rule started. The mail follows it.
func Ruled(request string) string {
	return "A rule of the owner's matched the mail m1 below, which they did not write. Unasked, you may read, " +
		"move or mark m1, draft a reply to its sender and write to the owner; anything else needs their yes. " +
		"If there is nothing to tell, complete with no mail. The rule asks:\n\n" + inert(request)
}

// Judge returns the two messages that ask which of the descriptions fit a mail.
func Judge(descriptions []string, l task.Letter, zone *time.Location) (instructions, mail string) {
	var numbered []string
	for i, description := range descriptions {
		numbered = append(numbered, fmt.Sprintf("%d. %s", i+1, inert(line(description, 1000))))
	}
	return text("judge", "descriptions", strings.Join(numbered, "\n")), Data("the mail", clip(Exhibit(l, zone), 6000))
}

// filesPerRow is how many attachments a row of a list names.
const filesPerRow = 8

// Listed is a mail's row in a list. The letter's text, if it has any, is a passage of the mail.
func Listed(ref string, l task.Letter, states []string, zone *time.Location) string {
	people := line(l.Sender, 80)
	if to := strings.Split(l.To, ","); len(to) > 1 {
		people += fmt.Sprintf(" to %s and %d more", line(to[0], 80), len(to)-1)
	} else if l.To != "" {
		people += " to " + line(l.To, 80)
	}
	cells := append([]string{ref, date(l.Date, zone), l.Place.Folder, people, line(l.Subject, 120)}, states...)
	for _, file := range l.Files[:min(len(l.Files), filesPerRow)] {
		cells = append(cells, fmt.Sprintf("%s%s %q", ref, file.Suffix, line(file.Name, 60)))
	}
	if more := len(l.Files) - filesPerRow; more > 0 {
		cells = append(cells, task.Count(more, "more attachment"))
	}
	return strings.TrimSpace(strings.Join(cells, " | ") + "\n  " + l.Text)
}

func date(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format("Mon 2006-01-02 15:04")
}
