package run

import (
	"cmp"
	"slices"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

// How many notices a day tell the owner of other mail at once. The rest goes in the digest.
const (
	ruleNoticesPerDay   = 20
	urgentNoticesPerDay = 5
)

// tellMentions mails the first owner one notice for each channel in which mentions are due.
func (r *recorder) tellMentions() error {
	return cmp.Or(
		r.tell(ledger.Urgent, urgentNoticesPerDay, prompt.Urgent),
		r.tellRuleMatches(),
		r.tell(ledger.Digest, 1, prompt.Digest),
	)
}

func (r *recorder) tellRuleMatches() error {
	return r.tell(ledger.ByRule, ruleNoticesPerDay, prompt.RuleMatches)
}

func (r *recorder) tell(channel ledger.Channel, perDay int, write func([]task.Mention, int) prompt.Notice) error {
	count, err := r.ledger.CountMentions(channel)
	if count == 0 {
		return err
	}
	key := string(channel) + " " + r.now().String()
	allowed, err := r.ledger.Take(ledger.Day(r.now()), string(channel), task.ID(key), perDay)
	if err != nil || !allowed && channel == ledger.Digest {
		return err
	} else if !allowed {
		return r.ledger.MoveMentions(channel, ledger.Digest)
	}
	mails, err := r.ledger.Mentions(channel, prompt.ListedMails)
	if err == nil {
		_, err = r.notify(key, r.config.Owners[0], write(mails, count))
	}
	if err != nil {
		return err
	}
	return r.ledger.MoveMentions(channel, ledger.Told)
}

// mentionsOf returns what the owner is to hear of a task that does not write to them itself.
func (r *recorder) mentionsOf(t *task.Task) []ledger.Mention {
	m := ledger.Mention{ID: string(t.ID), Channel: ledger.Digest}
	switch wait, _ := t.Awaiting(); {
	case t.Role == task.Guest && (t.Ending == task.Escalated || t.Ending != "" && t.Urgent):
		m.Mention = prompt.Escalation(t)
		if t.Urgent && !r.env.Rules.SharesMailbox() {
			m.Channel = ledger.Urgent
		}
		return []ledger.Mention{m}
	case t.Role == task.Rule && t.Reason == engine.Unfunded:
		m.ID, m.Remark = m.ID+" unfunded", "no budget was left for a rule's task"
	case t.Role == task.Rule && wait.For == task.ForQuota:
		m.Remark = "a rule's task has a question, which waits for a day with fewer, and is dropped after a week"
	default:
		return nil
	}
	m.From, m.Subject = t.Mails[0].From, t.Mails[0].Subject
	return []ledger.Mention{m}
}

// mentionLateReply has the owner told of a person's reply to a task that wrote
// to them and has ended, and reports whether the mail is one. In an owner's own
// mailbox it must go to Envoy's address, since they read their own mail.
func (in *intake) mentionLateReply(a *arrival, thread string) (bool, error) {
	if a.header.Automatic || thread == "" || in.env.Rules.SharesMailbox() && !in.env.Rules.Addressed(a.header) {
		return false, nil
	}
	tasks, err := in.ledger.TasksOfThread(thread, in.now().Add(-retention))
	wrote := func(t task.Task) bool { return policy.RightsOf(t.Role).Reports && t.WroteTo(a.header.From.Addr) }
	if err != nil || !slices.ContainsFunc(tasks, wrote) {
		return false, err
	}
	late := ledger.Mention{ID: a.identity, Channel: ledger.Urgent}
	late.Mention = a.mention("a reply to Envoy's mail, which no task is waiting for", in.fetcher.Redact)
	return true, in.ledger.Stage(ledger.Batch{At: in.now(), Mentions: []ledger.Mention{late}})
}
