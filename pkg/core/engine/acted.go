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

// acted records an action's result and reports whether it changed anything.
// A failure abandons the rest of the response.
func (s *step) acted(f task.Fact, o task.Outcome) bool {
	f.Result = task.Done
	switch {
	case o.Failure != "":
		f.Result, f.Detail = task.Failed, o.Failure
		s.abandon()
	case o.Same:
		f.Result, f.Detail = task.Skipped, "it would change nothing"
	}
	s.record(f)
	return f.Result == task.Done
}

func (s *step) wroteNote(e task.WriteNote, o task.Outcome) {
	f := task.Fact{Act: noteAct(e), Target: e.Key}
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
		if !e.Append || s.t.Versions[e.Key] == o.Before {
			s.t.SawVersion(e.Key, o.After)
		}
		s.changed(noteAt(e.Key), e.Delete)
	case o.Conflict:
		s.then(task.Read{Sources: s.pagesOf(e.Key)})
	}
}

func (s *step) measured(e task.Measure, o task.Outcome) {
	if o.Failure != "" {
		s.acted(task.Fact{Act: task.ActWriteFile, Target: e.Path}, o)
		return
	}
	write := s.t.Todo[0].(task.WriteFile)
	write.Offset = o.Size
	s.t.Todo[0] = write
}

func (s *step) wroteFile(e task.WriteFile, o task.Outcome) {
	f := task.Fact{Act: task.ActWriteFile, Target: e.Path}
	if e.Append {
		f.Detail = "appended"
	}
	if s.acted(f, o) {
		s.changed(task.Source{Kind: task.FileSource, Name: e.Path}, false)
	}
}

func (s *step) froze(o task.Outcome) {
	if o.Failure != "" {
		s.acted(task.Fact{Act: task.ActAttach}, o)
		return
	}
	for i, e := range s.t.Todo {
		if send, ok := e.(task.Send); ok {
			send.Mail.Attach = slices.Clone(send.Mail.Attach)
			for j, a := range send.Mail.Attach {
				frozen := slices.IndexFunc(o.Frozen, func(f task.Attachment) bool { return f.Source == a.Source })
				send.Mail.Attach[j] = o.Frozen[frozen]
			}
			s.t.Todo[i] = send
		}
	}
}

func (s *step) sent(m task.Mail, o task.Outcome) {
	f := task.Fact{Act: mailAct(m), Mail: m.ID, Digest: m.Fingerprint()}
	if m.Form == task.Written {
		f.Count = 1
	}
	f.Also = slices.DeleteFunc(m.Recipients(), func(to string) bool { return o.Refused[to] != "" })
	f.Target, f.Detail = strings.Join(f.Also, ", "), m.Subject
	f.Receipt = s.Rules.ToOwners(m) && slices.Contains(f.Also, s.t.Request.From) && o.Failure == ""
	f.Closing = f.Receipt && m.Closes != ""
	if len(f.Also) > 0 && s.acted(f, o) && !m.Draft {
		s.then(task.FileCopy{ID: m.ID})
	}
	for _, to := range slices.Sorted(maps.Keys(o.Refused)) {
		s.acted(task.Fact{Act: f.Act, Target: to}, task.Outcome{Failure: o.Refused[to]})
	}
}

func (s *step) moved(e task.Move, o task.Outcome) {
	s.t.Moves = slices.DeleteFunc(s.t.Moves, func(m task.Move) bool { return m.Ref == e.Ref })
	f := task.Fact{Act: moveAct(e), Target: cmp.Or(o.Place.Folder, e.Folder), Also: []string{e.Folder}, Count: o.Count}
	if i, ok := s.t.MailIndex(e.Ref); ok {
		f.Detail = fmt.Sprintf("%q", s.t.Mails[i].Subject)
	} else {
		f.Detail = strings.TrimSpace(fmt.Sprintf("%d messages %s", o.Count, o.Output))
	}
	if o.Failure != "" {
		f.Target += " " + e.Ref
	}
	s.acted(f, o)
}
