package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"envoy/pkg/core/task"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

// crashPoint is the nth moment of an act: just before an effect or just after.
type crashPoint struct {
	act, nth int
	kind     string
	after    bool
}

func (p crashPoint) String() string {
	return fmt.Sprintf("%d.%d %s %s", p.act, p.nth, map[bool]string{false: "before", true: "after"}[p.after], p.kind)
}

// aftermath is all that a person could see of a story.
type aftermath struct {
	lines        []string
	calls, sends int
	points       []crashPoint
}

// play goes through the story, and calls disturb ahead of each act's runs.
func (s crashStory) play(w *world.World, disturb func(act int)) (a aftermath) {
	holds := func() bool { return true }
	if s.arrange != nil {
		holds = s.arrange(w)
	}
	w.Model.Handle(byTurn(s.turns))
	var mu sync.Mutex
	for i, act := range s.acts {
		act(w)
		disturb(i)
		nth := 0
		opts := run.Options{Folder: "INBOX", Observe: func(step run.Step) {
			mu.Lock()
			defer mu.Unlock()
			if step.Moment != run.Recorded {
				nth++
				a.points = append(a.points,
					crashPoint{i, nth, task.KindOf(step.Task.Todo[0]).Name, step.Moment == run.Performed})
			}
		}}
		for runs, busy := 0, true; busy; runs++ {
			summary, err := w.Try(opts)
			if busy = summary.Tasks != nil; err != nil || runs == 5 {
				w.T.Fatalf("run %d of act %d: %+v, %v", runs, i, summary.Tasks, err)
			}
		}
	}
	if !holds() {
		w.T.Errorf("the story %s did not have its effect", s.name)
	}
	a.lines, a.calls, a.sends = slices.Concat(mailLeft(w), filesLeft(w)), len(w.Model.Calls()), len(w.SentTo(""))
	for i, line := range a.lines {
		a.lines[i] = accidental.ReplaceAllString(line, "#")
	}
	slices.Sort(a.lines)
	return a
}

// accidental matches what differs between two plays: ids, secrets and times.
var accidental = regexp.MustCompile(`EnvoyAsk-\w+|\b[0-9a-f]{6,}\b|\d\d:\d\d|[\d.]+ ?m?s\b`)

// mailLeft lists the folders, and sent mail once for each Message-ID.
func mailLeft(w *world.World) (lines []string) {
	for _, folder := range []string{"INBOX", "Sent", "Drafts", "Trash", "Archive", "Filed", "Envoy/Waiting"} {
		for _, m := range w.List(folder) {
			lines = append(lines, fmt.Sprintf("%s: %s %v", folder, m.Subject, m.Flags))
		}
	}
	first := map[string][]byte{}
	for _, m := range w.SentTo("") {
		if first[m.ID] == nil {
			first[m.ID], lines = m.Raw, append(lines,
				fmt.Sprintf("sent to %v with %d files: %s %q", m.Recipients, len(m.Attachments), m.Subject, m.Text))
		} else if !bytes.Equal(first[m.ID], m.Raw) {
			w.T.Errorf("the mail %q was sent again with other bytes", m.Subject)
		}
	}
	return lines
}

func filesLeft(w *world.World) (lines []string) {
	for _, dir := range []string{"notes", "state/workspaces"} {
		_ = filepath.WalkDir(w.Path(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() && strings.Contains(entry.Name(), ".") {
				return fs.SkipDir // not there, or the history of notes or of git
			}
			if data, err := os.ReadFile(path); err == nil {
				lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s: %q", path, data), w.Dir, ""))
			}
			return nil
		})
	}
	return lines
}

func (s crashStory) undisturbed(t *testing.T) aftermath {
	w := world.New(t)
	a := s.play(w, func(int) {})
	w.Contains(strings.Join(a.lines, "\n"), s.shows...)
	return a
}

// disturbEverywhere plays the story once for each point. Only a call or a send
// whose outcome could not be recorded may be made a second time.
func (s crashStory) disturbEverywhere(t *testing.T, want aftermath, fullDisk bool) {
	for _, p := range want.points {
		t.Run(s.name+"/"+p.String(), func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			got := s.play(w, func(act int) {
				if act == p.act {
					mishap{Point: p.nth, FullDisk: fullDisk}.befall(w)
				}
			})
			if !slices.Equal(got.lines, want.lines) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got.lines, "\n"), strings.Join(want.lines, "\n"))
			}
			if extra := got.calls - want.calls; extra != 0 &&
				(extra != 1 || !p.after || p.kind != "Think" && p.kind != "Review") {
				t.Errorf("%d model calls, want %d", got.calls, want.calls)
			}
			if extra := got.sends - want.sends; extra != 0 && (extra != 1 || !p.after || p.kind != "Send") {
				t.Errorf("%d mails sent, want %d", got.sends, want.sends)
			}
		})
	}
}

func TestDeathBeforeOrAfterAnyEffectLosesAndRedoesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a process for every effect")
	}
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Parallel()
	used := map[string]bool{}
	for _, s := range crashStories {
		want := s.undisturbed(t)
		for _, p := range want.points {
			used[p.kind] = true
		}
		s.disturbEverywhere(t, want, false)
	}
	for _, kind := range task.Kinds() {
		if !used[kind.Name] && kind.Traits&task.Pure == 0 {
			t.Errorf("no story uses the effect %s", kind.Name)
		}
	}
}

func TestDiskThatFillsAtAnyPointIsAnOutage(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a process for every effect")
	}
	t.Parallel()
	paperworkStory.disturbEverywhere(t, paperworkStory.undisturbed(t), true)
}
