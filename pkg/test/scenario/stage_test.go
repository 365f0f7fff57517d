package scenario

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

// recording is the responses that one model gave in one scenario.
type recording struct {
	WrittenBy string            `json:"written_by"`
	Responses []json.RawMessage `json:"responses"`
}

var monday = time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)

// stage is a world whose clock starts on Monday 1 March 2027 at 09:00 UTC.
type stage struct {
	*world.World
	answered int
	// consent is what the owner replies to a question, and questions counts those.
	consent   string
	questions int
}

// sharedCache saves each scenario the seconds that it takes to compile the PDF reader.
var sharedCache string

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "envoy-cache"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedCache)
	m.Run()
}

func begin(t *testing.T) *stage {
	t.Parallel()
	s := &stage{World: world.New(t), consent: "yes"}
	s.Advance(monday.Sub(s.Now()))
	s.Must(os.Mkdir(s.Path("state"), 0o700))
	s.Must(os.Symlink(sharedCache, s.Path("state/cache")))
	file := filepath.Join("../../../testdata/scenarios", strings.TrimPrefix(t.Name(), "Test")+".json")
	if url := os.Getenv("ENVOY_SCENARIO_URL"); url != "" {
		s.goLive(url, file)
		return s
	}
	var r recording
	data, err := os.ReadFile(file)
	s.Must(cmp.Or(err, json.Unmarshal(data, &r)))
	for _, response := range r.Responses {
		s.Model.Script(string(response))
	}
	return s
}

func (s *stage) goLive(url, file string) {
	s.Set("models.base_url", url)
	s.WriteFile("key", cmp.Or(os.Getenv("ENVOY_SCENARIO_KEY"), "none"))
	s.Settings["limits.daily_usd"] = "2.0"
	for _, tier := range []string{"nano", "mini", "full"} {
		if delete(s.Settings, "models."+tier+".id"); os.Getenv("ENVOY_SCENARIO_MODEL") != "" {
			s.Set("models."+tier+".id", os.Getenv("ENVOY_SCENARIO_MODEL"))
		}
	}
	s.T.Cleanup(func() {
		r := recording{WrittenBy: os.Getenv("ENVOY_SCENARIO_RECORD")}
		for _, call := range s.calls() {
			r.Responses = append(r.Responses, json.RawMessage(call.Response))
		}
		s.T.Logf("%d calls", len(r.Responses))
		for _, sent := range s.SentTo("") {
			s.T.Logf("to %s: %s\n%s", sent.Recipients, sent.Subject, sent.Text)
		}
		if r.WrittenBy != "" && !s.T.Failed() && !s.T.Skipped() {
			data, err := json.MarshalIndent(r, "", "  ")
			s.Must(cmp.Or(err, os.WriteFile(file, append(data, '\n'), 0o644)))
		}
	})
}

// calls returns every model call in order, those for a rule's judgement included, which belong to no task.
func (s *stage) calls() (all []ledger.Call) {
	db, err := sql.Open("sqlite", s.Config().StatePath(config.LedgerFile))
	s.Must(err)
	defer db.Close()
	var calls string
	s.Must(db.QueryRow("SELECT json_group_array(json(CAST(body AS TEXT)) ORDER BY id) FROM calls").Scan(&calls))
	s.Must(json.Unmarshal([]byte(calls), &all))
	return all
}

// settle runs Envoy until it has nothing more to do, agreeing to each of its
// questions, and returns the other mail that the owner got meanwhile.
func (s *stage) settle() (mails []world.Seen) {
	for busy := true; busy; {
		s.Run()
		busy = len(s.Continuations("INBOX")) > 0
		sent := s.SentTo(world.Owner)
		for _, m := range sent[s.answered:] {
			if task.SecretIn(m.Subject) == "" {
				mails = append(mails, m)
				continue
			}
			s.Reply(m, world.Mail{Body: s.consent})
			s.questions++
			busy = true
		}
		s.answered = len(sent)
	}
	return mails
}

// answer settles, and returns the one mail that the owner should get.
func (s *stage) answer() world.Seen {
	s.T.Helper()
	m := s.Only(s.settle())
	s.Lacks(m.Text, "This needs you")
	return m
}

// says fails the test unless text has one of each group's words, in any case.
func (s *stage) says(text string, groups ...string) {
	s.T.Helper()
	for _, group := range groups {
		if !slices.ContainsFunc(strings.Split(group, "|"),
			func(word string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			s.T.Errorf("none of %q is in:\n%s", group, text)
		}
	}
}

func (s *stage) attachment(m world.Seen, suffix string) []byte {
	s.T.Helper()
	for _, a := range m.Attachments {
		if strings.HasSuffix(a.Name, suffix) {
			return a.Data
		}
	}
	s.T.Fatalf("%q has no attachment that ends in %s", m.Subject, suffix)
	return nil
}
