package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"envoy/pkg/store/workspace"
	"envoy/pkg/test/testbed/world"
)

func (s scene) needSandbox() {
	if err := (workspace.Sandbox{}).Check(s.T.Context()); err != nil && os.Getenv("ENVOY_TEST_SANDBOX") != "required" {
		s.T.Skip(err)
	}
}

// handInFile is a response that writes a file and hands it in.
func handInFile(path, content string) string {
	return handIn(`"write_files": [{"path": "`+path+`", "content": "`+content+`"}],`, `"artifacts": ["`+path+`"],`)
}

func TestWritePipelineGoesThroughReviewAndSignOff(t *testing.T) {
	s := newScene(t)
	approve := handIn("", `"approved": true, "artifacts": ["file:./draft.md"],`)
	s.Ask("[write] A toast", "Write a toast for Grace.")
	s.play(handIn("", ""), handInFile("draft.md", "To Gracie!"),
		handIn("", `"findings": [{"text": "Her name is Grace.", "blocking": true}],`),
		handInFile("draft.md", "To Grace!"), approve)
	s.Contains(s.prompt(2), "To Gracie!")
	s.Contains(s.prompt(3), "Her name is Grace.")
	s.Contains(s.question().Text, "Is this text ready", "To Grace!")
	s.decide("Make it longer.")
	s.play(handInFile("draft.md", "To Grace, for ever!"), approve)
	s.Contains(s.question().Text, "To Grace, for ever!")
	s.decide("Yes\nSign it Ada.")
	s.play(handIn(`"send_emails": [{"body": "Here it is.", "attach": ["file:draft.md"]}],`, ""))
	s.Contains(s.prompt(-1), "Sign it Ada.")
	answer := s.sent("", 3)[2]
	s.Contains(answer.Text, "Here it is.", "| write-signoff | success (visit 2) |", "| write-deliver | success |")
	s.Contains(string(answer.Attachments[0].Data), "To Grace, for ever!")
}

func TestExplorePipelineSettlesAClaimOnlyOnWhatWasRead(t *testing.T) {
	s := newScene(t)
	s.Note("roof", "Roof", "It faces south.")
	s.Ask("[explore] Solar panels", "Would they pay?")
	claims := handIn("", `"claims": [{"claim": "The roof suits.", "status": "supported", `+
		`"citations": ["note:roof"]}, {"claim": "Prices fall.", "status": "open"}],`)
	s.play(claims, `{"read_notes": ["roof"], "status": "explore-claims"}`, claims,
		handIn(`"send_emails": [{"body": "Probably."}],`, ""))
	s.Contains(s.prompt(1), `you have not read "note:roof"`)
	s.Contains(s.prompt(3), "The roof suits.")
	s.Contains(s.sent("", 1)[0].Text, "Probably.", "| explore-claims | success |")
}

func TestPatchExampleAnswersWithAPatchAndLeavesTheRepositoryAlone(t *testing.T) {
	s := newScene(t)
	s.needSandbox()
	git := func(input []byte, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git",
			append([]string{"-c", "user.name=Ada", "-c", "user.email=" + world.Owner}, args...)...)
		cmd.Dir, cmd.Stdin, cmd.Env = s.Path("project"), bytes.NewReader(input),
			[]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	s.WriteFile("project/greeting.txt", "Hallo\n")
	git(nil, "init")
	git(nil, "add", ".")
	git(nil, "commit", "-m", "Start")
	state := func() string {
		return git(nil, "log", "--all") + git(nil, "status", "--short") + git(nil, "count-objects")
	}
	before := state()
	s.Must(os.CopyFS(s.Path("notes"), os.DirFS("../../../docs/examples/patch")))
	pipeline, err := os.ReadFile(s.Path("notes/envoy/pipelines/patch.json"))
	s.Must(err)
	s.WriteFile("notes/envoy/pipelines/patch.json",
		strings.Replace(string(pipeline), "/home/ada/src/project", s.Path("project"), 1))
	s.Settings["commands.test"] = `["sh", "-c", "grep -q Hello greeting.txt || { echo still misspelt; exit 1; }"]`

	edit := func(text string) string {
		return handIn(`"working_note": "A hunch.", "write_files": [{"path": "greeting.txt", "content": "`+text+`\n"}],`,
			`"artifacts": ["greeting.txt"], "commit_message": "Spell the greeting",`)
	}
	s.Ask("[patch] Typo", "The greeting is wrong.")
	s.play(edit("Hullo"), edit("Hello"), handIn("", `"approved": true,`),
		handIn(`"send_emails": [{"body": "Fixed.", "attach": ["file:changes.patch"]}],`, ""))
	s.Contains(s.prompt(1), "still misspelt")
	s.Contains(s.prompt(2), "-Hallo", "+Hello")
	s.Lacks(s.prompt(2), "A hunch.")
	if after := state(); after != before {
		t.Errorf("the repository changed from\n%s\nto\n%s", before, after)
	}
	git(s.sent("", 1)[0].Attachments[0].Data, "am")
	s.Contains(git(nil, "show"), "Spell the greeting", "+Hello")
}

func TestOptionalPhaseMayFailAndAnotherMayNot(t *testing.T) {
	s := newScene(t)
	s.needSandbox()
	s.Phase("style", `"kind": "code"`, `"optional": true`, `"command": {"argv": ["false"]}`)
	s.Phase("build", `"kind": "code"`, `"command": {"argv": ["sh", "-c", "echo no compiler; exit 3"]}`)
	s.Phase("rest", `"kind": "code"`, `"command": {"builtin": "noop"}`)
	s.Pipeline("lenient", "style", "rest")
	s.Pipeline("strict", "build", "rest")
	s.Ask("[lenient] Go", "")
	s.play()
	s.Contains(s.latest().Text, "what it did", "| style | fail", "| rest | success |")
	s.Ask("[strict] Go", "")
	s.play()
	s.Contains(s.latest().Text, "This needs you", "no compiler", "| build | fail", "| rest | skipped |")
	if s.Only(s.Find("INBOX", "lenient")).Has(`\Flagged`) || !s.Only(s.Find("INBOX", "strict")).Has(`\Flagged`) {
		t.Error("only the request that escalated should be flagged")
	}
}

func TestPhaseIsShownOnlyItsInputs(t *testing.T) {
	s := newScene(t)
	s.Phase("first")
	s.Phase("second")
	s.Phase("blind", `"inputs": ["envelope:second"]`)
	s.Pipeline("relay", "first", "second", "blind")
	s.Ask("[relay] Go", "The password is swordfish.")
	s.play(handInFile("a.txt", "File text."), handIn("", ""), handIn("", ""))
	s.Contains(s.prompt(1), "swordfish", "File text.", "result of phase first")
	s.Contains(s.prompt(2), "result of phase second")
	s.Lacks(s.prompt(2), "swordfish", "File text.", "result of phase first")
}

func TestEscalationInAPipelineShowsLaterPhasesAsSkipped(t *testing.T) {
	s := newScene(t)
	s.Phase("first")
	s.Phase("second")
	s.Pipeline("pair", "first", "second")
	s.Ask("[pair] Go", "")
	s.play(`{"send_emails": [{"body": "I lack the figures."}], "status": "escalate"}`)
	s.Contains(s.sent("", 1)[0].Text, "I lack the figures.", "| first | fail", "| second | skipped |")
}

func TestAddressThatACommandPrintedIsNotInvented(t *testing.T) {
	s := newScene(t)
	s.Phase("who", `"kind": "code"`, `"command": {"argv": ["echo", "bob@example.net"], "sandbox": false}`)
	s.Phase("tell")
	s.Pipeline("greet", "who", "tell")
	s.Ask("[greet] Hello", "Greet whoever it is.")
	s.play(handIn(`"send_emails": [{"to": ["bob@example.net"], "body": "Hello."}],`, ""))
	s.Contains(s.question().Text, bobAddress)
}

func TestEveryReplyToASignOffIsPassedOn(t *testing.T) {
	s := newScene(t)
	s.Phase("agree", `"kind": "engineer"`, `"question": "Shall I?"`)
	s.Phase("tell")
	s.Pipeline("greet", "agree", "tell")
	s.Ask("[greet] Hello", "Greet me.")
	s.play()
	s.decide("Keep it short.")
	s.decide("yes\nIn French.")
	s.play(handIn("", ""))
	s.Contains(s.prompt(-1), "Keep it short.", "In French.")
}
