package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// errGuest means that a mail answers no task after all, and waits with the guests'.
var errGuest = errors.New("a guest's mail")

// admit gives a mail to the task that waits for it, or starts its own.
func (in *intake) admit(ctx context.Context, a *arrival) error {
	if known, err := in.takenBefore(ctx, a); known || err != nil {
		return err
	}
	if a.origin == policy.FromGuest {
		return in.admitReply(a)
	}
	if secret := task.SecretIn(a.header.Subject); secret != "" {
		if taken, err := in.admitDecision(ctx, a, secret); taken || err != nil {
			return err
		}
	}
	if toOutsiders, err := in.answersMailToOutsiders(a.header); toOutsiders || err != nil {
		return err
	}
	t := in.newTask(a, task.ID(a.identity), task.Unconfirmed)
	thread, err := in.threadOf(a.header.References)
	if err != nil {
		return err
	}
	t.Thread, t.Mails[0].Asks = cmp.Or(thread, t.Thread), true
	if a.proven {
		t.Role, t.Mails[0].Owner = task.Owner, true
		a.letter.Thread = t.Thread
		if taken, err := in.followUp(a, thread); taken || err != nil {
			return err
		}
	}
	return in.start(t, a)
}

// followUp gives an owner's proven mail to a task of the thread that waits, or that has something left to stop.
func (in *intake) followUp(a *arrival, thread string) (taken bool, err error) {
	reply := task.Reply{Kind: task.FollowUp, Mail: a.letter.MailRef}
	reply.Mail.Owner, reply.Mail.Asks = true, true
	return in.deliverInThread(a, thread, reply, func(t task.Task, wait task.Await) bool {
		return (wait.EndedBy(reply) || engine.Stoppable(t, *in.env)) && a.unreadable == ""
	})
}

// answersMailToOutsiders reports whether a mail to the owner's plain address
// answers a mail of Envoy's that did not go to owners alone. It is then a note to themselves.
func (in *intake) answersMailToOutsiders(h message.Header) (bool, error) {
	rules := in.env.Rules
	if rules.Addressed(h) || !rules.RepliesToSelf(h) || task.SecretIn(h.Subject) != "" {
		return false, nil
	}
	id, _, _ := strings.Cut(h.References[len(h.References)-1], policy.OwnIDMark)
	answered, err := in.ledger.Letter(id)
	if errors.Is(err, ledger.ErrNotFound) {
		return false, nil
	}
	recipients := strings.Fields(strings.ReplaceAll(answered.To+","+answered.Cc, ",", " "))
	return !rules.AllOwners(recipients), err
}

func (in *intake) admitGuest(_ context.Context, a *arrival) error {
	// A list's copy of an owner's request must not pass for the request.
	id := task.ID(task.Digest("guest", a.identity))
	if _, err := in.ledger.Row(id); !errors.Is(err, ledger.ErrNotFound) {
		return err
	}
	a.letter.Letter = string(id)
	return in.start(in.newTask(a, id, task.Guest), a)
}

func (in *intake) newTask(a *arrival, id task.ID, role task.Role) task.Task {
	request := task.Request{
		From: a.header.From.Addr, Name: a.header.From.Name, Subject: a.letter.Subject, Folder: in.folder.Folder,
		Proven:    a.proven,
		Automatic: a.header.Automatic || a.header.NoAutoReply || message.CanonicalAddress(a.header.From.Addr) == "",
	}
	for _, other := range slices.Concat(a.header.To, a.header.Cc) {
		if role != task.Guest && !in.env.Rules.IsSelf(other.Addr) {
			request.Copied = append(request.Copied, other.Addr)
		}
	}
	t := task.Task{ID: id, Role: role, Thread: string(id), Request: request}
	t.Mails = []task.MailRef{a.letter.MailRef}
	return t
}

func (in *intake) start(t task.Task, a *arrival) error {
	t = engine.Admit(t, a.unreadable, in.now(), *in.env)
	if t.Role == task.Guest {
		t.Created = a.head.Arrived
	}
	in.tasks.markCreated(t.ID)
	return in.stageWith(t, a.letter, t.Mails[0])
}

// stageWith stages a task together with the letter that it knows as ref.
func (in *intake) stageWith(t task.Task, letter task.Letter, ref task.MailRef) error {
	letter.Task, letter.MailRef = t.ID, ref
	return in.ledger.Stage(ledger.Batch{
		At: in.now(), Tasks: []task.Task{t}, Letters: []task.Letter{letter}, Mentions: in.tasks.mentionsOf(&t),
	})
}

// takenBefore reports whether the mail has been taken in before. If its folder was
// rebuilt, its task learns the new place; a second copy is marked as answered.
func (in *intake) takenBefore(ctx context.Context, a *arrival) (bool, error) {
	id := task.ID(a.identity)
	if letter, err := in.ledger.Letter(a.identity); err == nil {
		id = letter.Task
	}
	row, err := in.ledger.Row(id)
	if errors.Is(err, ledger.ErrNotFound) {
		return false, nil
	} else if err != nil || a.origin == policy.FromGuest {
		return true, err
	}
	if row.Open {
		t, err := in.ledger.Task(id)
		i := slices.IndexFunc(t.Mails, func(m task.MailRef) bool { return m.Letter == a.identity })
		if err != nil || i < 0 || t.Mails[i].Place == a.letter.Place {
			return true, err
		}
		if old := t.Mails[i].Place; old.Folder == in.folder.Folder && old.Validity != in.folder.Validity {
			t.Mails[i].Place = a.letter.Place
			return true, in.tasks.stage(t)
		}
	}
	return true, in.markAnswered(ctx, a)
}

func (in *intake) markAnswered(ctx context.Context, a *arrival) error {
	if in.opts.DryRun {
		return nil
	}
	return in.mailbox.Flag(ctx, fetch.SetAt(a.letter.Place), mailbox.Seen, mailbox.Answered)
}

// threadOf returns the thread that a mail's references lead to, or "" if it
// has none. Replies to a mail that Envoy never saw share a thread too.
func (in *intake) threadOf(references []string) (string, error) {
	if len(references) == 0 {
		return "", nil
	}
	thread, err := in.ledger.ThreadOf(references)
	if errors.Is(err, ledger.ErrNotFound) {
		return task.Digest("thread", references[0]), nil
	}
	return thread, err
}

// openIn returns the tasks that a mail with these references may be for.
func (in *intake) openIn(references []string) ([]ledger.Row, error) {
	thread, err := in.threadOf(references)
	if thread == "" {
		return nil, err
	}
	return in.ledger.Unended(thread)
}

// deliverInThread puts a reply in the inbox of the thread's newest open task that wants it.
func (in *intake) deliverInThread(
	a *arrival, thread string, reply task.Reply, wants func(task.Task, task.Await) bool,
) (taken bool, err error) {
	if thread == "" {
		return false, nil
	}
	rows, err := in.ledger.Unended(thread)
	for _, row := range rows {
		t, err := in.ledger.Task(row.ID)
		if err != nil {
			return false, err
		}
		wait, _ := t.Awaiting()
		if policy.RightsOf(t.Role).ForOwner && wants(t, wait) {
			a.letter.Thread = t.Thread
			return true, in.deliver(t, a, reply)
		}
	}
	return false, err
}

func (in *intake) deliver(t task.Task, a *arrival, reply task.Reply) error {
	return in.stageWith(engine.Deliver(t, reply, in.now(), *in.env), a.letter, reply.Mail)
}

// admitReply passes on a bounce, or a person's reply to a task that wrote to them.
func (in *intake) admitReply(a *arrival) error {
	reply := task.Reply{Kind: task.Answer, Mail: a.letter.MailRef}
	if bounces(a.header) {
		reply.Kind = task.Bounce
	}
	thread, err := in.threadOf(slices.Concat(a.header.References, a.bounced))
	if err != nil {
		return err
	}
	taken, err := in.deliverInThread(a, thread, reply, func(t task.Task, wait task.Await) bool {
		expected := reply.Kind == task.Bounce || !a.header.Automatic && t.WroteTo(a.header.From.Addr)
		return expected && wait.For != task.ForSchedule && len(t.Inbox) < 20
	})
	if taken || err != nil {
		return err
	}
	if !slices.ContainsFunc(a.bounced, policy.IsEnvoysID) {
		err = in.showRules(a.head, a.header)
	}
	if told, lateErr := in.mentionLateReply(a, thread); told || err != nil || lateErr != nil {
		return cmp.Or(err, lateErr)
	}
	return errGuest
}
