package action

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

// How many days a rule's preview looks back, and how many mails it shows.
const (
	previewDays  = 30
	previewMails = 5
)

// ruleJob is a rule's note, with the words that describe the change to it.
type ruleJob struct {
	Key    string    `json:"key"`
	Rule   rule.Rule `json:"rule"`
	Detail string    `json:"detail,omitempty"`
}

// ruleName returns a name as it is stored, with hyphens between its words.
func ruleName(typed string) string {
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(task.Fold(typed), separates), "-")
}

// ruleKey returns the key of a rule's note, as its file spells it if there is one.
func (k *Kit) ruleKey(name string) (key string, exists bool, err error) {
	keys, err := k.Notes.Keys(rule.Dir)
	for _, key := range keys {
		if ruleName(strings.TrimPrefix(key, rule.Dir)) == ruleName(name) {
			return key, true, nil
		}
	}
	return rule.Dir + name, false, err
}

// PreviewRule says what a rule does, and what it would have matched lately. It calls no model.
func (k *Kit) PreviewRule(ctx context.Context, r rule.Rule) (string, error) {
	since := k.Now().AddDate(0, 0, -previewDays)
	found, err := k.Index.Search(ctx, index.Query{Text: r.When.Text, Since: since, Limit: math.MaxInt32})
	if err != nil {
		return "", err
	}
	rules := k.Config.Rules()
	mails := slices.DeleteFunc(found.Hits, func(m index.Mail) bool {
		h := headerOf(m)
		return m.From == rules.Mailbox() || !rule.Sees(rules, h) || rule.ByHeader([]rule.Rule{r}, h) == nil
	})
	count := task.Count(len(mails), "mail")
	if r.When.About != "" {
		count = "up to " + count + ", each judged in one small model call"
	} else if r.When.Text != "" {
		count = "about " + count // a search also finds other forms of a word, and looks in attachments
	}
	lines := []string{fmt.Sprintf("%s.\n\nIn the last %d days it would have matched %s.", r, previewDays, count)}
	for _, m := range mails[:min(len(mails), previewMails)] {
		arrived := m.Arrived.In(k.Config.Zone).Format("2 Jan")
		lines = append(lines, fmt.Sprintf("- %s, %.100s: %.100s", arrived, m.From, m.Subject))
	}
	if r.Then.Request != "" {
		lines = append(lines, "", "Each task may read your mail and notes, file that mail, draft a reply "+
			"and write to you. It asks before anything else.")
	}
	if r.Then.Request != "" && r.When.From != "" {
		lines = append(lines, "A mail whose sender is not proven starts no task, and goes in the daily digest.")
	}
	return k.Fetcher.Redact(strings.TrimSpace(strings.Join(append(lines, "", found.Caveat), "\n"))), nil
}

// headerOf returns as much of a mail's header as rules look at.
func headerOf(m index.Mail) message.Header {
	h := message.Header{From: message.Address{Addr: m.From}, Subject: m.Subject, ID: m.MessageID}
	for address := range strings.FieldsSeq(strings.ReplaceAll(m.To+","+m.Cc, ",", " ")) {
		h.To = append(h.To, message.Address{Addr: address})
	}
	if m.List {
		h.Fields = []message.Field{{Name: "List-Id", Value: "list"}}
	}
	return h
}

// rulesAtWork is the part of activity that lists each rule, with the latest of its matches.
func rulesAtWork(text *strings.Builder, env Env, since time.Time) error {
	rules, _ := rule.Load(os.DirFS(env.Config.NotesDir)) // the owner is told of a broken rule by mail
	matches, err := env.Ledger.Matches(since)
	for _, r := range rules {
		fmt.Fprintf(text, "Rule %s: %s. It matched %s.\n", r.Name, r, task.Count(len(matches[r.Name]), "mail"))
		for _, m := range matches[r.Name][:min(len(matches[r.Name]), 2*previewMails)] {
			fmt.Fprintf(text, "  %s | %.100s | %.100s\n", ledger.Day(m.At.In(env.Config.Zone)), m.From, m.Subject)
		}
	}
	return err
}
