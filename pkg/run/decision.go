package run

import (
	"context"
	"slices"
	"strings"

	"envoy/pkg/core/consent"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/lazy"
	"envoy/pkg/store/ledger"
)

// endingsCompared is how many of an owner's requests show what their usual footer is.
const endingsCompared = 5

// admitDecision gives an owner's reply to the question whose secret it has. A bare yes or
// no to a question that is closed starts nothing, but a no wakes a task that has more to do.
func (in *intake) admitDecision(ctx context.Context, a *arrival, secret string) (taken bool, err error) {
	t, open, err := in.askedWith(a, secret)
	if err != nil {
		return false, err
	}
	reply, err := in.decision(a, t.Question.Text)
	if err != nil {
		return false, err
	}
	if open {
		return true, in.deliver(t, a, reply)
	}
	reading := engine.ReadReply(t.Question, reply)
	if !a.proven {
		if taken, err := in.objectToEarlier(a, secret, reading.Answer); taken || err != nil {
			return taken, err
		}
	}
	if reading.Answer == consent.Correction || t.Question.Text == "" && strings.Contains(reading.Added, "\n\n") {
		return false, nil
	}
	followUp := task.Reply{Kind: task.FollowUp, Mail: a.letter.MailRef}
	if wait, _ := t.Awaiting(); reading.Answer == consent.No && wait.EndedBy(followUp) {
		a.letter.Thread, followUp.Mail.Owner, followUp.Mail.Asks = t.Thread, true, true
		return true, in.deliver(t, a, followUp)
	}
	if reading.Answer == consent.No && a.proven { // the task may have asked again since
		thread, err := in.threadOf(a.header.References)
		if err != nil {
			return false, err
		}
		if taken, err := in.followUp(a, thread); taken || err != nil {
			return taken, err
		}
	}
	from := a.header.From.Addr
	key := "closed " + from + " " + ledger.Day(in.now())
	if a.proven { // a forger gets one notice a day, and the owner one for each question
		key += " " + secret
	}
	if _, err := in.tasks.notify(key, from, prompt.Closed()); err != nil {
		return true, err
	}
	return true, in.markAnswered(ctx, a)
}

// objectToEarlier lets an unproven reply to a task's earlier question stop what that task holds. The secret is
// spent, so it can approve nothing, and any further words wait for a confirmation like other unproven mail.
func (in *intake) objectToEarlier(a *arrival, secret string, answer consent.Answer) (taken bool, err error) {
	if answer != consent.No && answer != consent.Correction {
		return false, nil
	}
	rows, err := in.ledger.AskedEarlier(a.header.From.Addr)
	asker, found := in.withSecret(rows, a, secret)
	if err != nil || !found {
		return false, err
	}
	t, err := in.ledger.Task(asker.Task)
	if wait, _ := t.Awaiting(); err != nil || wait.For != task.ForApproval && !engine.Stoppable(t, *in.env) {
		return false, err
	}
	no := task.Reply{Kind: task.Decision, Text: "no"}
	if answer == consent.Correction {
		return false, in.tasks.stage(engine.Deliver(t, no, in.now(), *in.env))
	}
	no.Mail = a.letter.MailRef
	return true, in.deliver(t, a, no)
}

// withSecret finds the question that a reply has the secret of.
func (in *intake) withSecret(rows []ledger.Asker, a *arrival, secret string) (asker ledger.Asker, found bool) {
	i := slices.IndexFunc(rows, func(row ledger.Asker) bool { return in.key.Secret(row.Task, row.Question) == secret })
	if i < 0 || a.header.Doubled {
		return asker, false
	}
	return rows[i], true
}

// askedWith returns the task whose latest question has the secret, if there is
// one, and whether the reply can still change what that task does.
func (in *intake) askedWith(a *arrival, secret string) (t task.Task, open bool, err error) {
	rows, err := in.ledger.Asking(a.header.From.Addr)
	asker, found := in.withSecret(rows, a, secret)
	if err != nil || !found {
		return t, false, err
	}
	t, err = in.ledger.Task(asker.Task)
	wait, _ := t.Awaiting()
	return t, wait.Question == asker.Question || engine.Stoppable(t, *in.env), err
}

// decision returns a reply with all that the owner may have said in it, in its
// subject or by attaching a file.
func (in *intake) decision(a *arrival, question string) (task.Reply, error) {
	from := a.header.From
	reply := task.Reply{
		Kind: task.Decision, Mail: a.letter.MailRef, Attached: a.letter.Files != nil,
		Names: []string{from.Name, from.Addr, "Envoy", in.env.Rules.Address},
	}
	local, _, _ := strings.Cut(from.Addr, "@")
	reply.Names = append(reply.Names, strings.NewReplacer(".", " ", "_", " ").Replace(local))
	var besides []string
	if asked, _, _ := strings.Cut(question, "\n"); asked != "" {
		if added := addedToSubject(a.letter.Subject, asked); added != "" {
			besides = append(besides, "(In the subject: "+added+")")
		}
	}
	for _, file := range a.letter.Files {
		if !decoration().MatchString(file.Type) && !strings.Contains(question, file.Name) {
			besides = append(besides, "(Attached: "+file.Name+")")
		}
	}
	if a.letter.Long || a.unreadable != "" {
		besides = append(besides, "(Not all of this reply could be read.)")
	}
	reply.Text = in.fetcher.Redact(strings.Join(append(besides, a.letter.Text), "\n\n"))
	requests, err := in.ledger.Requested(from.Addr, endingsCompared)
	for _, request := range requests {
		if ending := consent.Ending(in.fetcher.Redact(request.Text)); ending != "" {
			reply.Endings = append(reply.Endings, ending)
		}
	}
	return reply, err
}

var (
	// decoration matches the attachments that mail programs add by themselves.
	decoration = lazy.Regexp(`^image/|signature|vcard|pgp-keys`)
	// subjectMarks matches what mail programs and gateways put in a subject: "Re:" or "[External]".
	subjectMarks = lazy.Regexp(`^(\s*(\pL{1,8}(\[\d+\])? ?[:：]|\[[^\]]*\]|\*+\pL+\*+))*`)
)

// addedToSubject returns the words of a reply's subject that the question's lacks.
func addedToSubject(reply, question string) string {
	marks := subjectMarks().FindString(reply)
	words := strings.Fields(reply[len(marks):])
	for mark := range strings.FieldsSeq(marks) {
		if consent.Read(consent.Reply{Text: mark}).Answer == consent.No {
			words = append(words, mark)
		}
	}
	saysNothing := func(word string) bool {
		// A long word may have been cut short, but a short one must be a whole word of the question.
		asked := len(word) > 3 && strings.Contains(question, word) || slices.Contains(strings.Fields(question), word)
		return asked || strings.Trim(word, "[]….") == ""
	}
	return strings.Join(slices.DeleteFunc(words, saysNothing), " ")
}
