package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
)

const (
	// maxLists keeps the question short enough to be read.
	maxLists    = 50
	listsAtOnce = 8
	// maxListTarget is the longest URL, mailto or not, that is taken from a list's header.
	maxListTarget = 2000
)

type unsubscribeArgs struct {
	Ref string `json:"ref"`
}

type unsubscribeJob struct {
	// From is the sender of the mails, for the question.
	From  string        `json:"from"`
	Lists []mailingList `json:"lists"`
}

// mailingList is a list and the way to leave it: a URL for one click, a mail, or neither.
type mailingList struct {
	Name string     `json:"name"`
	URL  string     `json:"url,omitempty"`
	Mail *task.Mail `json:"mail,omitempty"`
}

func (l mailingList) canBeLeft() bool { return l.URL != "" || l.Mail != nil }

// listMail is the mail whose header says how to leave its list.
type listMail struct {
	mailbox.Head
	header message.Header
	place  task.Place
}

func unsubscribe() Spec[unsubscribeArgs, unsubscribeJob] {
	return Spec[unsubscribeArgs, unsubscribeJob]{
		Name: "unsubscribe", Help: "from each list in m2 or s1",
		Prepare: prepareUnsubscribe, Describe: describeUnsubscribe, Perform: performUnsubscribe,
	}
}

func prepareUnsubscribe(ctx context.Context, env Env, args unsubscribeArgs) (job unsubscribeJob, err error) {
	mails, err := newestOfEachList(ctx, env, args.Ref)
	if err != nil {
		return job, err
	} else if len(mails) > maxLists {
		return job, fmt.Errorf("that is %d senders, over the limit of %d; narrow the search", len(mails), maxLists)
	}
	rules := env.Config.Rules()
	job.From = rules.From(env.Task, task.Mail{AsOwner: rules.SharesMailbox()}).String()
	job.Lists = make([]mailingList, len(mails))
	var group errgroup.Group
	group.SetLimit(listsAtOnce)
	for i, mail := range mails {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			job.Lists[i], err = wayToLeave(ctx, env, mail)
			return err
		})
	}
	if err = group.Wait(); err == nil && !slices.ContainsFunc(job.Lists, mailingList.canBeLeft) {
		err = errors.New("none of that mail offers a signed one-click link or an address for unsubscribing")
	}
	return job, err
}

// newestOfEachList tells lists apart by List-Id, or else by sender. It prefers a mail that says how to leave.
func newestOfEachList(ctx context.Context, env Env, ref string) (mails []listMail, err error) {
	newest := map[string]listMail{}
	offers := func(m listMail) int { return min(1, len(m.header.Get("List-Unsubscribe"))) }
	err = env.Fetcher.EachFolder(ctx, env.Task, ref, func(set mailbox.Set, heads []mailbox.Head) {
		for _, head := range heads {
			mail := listMail{head, message.ParseHeader(head.Header), fetch.PlaceOf(set, mailbox.UIDsOf(head.UID))}
			id := mail.header.Get("List-Id")
			id = strings.ToLower(cmp.Or(id[strings.LastIndexByte(id, '<')+1:], mail.header.From.Addr))
			if old := newest[id]; cmp.Or(offers(mail)-offers(old), mail.Arrived.Compare(old.Arrived)) >= 0 {
				newest[id] = mail
			}
		}
	})
	for _, id := range slices.Sorted(maps.Keys(newest)) {
		mails = append(mails, newest[id])
	}
	return mails, err
}

// wayToLeave prefers one click (RFC 8058) to a mail (RFC 2369).
func wayToLeave(ctx context.Context, env Env, mail listMail) (list mailingList, err error) {
	list.Name = env.Fetcher.Redact(fmt.Sprintf("%.120s", mail.header.From))
	targets := listTargets(mail.header.Get("List-Unsubscribe"))
	if link := targets["https"]; link != nil && link.User == nil && mail.header.Get("List-Unsubscribe-Post") != "" {
		err = env.Fetcher.Download(ctx, mail.place, mail.Size, func(raw []byte) error {
			if env.Verifier.OneClick(ctx, mail.header, raw) {
				list.URL = link.String()
			}
			return nil
		})
	}
	if fault.Stops(ctx, err) {
		return list, err
	}
	if mailto := targets["mailto"]; list.URL == "" && mailto != nil {
		list.Mail = leavingMail(env, mailto)
	}
	return list, nil
}

// listTargets returns the first URL of each scheme in a List-Unsubscribe field.
func listTargets(field string) map[string]*url.URL {
	targets := map[string]*url.URL{}
	for _, entry := range strings.Split(field, "<")[1:] {
		entry, _, _ = strings.Cut(entry, ">")
		target, err := url.Parse(strings.Join(strings.Fields(entry), "")) // folding may have put spaces into it
		if err == nil && len(entry) <= maxListTarget && targets[target.Scheme] == nil {
			targets[target.Scheme] = target
		}
	}
	return targets
}

// leavingMail takes one address, the subject and the body from a mailto URL (RFC 6068), and no other field.
// It returns nil for an address that is not an outsider's.
func leavingMail(env Env, mailto *url.URL) *task.Mail {
	rules := env.Config.Rules()
	to, _ := url.PathUnescape(mailto.Opaque) // what cannot be decoded is no address
	plain := message.CanonicalAddress(to)
	if plain == "" || !strings.EqualFold(plain, to) || rules.IsSelf(plain) || rules.IsOwner(plain) {
		return nil
	}
	// Unlike in a form, + and ; stand for themselves.
	spelling := strings.NewReplacer("+", "%2B", ";", "%3B", "Subject=", "subject=", "Body=", "body=")
	fields, err := url.ParseQuery(spelling.Replace(mailto.RawQuery))
	if err != nil {
		return nil
	}
	field := func(name string) string { return cmp.Or(strings.TrimSpace(fields.Get(name)), "unsubscribe") }
	var body []string
	for line := range strings.Lines(field("body")) {
		body = append(body, message.Escape(line))
	}
	return &task.Mail{
		To: []string{to}, Subject: strings.Join(strings.Fields(field("subject")), " "), Body: strings.Join(body, "\n"),
		// A list knows its reader by the address that it writes to.
		Parent: task.NoParent, AsOwner: rules.SharesMailbox(),
	}
}

// describeUnsubscribe always asks, since a stranger chose each target and each text.
func describeUnsubscribe(job unsubscribeJob) task.Need {
	var ways, to []string
	count := 0
	for _, list := range job.Lists {
		way := "Nothing is sent: it offers no safe way to unsubscribe."
		if m := list.Mail; m != nil {
			way = fmt.Sprintf("A mail from %s\nTo: %s\nSubject: %s\n%s", job.From, m.To[0], m.Subject, m.Body)
			to = append(to, m.To...)
		} else if list.URL != "" {
			way = "One click on " + list.URL
		}
		if list.canBeLeft() {
			count++
		}
		// The indent keeps a list's own text from passing for another list.
		ways = append(ways, strings.ReplaceAll(list.Name+"\n"+way, "\n", "\n  "))
	}
	what := task.Count(count, "list")
	if len(job.Lists) == 1 {
		what = job.Lists[0].Name
	}
	return task.Need{
		Class: task.Outward, Scope: task.InMail, To: to, Found: to, AlwaysAsks: true,
		Do: "Unsubscribe from " + what, Detail: strings.Join(ways, "\n\n"),
		Did: "asked to leave " + what,
	}
}

// performUnsubscribe may be repeated, since a second click changes nothing.
func performUnsubscribe(ctx context.Context, env Env, job unsubscribeJob) (result Result, err error) {
	failures := make([]error, len(job.Lists))
	var group errgroup.Group
	group.SetLimit(listsAtOnce)
	for i, list := range job.Lists {
		if list.URL != "" {
			group.Go(func() error {
				failures[i] = env.Web.Unsubscribe(ctx, list.URL)
				return nil
			})
		}
	}
	_ = group.Wait() // one list's failure does not stop the others
	var asked, left []string
	for i, list := range job.Lists {
		switch {
		case failures[i] != nil:
			left = append(left, fmt.Sprintf("%s (%v)", list.Name, failures[i]))
		case !list.canBeLeft():
			left = append(left, list.Name+" (it offers no safe way)")
		default:
			asked = append(asked, list.Name)
		}
		if list.Mail != nil {
			result.Mails = append(result.Mails, *list.Mail)
		}
	}
	if asked == nil {
		return result, errors.New("no list was left: " + strings.Join(left, ", "))
	}
	result.Did = "asked to be unsubscribed from " + strings.Join(asked, ", ")
	if left != nil {
		result.Did += "; could not leave " + strings.Join(left, ", ")
	}
	return result, ctx.Err()
}
