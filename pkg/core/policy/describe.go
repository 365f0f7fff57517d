package policy

import (
	"fmt"
	"strings"

	"envoy/pkg/core/task"
)

// Describe returns the description of an effect that a response asked for. A
// call brings its own. Any other effect has the zero Need, which is refused.
func (a Actor) Describe(e task.Effect) task.Need {
	switch e := e.(type) {
	case task.Call:
		return e.Need
	case task.Read:
		return a.describeRead(e.Sources)
	case task.WriteNote:
		return describeNote(e)
	case task.WriteFile:
		return task.Need{
			Class: task.Undoable, Scope: task.InFiles, Act: task.ActWriteFile, Target: e.Path,
			Do: "Write the file " + e.Path, Detail: e.Content,
		}
	case task.Send:
		return a.describeMail(e.Mail)
	case task.Move:
		n := task.Need{
			Class: task.Undoable, Scope: task.InMail, Act: task.ActMove, Target: e.Folder, Ref: e.Ref, Count: e.Count,
			Do: "Move to " + e.Folder + ": " + a.Task.InWords(e.Ref),
		}
		if all, _ := a.Task.Select(e.Ref); all.Count > e.Count {
			n.Do += fmt.Sprintf(", but for the %d in Sent and Drafts", all.Count-e.Count)
		}
		if e.Delete {
			n.Act = task.ActDeleteMail
		}
		return n
	case task.Schedule:
		return task.Need{
			Class: task.Unasked, Scope: task.InTasks, Act: task.ActSchedule, Target: e.InWords(),
			Do: "Do this " + e.InWords() + ", until you cancel it", Detail: e.Request,
		}
	case task.Cancel:
		subject := "“" + e.Task.Subject + "”"
		return task.Need{
			Class: task.Narrows, Scope: task.InTasks, Act: task.ActCancel, Target: subject,
			Do: "Cancel the task " + subject,
		}
	}
	return task.Need{}
}

// IsAction reports whether an effect is one that a question shows and that an owner can stop.
// Mail to owners is not, and nor is a read that needs no yes.
func (a Actor) IsAction(e task.Effect) bool {
	class := a.Describe(e).Class
	return class != "" && class != task.Answers && !task.IsFreeRead(e)
}

// describeRead describes one source, or several pages from the web.
func (a Actor) describeRead(sources []task.Source) task.Need {
	n, source := task.Need{Class: task.Reads, Act: task.ActRead}, sources[0]
	switch source.Kind {
	case task.NoteSource:
		n.Scope, n.Target = task.InNotes, source.Name
	case task.NoteSearch:
		n.Scope = task.InNotes
	case task.FileSource:
		n.Scope, n.Target = task.InFiles, source.Name
	case task.URLSource:
		n.Scope, n.Target, n.Do = task.InWeb, source.Name, "Fetch from the web"
		for _, page := range sources {
			if !strings.Contains("\n"+n.Detail, "\n"+page.Name+"\n") {
				n.Detail += page.Name + "\n"
			}
		}
		if !a.Task.HoldsPage(source.Name) {
			n.Count = 1
		}
	default:
		n.Scope, n.Ref = task.InMail, source.Name
	}
	return n
}

func describeNote(e task.WriteNote) task.Need {
	n := task.Need{Class: task.Undoable, Scope: task.InNotes, Act: task.ActWriteNote, Target: e.Key, Count: 1}
	n.Do, n.Detail = "Write the note "+e.Key, strings.TrimSpace(e.Title+"\n\n"+e.Markdown)
	if e.Delete {
		n.Act, n.Do = task.ActDeleteNote, "Delete the note "+e.Key
	} else if e.Append {
		n.Do = "Add to the note " + e.Key
	}
	if under(PublicNotes, e.Key) {
		n.Do += ", which anyone who writes to Envoy can read"
	}
	return n
}

func (a Actor) describeMail(m task.Mail) task.Need {
	to := strings.Join(m.Recipients(), ", ")
	n := task.Need{
		Class: task.Outward, Scope: task.InMail, Act: task.ActSend, Target: to, To: m.Recipients(),
		Attaches: len(m.Attach) > 0, AlwaysAsks: m.AsOwner, Do: "Send this mail to " + to,
	}
	switch {
	case m.Form == task.Question:
		n.Class, n.Act = task.Answers, task.ActAsk
	case m.Form == task.Report:
		n.Class, n.Act = task.Answers, task.ActReport
	case m.Draft:
		n.Class, n.Act, n.Count, n.Do = task.Undoable, task.ActDraft, 1, "Save this draft to "+to
	case m.AsOwner:
		n.Do += ", as you"
	case a.ToOwners(m):
		n.Class = task.Answers
	}
	from := a.From(a.Task, m)
	lines := []string{"From: " + from.String(), "To: " + strings.Join(m.To, ", ")}
	if len(m.Cc) > 0 {
		lines = append(lines, "Cc: "+strings.Join(m.Cc, ", "))
	}
	lines = append(lines, "Subject: "+a.Task.SubjectOf(m))
	if _, ok := a.Task.ParentOf(m); ok {
		lines = append(lines, "In reply to: "+a.Task.InWords(fmt.Sprint("m", m.Parent+1)))
	}
	for _, file := range m.Attach {
		if file.Source.Kind == task.MailSource {
			lines = append(lines, "Forwards, with its attachments: "+a.Task.InWords(file.Source.Name))
		} else {
			lines = append(lines, fmt.Sprintf("Attached: %s (%s)", file.Filename, task.Size(file.Size)))
		}
	}
	n.Detail = strings.Join(lines, "\n") + "\n\n" + m.Body
	return n
}
