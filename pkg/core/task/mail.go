package task

import (
	"slices"
	"strconv"
	"strings"
)

// Form says who writes a mail's body.
type Form string

// The forms of mail.
const (
	// Written is the model's mail.
	Written Form = ""
	// Question asks for the yes that the next Await in the queue waits for.
	Question Form = "question"
	// Report is code's mail: its Body, if it has one, and how the task ended.
	Report Form = "report"
)

// Mail is a mail to send. Its bytes are made and stored just before sending.
type Mail struct {
	// ID is the local part of its Message-ID.
	ID      string   `json:"id"`
	Form    Form     `json:"form,omitempty"`
	To      []string `json:"to"`
	Cc      []string `json:"cc,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Body    string   `json:"body,omitempty"`
	// Parent is the index in Mails of the mail that it answers.
	Parent int          `json:"parent,omitempty"`
	Attach []Attachment `json:"attach,omitempty"`
	Draft  bool         `json:"draft,omitempty"`
	// Closes is set on the mail that carries the report of the task's ending.
	Closes Ending `json:"closes,omitempty"`
}

// Attachment is a file to attach. Freeze fills in all but its Source.
type Attachment struct {
	Source   Source `json:"source"`
	Filename string `json:"filename,omitempty"`
	Type     string `json:"type,omitempty"`
	Size     int    `json:"size,omitempty"`
	Digest   string `json:"digest,omitempty"`
}

// Recipients returns To and Cc.
func (m Mail) Recipients() []string { return slices.Concat(m.To, m.Cc) }

// Fingerprint is the same for two mails that give the same people the same answer to the same mail.
func (m Mail) Fingerprint() string {
	parts := append(m.Recipients(), strconv.Itoa(m.Parent), m.Subject, strings.TrimSpace(m.Body))
	for _, a := range m.Attach {
		parts = append(parts, a.Source.String())
	}
	if m.Draft {
		parts = append(parts, "draft")
	}
	return Digest(parts...)
}
