package ledger

import (
	"time"

	"envoy/pkg/core/task"
)

// Ruling is what the rules decided for one mail.
type Ruling struct {
	// Mail is the mail's key, which outlasts a move.
	Mail string `json:"mail"`
	// Rules names those that matched, if any did.
	Rules   []string   `json:"rules,omitempty"`
	At      time.Time  `json:"at"`
	From    string     `json:"from"`
	Subject string     `json:"subject"`
	Place   task.Place `json:"place"`
	Filing
}

// Filing is how a ruling changes the mailbox.
type Filing struct {
	Move string `json:"move,omitempty"`
	Read bool   `json:"read,omitempty"`
	Flag bool   `json:"flag,omitempty"`
}

func (l *Ledger) putRuling(r Ruling) error {
	return l.exec("INSERT OR IGNORE INTO rulings VALUES (?, ?, ?, iif(?, ?, NULL))",
		r.Mail, r.At.UnixMilli(), r.Filing == Filing{}, r.Rules != nil, asJSON(r))
}

// Matched reports whether a rule matched a mail. The error is ErrNotFound if rules have not seen it.
func (l *Ledger) Matched(mail string) (bool, error) {
	return one(l, plain[bool], "SELECT body IS NOT NULL FROM rulings WHERE mail = ?", mail)
}

// Unfiled lists the rulings that have yet to be carried out in the mailbox.
func (l *Ledger) Unfiled() ([]Ruling, error) {
	return all(l, decoded[Ruling], "SELECT body FROM rulings WHERE NOT filed")
}

// SetFiled stages that the rulings on these mails have been carried out.
func (l *Ledger) SetFiled(mails []string) error {
	return l.write("UPDATE rulings SET filed = 1 WHERE mail IN (SELECT value FROM json_each(?))", asJSON(mails))
}

// Matches lists, newest first, the mail that each rule has matched since a time.
func (l *Ledger) Matches(since time.Time) (map[string][]Ruling, error) {
	rulings, err := all(l, decoded[Ruling],
		"SELECT body FROM rulings WHERE at >= ? AND body IS NOT NULL ORDER BY rowid DESC", since.UnixMilli())
	matches := map[string][]Ruling{}
	for _, ruling := range rulings {
		for _, name := range ruling.Rules {
			matches[name] = append(matches[name], ruling)
		}
	}
	return matches, err
}

// Channel is a kind of notice in which the owner hears of other mail.
type Channel string

// The channels. Told is for what the owner has heard of.
const (
	Told   Channel = ""
	ByRule Channel = "rule"
	Urgent Channel = "urgent"
	Digest Channel = "digest"
)

// Mention is a mail that the owner is to hear of. A second one with the same ID is dropped.
type Mention struct {
	ID      string
	Channel Channel
	task.Mention
}

// CountMentions counts the mentions that are due in a channel.
func (l *Ledger) CountMentions(c Channel) (int, error) {
	return one(l, plain[int], "SELECT count(*) FROM mentions WHERE channel = ? AND channel != ''", c)
}

// Mentions lists the oldest mentions that are due in a channel.
func (l *Ledger) Mentions(c Channel, limit int) ([]task.Mention, error) {
	return all(l, decoded[task.Mention],
		"SELECT body FROM mentions WHERE channel = ? AND channel != '' ORDER BY rowid LIMIT ?", c, limit)
}

// MoveMentions stages that all the mentions due in one channel are due in another.
func (l *Ledger) MoveMentions(from, to Channel) error {
	return l.write("UPDATE mentions SET channel = ? WHERE channel = ? AND channel != ''", to, from)
}
