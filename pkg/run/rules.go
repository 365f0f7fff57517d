package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// ruleApplier applies the owner's rules to new mail. All that they decide for a
// mail is committed at once, and only then carried out, so that it happens once.
type ruleApplier struct {
	services
	tasks     *recorder
	downloads *downloader
	limits    *limits
	performer *perform.Performer

	// rules are read once there is new mail, so that they cost an idle run nothing.
	rules  []rule.Rule
	loaded bool
	// candidates is the mail that must be downloaded before its rules can decide.
	candidates []*candidate

	mu sync.Mutex
	// claimed has the UID of each mail that a rule matched, in this run or an earlier one.
	claimed map[uint32]bool
}

// candidate is a new mail, with the rules that it fits as far as they have been checked.
type candidate struct {
	head    mailbox.Head
	rules   []rule.Rule
	ruling  ledger.Ruling
	decided bool
}

// consider decides on a mail by its header if it can, and otherwise keeps it for
// apply. A mail that is not new is only recorded, so that it is never taken for new.
func (r *ruleApplier) consider(folder mailbox.Set, head mailbox.Head, h message.Header, isNew bool) error {
	if !rule.Sees(r.env.Rules, h) {
		return nil
	}
	key := task.Digest(fmt.Sprint(h.Fields, head.Size)) // these stay the same when the mail is moved
	matched, err := r.ledger.Matched(key)
	if !errors.Is(err, ledger.ErrNotFound) {
		r.claimed[head.UID] = matched
		return err
	}
	c := &candidate{head: head, ruling: ledger.Ruling{
		Mail: key, At: r.now(), From: r.fetcher.Redact(h.From.Addr), Subject: r.fetcher.Redact(h.Subject),
		Place: fetch.PlaceOf(folder, mailbox.UIDsOf(head.UID)),
	}}
	if isNew {
		if err := r.load(); err != nil {
			return err
		}
		c.rules = rule.ByHeader(r.rules, h)
	}
	if slices.ContainsFunc(c.rules, needsProof) || slices.ContainsFunc(c.rules, needsText) {
		r.candidates = append(r.candidates, c)
		return nil
	}
	return r.record(c, nil, "")
}

func needsProof(r rule.Rule) bool { return r.Then.Tell || r.Then.Request != "" }
func needsText(r rule.Rule) bool  { return r.When.Text != "" || r.When.About != "" }

func (r *ruleApplier) load() error {
	if r.loaded {
		return nil
	}
	var problems []phase.Problem
	r.rules, problems = rule.Load(os.DirFS(r.config.NotesDir))
	r.loaded = true
	if problems == nil {
		return nil
	}
	r.log.Warn().Str("file", problems[0].File).Msg("rule not applied, since it has a fault")
	return r.tasks.notifyDaily("broken rule", prompt.BrokenRule(problems[0].Error()))
}

// undecided lists the mail that the folder's cursor must not pass.
func (r *ruleApplier) undecided() (uids []uint32) {
	for _, c := range r.candidates {
		if !c.decided {
			uids = append(uids, c.head.UID)
		}
	}
	return uids
}

// apply decides on the candidates, and files what this run or an earlier one
// decided. A mail that meets an outage or a limit of the run stays for the next.
func (r *ruleApplier) apply(ctx context.Context, folder mailbox.Set) error {
	var judges errgroup.Group
	judges.SetLimit(r.config.Limits.Parallel)
	for chunk := range slices.Chunk(r.candidates, mailsAtOnce) {
		if r.limits.outOfTime() || ctx.Err() != nil {
			break
		}
		downloads, heads, byUID := *r.downloads, []mailbox.Head{}, map[uint32]*candidate{}
		downloads.wantsProof = func(uid uint32) bool { return slices.ContainsFunc(byUID[uid].rules, needsProof) }
		for _, c := range chunk {
			heads, byUID[c.head.UID] = append(heads, c.head), c
		}
		downloads.download(ctx, folder, heads, func(a *arrival) {
			judges.Go(func() error { return r.decide(ctx, byUID[a.head.UID], a) })
		})
	}
	err := judges.Wait()
	if err != nil && fault.ClassOf(err) == fault.Unclassed {
		err = fault.Temporary(fmt.Errorf("apply the rules: %w", err))
	}
	return cmp.Or(err, r.file(ctx))
}

// decide checks the conditions that need the mail's text. Trouble that has lasted
// for a day puts the mail in the digest, so that no mail is tried for ever.
func (r *ruleApplier) decide(ctx context.Context, c *candidate, a *arrival) (err error) {
	defer fault.Recover(&err)
	mayRetry := r.now().Sub(c.head.Arrived) < day || ctx.Err() != nil
	switch {
	case errors.Is(a.err, mailbox.ErrGone):
		c.decided = true
		return nil
	case a.err != nil && mayRetry:
		return a.err
	case a.err != nil:
		c.rules = nil
		return r.record(c, a, "it could not be read for a rule: "+a.err.Error())
	}
	c.rules = rule.ByText(c.rules, a.letter.Subject, a.letter.Text)
	var abouts []string
	for _, one := range c.rules {
		if one.When.About != "" && !slices.Contains(abouts, one.When.About) {
			abouts = append(abouts, one.When.About)
		}
	}
	if abouts == nil {
		return r.record(c, a, "")
	} else if !r.limits.unfunded() && !r.limits.claimIteration() {
		return nil
	}
	fitting, err := r.performer.Judge(ctx, a.letter, abouts)
	if mayRetry && fault.Stops(ctx, err) {
		return err
	}
	c.rules = slices.DeleteFunc(c.rules, func(one rule.Rule) bool {
		return one.When.About != "" && !slices.Contains(fitting, slices.Index(abouts, one.When.About)+1)
	})
	if errors.Is(err, ledger.ErrSpent) {
		r.limits.guestsSpent.Store(true)
		return r.record(c, a, "no budget was left to judge it for a rule")
	} else if err != nil {
		return r.record(c, a, "the model could not judge it for a rule")
	}
	return r.record(c, a, "")
}

// forDigest has the digest say why rules could not do their work on a mail.
func forDigest(ruling ledger.Ruling, why string) ledger.Mention {
	return ledger.Mention{
		ID: task.Digest(ruling.Mail, why), Channel: ledger.Digest,
		Mention: task.Mention{From: ruling.From, Subject: ruling.Subject, Remark: why},
	}
}

// record stages all that the candidate's rules, which have matched, ask for, and any trouble
// for the digest. The mail a is nil unless a rule needs its text or its sender's proof.
func (r *ruleApplier) record(c *candidate, a *arrival, trouble string) error {
	batch, ruling := ledger.Batch{At: r.now()}, c.ruling
	if trouble != "" {
		batch.Mentions = append(batch.Mentions, forDigest(ruling, r.fetcher.Redact(trouble)))
	}
	var telling []string
	for _, one := range c.rules {
		ruling.Rules, ruling.Move = append(ruling.Rules, one.Name), cmp.Or(ruling.Move, one.Then.Move)
		ruling.Read, ruling.Flag = ruling.Read || one.Then.Read, ruling.Flag || one.Then.Flag
		if one.Then.Tell {
			telling = append(telling, one.Name)
		}
	}
	if telling != nil {
		proof := "The sender is proven."
		if !a.proven {
			proof = "The sender is not proven, so it may be forged."
		}
		told := a.mention("rule "+strings.Join(telling, ", ")+". "+proof, r.fetcher.Redact)
		batch.Mentions = append(batch.Mentions, ledger.Mention{ID: ruling.Mail, Channel: ledger.ByRule, Mention: told})
	}
	for _, one := range c.rules {
		if one.Then.Request != "" && one.When.From != "" && !a.proven {
			why := "the rule " + one.Name + " started no task, since the sender is not proven"
			batch.Mentions = append(batch.Mentions, forDigest(ruling, why))
		} else if one.Then.Request != "" {
			r.addTask(&batch, one, ruling, a.letter)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	batch.Rulings, c.decided, r.claimed[c.head.UID] = []ledger.Ruling{ruling}, true, ruling.Rules != nil
	return r.ledger.Stage(batch)
}

// addTask adds a rule's task to a batch. It works for the first owner, and has the mail as data.
func (r *ruleApplier) addTask(batch *ledger.Batch, one rule.Rule, ruling ledger.Ruling, letter task.Letter) {
	id := task.Digest("rule", one.Name, ruling.Mail)
	if _, err := r.ledger.Row(task.ID(id)); err == nil {
		return // the ledger was restored from a backup, and has taken the task up from its continuation
	}
	letter.Letter, letter.Task = id, task.ID(id)
	if ruling.Move != "" {
		letter.Place = task.Place{Folder: ruling.Move} // it is found there by its Message-ID
	}
	t := task.Task{ID: task.ID(id), Role: task.Rule, Thread: id, Request: task.Request{
		From: r.config.Owners[0], Folder: ruling.Place.Folder, Text: one.Then.Request,
		Subject: "Rule " + one.Name + ": " + letter.Subject, // no stranger chooses the whole subject of Envoy's mail
	}}
	t.Mails = []task.MailRef{letter.MailRef}
	r.tasks.markCreated(t.ID)
	batch.Tasks = append(batch.Tasks, engine.Admit(t, "", r.now(), *r.env))
	batch.Letters = append(batch.Letters, letter)
}
