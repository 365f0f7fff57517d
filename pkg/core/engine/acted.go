package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

// factOf returns the fact of an effect, as far as its description gives it.
func factOf(e task.Effect, need task.Need) task.Fact {
	f := task.Fact{Act: need.Act, Target: need.Target, Thing: need.Thing()}
	if need.Class == task.Undoable {
		f.Count = need.Count
	}
	switch e := e.(type) {
	case task.Read:
		f.Target = e.Sources[0].String()
	case task.Call:
		f.Act, f.Target, f.Also, f.Undoes = task.ActAction, e.Action, []string{need.Target}, e.Undoes
		if need.Class == task.Reads {
			f.Act, f.Also = task.ActRead, nil
		}
	}
	return f
}

func (s *step) factOf(e task.Effect) task.Fact { return factOf(e, s.actor().Describe(e)) }

// acted records an action's result and reports whether it changed anything.
// A failure abandons the rest of the response.
func (s *step) acted(f task.Fact, o task.Outcome) bool {
	switch {
	case o.Failure != "":
		f.Result, f.Detail = task.Failed, o.Failure
		s.abandon()
	case o.Unchanged:
		f.Result, f.Detail = task.Skipped, "it would change nothing"
	default:
		f.Result, f.Undo = task.Done, o.Undo
	}
	s.record(f)
	return f.Result == task.Done
}

func (s *step) wroteNote(e task.WriteNote, o task.Outcome) {
	f, change := s.factOf(e), task.ProductOf[task.NoteChange](o)
	if e.Append {
		f.Detail = "appended"
	}
	if strings.EqualFold(e.Key, phase.MemoryKey) {
		f.Quote = strings.TrimSpace(e.Title + "\n\n" + e.Markdown)
	}
	wrote := s.acted(f, o)
	switch {
	case e.ByCode:
	case wrote:
		// After an append, the task knows the whole note only if it did before.
		if !e.Append || s.task.Versions[e.Key] == change.Before {
			s.task.SawVersion(e.Key, change.After)
		}
		s.changed(noteAt(e.Key), e.Delete)
	case change.Conflict:
		s.then(task.Read{Sources: s.pagesOf(e.Key)})
	}
}

func (s *step) measured(e task.Measure, o task.Outcome) {
	if o.Failure != "" {
		s.acted(task.Fact{Act: task.ActWriteFile, Target: e.Path}, o)
		return
	}
	write := s.task.Todo[0].(task.WriteFile)
	write.Offset = int64(task.ProductOf[task.FileSize](o))
	s.task.Todo[0] = write
}

func (s *step) wroteFile(e task.WriteFile, o task.Outcome) {
	f := s.factOf(e)
	if e.Append {
		f.Detail = "appended"
	}
	if s.acted(f, o) {
		s.changed(fileAt(e.Path), false)
	}
}

// froze gives the queued mails their attachments as they were stored.
func (s *step) froze(o task.Outcome) {
	if o.Failure != "" {
		s.acted(task.Fact{Act: task.ActAttach}, o)
		return
	}
	frozen := task.ProductOf[task.Frozen](o)
	for i, e := range s.task.Todo {
		if send, ok := e.(task.Send); ok {
			send.Mail.Attach = slices.Clone(send.Mail.Attach)
			for j, wanted := range send.Mail.Attach {
				k := slices.IndexFunc(frozen, func(file task.Attachment) bool { return file.Source == wanted.Source })
				send.Mail.Attach[j] = frozen[k]
			}
			s.task.Todo[i] = send
		}
	}
}

func (s *step) sent(e task.Send, o task.Outcome) {
	m, f, sent := e.Mail, s.factOf(e), task.ProductOf[task.Sent](o)
	f.Mail, f.Digest = m.ID, m.Fingerprint()
	f.Also = slices.DeleteFunc(m.Recipients(), func(to string) bool { return sent.Refused[to] != "" })
	f.Target, f.Detail = strings.Join(f.Also, ", "), m.Subject
	if m.Draft {
		f.Quote = fmt.Sprintf("%.4000s", m.Body)
	} else if m.AsOwner {
		f.Detail += " (in your name)"
	}
	f.Receipt = s.Rules.ToOwners(m) && slices.Contains(f.Also, s.task.Request.From) && o.Failure == ""
	f.Closing = f.Receipt && m.Closes != ""
	f.Tell = m.Form == task.ByAction // the action's own line does not say whether its mail went
	if m.Form == task.Question {
		s.task.Question.Text = sent.Text
	}
	// In an owner's own mailbox, Sent is for what the owner would look for there.
	filed := !m.Draft && (!s.Rules.ToOwners(m) || !s.Rules.SharesMailbox())
	if len(f.Also) > 0 && s.acted(f, o) && filed {
		s.then(task.FileCopy{ID: m.ID})
	}
	for _, to := range slices.Sorted(maps.Keys(sent.Refused)) {
		s.acted(task.Fact{Act: f.Act, Target: to, Tell: f.Tell}, task.Outcome{Failure: sent.Refused[to]})
	}
}

func (s *step) moved(e task.Move, o task.Outcome) {
	s.task.Moves = slices.DeleteFunc(s.task.Moves, func(m task.Move) bool { return m.Ref == e.Ref })
	f, moved := s.factOf(e), task.ProductOf[task.Moved](o)
	f.Target, f.Also, f.Count = cmp.Or(moved.Folder, e.Folder), []string{e.Folder}, moved.Count
	f.Detail = task.Count(moved.Count, "mail")
	if i, ok := s.task.MailIndex(e.Ref); ok {
		f.Detail = "“" + s.task.Mails[i].Subject + "”"
	}
	if moved.Left > 0 {
		f.Detail += fmt.Sprintf(" (%d left, as they are pending requests)", moved.Left)
	}
	if o.Failure != "" && moved.Count > 0 { // the folders before the failure were moved
		s.acted(f, task.Outcome{Undo: o.Undo})
	}
	if o.Failure != "" {
		f.Target += " " + e.Ref
	}
	s.acted(f, o)
}

// called records what came of a call, and queues its mail and the showing of its result.
func (s *step) called(e task.Call, o task.Outcome) {
	f, called := s.factOf(e), task.ProductOf[task.Called](o)
	if o.Failure == "" {
		o.Failure = s.overreach(e.Need, called.Mails)
	}
	partly := o.Failure != "" && o.Undo != nil
	if e.Undoes != "" {
		o.Undo = nil // an undo cannot itself be undone
	}
	if partly {
		part := task.Fact{Act: f.Act, Count: f.Count, Words: "did only part of this: " + e.Need.Do}
		s.acted(part, task.Outcome{Undo: o.Undo})
	}
	reads := e.Need.Class == task.Reads
	switch {
	case reads && o.Failure != "":
		f.Result, f.Detail = task.Failed, o.Failure
		s.record(f)
	case reads:
	case o.Failure != "":
		// An outward call that fails may have had an effect all the same.
		f.Words, f.Tell = "could not confirm that this happened: "+e.Need.Do, e.Need.Class == task.Outward
		s.acted(f, o)
	case o.Unchanged:
		f.Words, f.Tell = called.Did, called.Did != ""
		s.acted(f, o)
	default:
		f.Words, f.Quiet = cmp.Or(called.Did, e.Need.Did), e.Need.Quiet && s.rights().Steers
		s.acted(f, o)
		s.makeStale(func(m task.Material) bool { return !m.Opening() })
	}
	if o.Failure != "" {
		return
	}
	for _, m := range called.Mails {
		m.ID, m.Form = s.newID(), task.ByAction
		s.then(task.Send{Mail: m})
	}
	if called.Output != nil {
		output := *called.Output
		output.Action, output.Call = e.Action, e.Fingerprint()
		s.then(task.Read{Sources: []task.Source{{Kind: task.OutputSource, Name: s.task.AddOutput(output)}}})
	}
}

// overreach says how an action's mail goes beyond the description that the
// policy judged, if it does.
func (s *step) overreach(need task.Need, mails []task.Mail) string {
	for _, m := range mails {
		for _, to := range m.Recipients() {
			described := need.Class == task.Outward && slices.Contains(need.To, to)
			if !described && !s.Rules.IsOwner(to) || m.AsOwner && !need.AlwaysAsks || len(m.Attach) > 0 {
				return "its mail to " + to + " was no part of what had been agreed, and was not sent"
			}
		}
	}
	return ""
}
