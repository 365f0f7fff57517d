package task

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"envoy/pkg/mail/message"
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
	// ByAction is a mail that an action made, such as an invitation.
	ByAction Form = "action"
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
	// Parent is the index in Mails of the mail that it answers, or NoParent.
	Parent int          `json:"parent,omitempty"`
	Attach []Attachment `json:"attach,omitempty"`
	Draft  bool         `json:"draft,omitempty"`
	// AsOwner makes it the owner's own mail, with their From and no mark of automation.
	AsOwner bool `json:"as_owner,omitempty"`
	// Calendar is an iCalendar object that makes it an invitation or an answer
	// to one, and CalendarMethod is that object's METHOD.
	Calendar       string `json:"calendar,omitempty"`
	CalendarMethod string `json:"calendar_method,omitempty"`
	// Closes is set on the mail that carries the report of the task's ending.
	Closes Ending `json:"closes,omitempty"`
}

// NoParent is the Parent of a mail that starts a conversation.
const NoParent = -1

// ParentOf returns the mail that m answers, if it answers one.
func (t Task) ParentOf(m Mail) (MailRef, bool) {
	if m.Parent < 0 || m.Parent >= len(t.Mails) {
		return MailRef{}, false
	}
	return t.Mails[m.Parent], true
}

// SubjectOf returns a mail's subject: its own, a reply to its parent's, or the request's.
func (t Task) SubjectOf(m Mail) string {
	subject := t.Request.Subject
	if parent, ok := t.ParentOf(m); ok {
		subject = message.ReplySubject(parent.Subject)
	}
	return WithoutSecrets(cmp.Or(m.Subject, subject))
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
	if m.AsOwner {
		parts = append(parts, "as owner")
	}
	return Digest(parts...)
}

// Mention is a mail as a notice to the owner lists it. None of its fields is trusted.
type Mention struct {
	From    string `json:"from"`
	Subject string `json:"subject"`
	// Remark says why it is listed, and Lines is how it begins.
	Remark string `json:"remark"`
	Lines  string `json:"lines,omitempty"`
}
