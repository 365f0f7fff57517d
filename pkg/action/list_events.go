package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/service/calendar"
)

// maxListed bounds the refs that one listing adds to a task.
const maxListed = 500

type listArgs struct {
	From     string `json:"from"`
	Until    string `json:"until"`
	Text     string `json:"text,omitempty"`
	OnlyFree bool   `json:"only_free,omitempty"`
}

type listJob struct {
	calendar.Period
	Words    []string `json:"words,omitempty"`
	OnlyFree bool     `json:"only_free,omitempty"`
}

func listEvents() Spec[listArgs, listJob] {
	return Spec[listArgs, listJob]{
		Name: "list_events",
		Help: "events, then free times unless text is given; dates are inclusive. " +
			"Offer others times from only_free",
		Offered:  func(cfg *config.Config, _ policy.Rights) bool { return cfg.Calendar != nil },
		Prepare:  prepareListing,
		Describe: func(listJob) task.Need { return task.Need{Class: task.Reads, Scope: task.InCalendar} },
		Perform:  performListing,
	}
}

func prepareListing(_ context.Context, env Env, args listArgs) (listJob, error) {
	period, _, err := env.readPeriod(args.From, args.Until)
	if err == nil && (!period.End.After(period.Start) || period.End.After(period.Start.AddDate(5, 0, 0))) {
		err = errors.New("until must be after from, and within 5 years of it")
	}
	return listJob{period, strings.Fields(strings.ToLower(args.Text)), args.OnlyFree}, err
}

func performListing(ctx context.Context, env Env, job listJob) (Result, error) {
	listing, err := env.Calendar.List(ctx, job.Period)
	if err != nil {
		return Result{}, err
	}
	var text strings.Builder
	zone := env.zoneAt(job.Start)
	for _, unread := range listing.Unread {
		fmt.Fprintf(&text, "Missing below, so a free time may be taken; tell the owner. Could not read %s\n", unread)
	}
	if !job.OnlyFree {
		events := slices.DeleteFunc(slices.Clone(listing.Events), job.leavesOut)
		fmt.Fprintf(&text, "%s, in the zone %s:\n", task.Count(len(events), "event"), zone)
		for _, e := range events[:min(len(events), maxListed)] {
			fmt.Fprintf(&text, "%s | %s\n", env.Task.AddRef(task.EventPrefix, keyOf(e)), e)
		}
		if len(events) > maxListed {
			fmt.Fprintf(&text, "The rest begin with %s; list again from there.\n", events[maxListed].When())
		}
	}
	if job.Words != nil && !job.OnlyFree { // A search for an event may span years, whose free times nobody wants.
		return Result{Text: text.String()}, nil
	}
	from := slices.MaxFunc([]time.Time{job.Start, env.Now()}, time.Time.Compare).In(env.Config.Zone)
	free := env.Calendar.Hours.Free(listing.Events, from, job.End)
	fmt.Fprintf(&text, "%s still to come in working hours, in the zone %s:\n", task.Count(len(free), "free time"), zone)
	for _, slot := range free {
		fmt.Fprintln(&text, calendar.Event{Period: slot}.When())
	}
	return Result{Text: text.String()}, nil
}

func (job listJob) leavesOut(e calendar.Event) bool {
	if job.Words == nil {
		return false
	}
	text := strings.ToLower(fmt.Sprintln(e.Title, e.Location, e.Notes, e.Organizer, e.Attendees))
	return slices.ContainsFunc(job.Words, func(word string) bool { return !strings.Contains(text, word) })
}

// zoneAt names the owner's zone. The machine's own has no name, so it is given by its offset at a time.
func (env Env) zoneAt(t time.Time) string {
	if env.Config.Zone == time.Local {
		return t.Local().Format("UTC-07:00")
	}
	return env.Config.Zone.String()
}

// readPeriod reads two times or dates, of which either may be empty. An end that is a date includes that day.
func (env Env) readPeriod(start, end string) (p calendar.Period, dates bool, err error) {
	var endErr error
	p.Start, err = env.readTime(start)
	p.End, endErr = env.readTime(end)
	if isDate(end) {
		p.End = p.End.AddDate(0, 0, 1)
	}
	return p, isDate(cmp.Or(start, end)), cmp.Or(err, endErr)
}

func isDate(typed string) bool { return len(strings.TrimSpace(typed)) == len(time.DateOnly) }

// readTime takes a time with no offset as the owner's, and a date as their midnight.
func (env Env) readTime(typed string) (time.Time, error) {
	typed = strings.Replace(strings.TrimSpace(typed), " ", "T", 1)
	const minutes, seconds, offset = "2006-01-02T15:04", ":05", "Z07:00"
	for _, layout := range []string{time.DateOnly, minutes, minutes + seconds, minutes + offset, time.RFC3339} {
		t, err := time.ParseInLocation(layout, typed, env.Config.Zone)
		if err == nil && t.Year() > 1900 && t.Year() < 2200 {
			return t.In(env.Config.Zone), nil
		}
	}
	if typed == "" {
		return time.Time{}, nil
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2030-01-31T09:00, or a date such as 2030-01-31", typed)
}
