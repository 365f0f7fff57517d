package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/service/calendar"
)

type saveArgs struct {
	Ref       string   `json:"ref,omitempty"`
	Title     string   `json:"title,omitempty"`
	Start     string   `json:"start,omitempty"`
	End       string   `json:"end,omitempty"`
	Location  string   `json:"location,omitempty"`
	Attendees []string `json:"attendees,omitempty"`
	Uninvite  []string `json:"uninvite,omitempty"`
	Repeat    string   `json:"repeat,omitempty"`
	Series    bool     `json:"series,omitempty"`
}

func saveEvent() Spec[saveArgs, eventJob] {
	return Spec[saveArgs, eventJob]{
		Name: "save_event",
		Help: "adds an event, or changes the given fields of e1, and invites. " +
			"Times are YYYY-MM-DDTHH:MM, or whole days; repeat is an RRULE",
		Prepare: prepareSave, Describe: describeEvent, Perform: performEvent,
	}
}

func (env Env) editOf(args saveArgs) (calendar.Edit, error) {
	period, allDay, err := env.readPeriod(args.Start, args.End)
	if args.End != "" && isDate(args.End) != allDay {
		err = errors.New("the start and the end must both be dates, or both be times")
	}
	addresses := func(typed []string) (list []string) {
		for _, one := range typed {
			address := message.CanonicalAddress(one)
			if address == "" || env.Config.Rules().IsSelf(address) {
				err = fmt.Errorf("%.80q is not one mail address, other than Envoy's own", one)
			}
			list = append(list, address)
		}
		return list
	}
	edit := calendar.Edit{
		Title: strings.TrimSpace(args.Title), Location: strings.TrimSpace(args.Location), Repeat: args.Repeat,
		Start: period.Start, End: period.End, AllDay: allDay,
		Invite: addresses(args.Attendees), Uninvite: addresses(args.Uninvite),
	}
	return edit, err
}

func prepareSave(ctx context.Context, env Env, args saveArgs) (job eventJob, err error) {
	edit, err := env.editOf(args)
	editor, editorErr := env.editor(ctx, task.JobOf(args))
	if err := cmp.Or(err, editorErr); err != nil {
		return job, err
	}
	words, heading := wording{"Book", "booked", "the booking of"}, "Invitation"
	if args.Ref == "" {
		job.Change, err = editor.Add(edit)
	} else {
		var event target
		if event, err = env.targetOf(ctx, args.Ref); err == nil {
			job.Change, err = editor.Save(event.editable(), event.slot, args.Series, edit)
		}
		words, heading = wording{"Update", "updated", "the update of"}, "Updated invitation"
	}
	if err != nil {
		return job, err
	}
	was, event := job.Change.Was, job.Change.Event
	job.Letter, job.UndoLetter = env.letterAbout(heading, event), env.letterAbout(heading, was)
	if args.Ref == "" {
		job.UndoLetter = env.letterAbout("Cancelled", event)
	} else if args.Series && event.Repeat != "" {
		words = wording{"Update the whole series", "updated the whole series", "the update of the series"}
	}
	env.describe(&job, words)
	if args.Ref != "" && was.Title != event.Title {
		job.Need.Detail += fmt.Sprintf("\n\nIts title was %.200q.", was.Title)
	}
	if edit.Uninvite != nil {
		job.Need.Detail += "\n\nThese get a cancellation instead: " + strings.Join(edit.Uninvite, ", ")
	}
	// An address that the model gave must come from something that the task has read.
	job.Need.Found = slices.DeleteFunc(slices.Clone(job.Need.To), func(to string) bool {
		return slices.Contains(edit.Invite, to)
	})
	if event.Start.Equal(was.Start) && event.End.Equal(was.End) {
		return job, nil
	}
	return job, env.noteClashes(ctx, &job)
}

// clashes returns the other events that take up some of an event's time.
func (env Env) clashes(ctx context.Context, event eventKey) (calendar.Listing, error) {
	listing, err := env.Calendar.List(ctx, event.Period)
	harmless := func(e calendar.Event) bool { return e.Free || e.UID == event.UID }
	listing.Events = slices.DeleteFunc(listing.Events, harmless)
	return listing, err
}

var errTaken = errors.New("that time is no longer free, so nothing was booked; use list_events again")

// noteClashes tells the owner, in the question and the receipt, what else is on at the time that a job takes up. A
// task that has waited, perhaps for someone to choose a time, may not book over an event that it has not seen.
func (env Env) noteClashes(ctx context.Context, job *eventJob) error {
	event := job.Change.Event
	if event.Free || event.AllDay {
		return nil
	}
	job.Takes = eventKey{event.Ref, event.Period}
	listing, err := env.clashes(ctx, job.Takes)
	waited := len(env.Task.SinceWaking()) < len(env.Task.Facts)
	for _, e := range listing.Events {
		if waited && !slices.Contains(env.Task.Refs[task.EventPrefix], keyOf(e)) {
			return errTaken
		}
		job.Clashes = append(job.Clashes, keyOf(e))
	}
	var warning string
	if n := len(listing.Events); n > 0 {
		warning = fmt.Sprintf(", though it overlaps “%.80s”", listing.Events[0].Title)
		if n > 1 {
			warning += fmt.Sprintf(" and %d more", n-1)
		}
	} else if listing.Unread != nil {
		warning = ", though not all of the calendar could be checked"
	}
	job.Need.Do, job.Need.Did = job.Need.Do+warning, job.Need.Did+warning
	return err
}

// checkStillFree fails if the job's time was taken while the job waited for a yes.
func (env Env) checkStillFree(ctx context.Context, job eventJob) error {
	last := env.Task.Results()
	if job.Takes.UID == "" || !slices.ContainsFunc(last, func(f task.Fact) bool { return f.Act == task.ActApprove }) {
		return nil
	}
	listing, err := env.clashes(ctx, job.Takes)
	isNew := func(e calendar.Event) bool { return !slices.Contains(job.Clashes, keyOf(e)) }
	if slices.ContainsFunc(listing.Events, isNew) {
		return errTaken
	}
	return err
}
