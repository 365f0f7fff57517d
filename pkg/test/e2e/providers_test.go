package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"envoy/pkg/app/config"
	"envoy/pkg/app/doctor"
	"envoy/pkg/perform"
	"envoy/pkg/service/llm"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

// approveAMail plays a request whose mail to an outsider waits in folder for a yes.
func approveAMail(w *world.World, to, folder string) {
	w.T.Helper()
	header := map[string]string{"To": to}
	w.Deliver(world.Mail{Subject: "Greeting", Body: "Greet bo@example.net.", Header: header})
	w.Model.Script(`{"send_emails": [{"to": ["bo@example.net"], "body": "Hello."}], "status": "complete"}`)
	w.Run()
	w.Only(w.Continuations(folder))
	w.Reply(w.Only(w.SentTo(world.Owner)), world.Mail{Body: "yes", Header: header})
	w.Run()
	w.Only(w.SentTo("bo@example.net"))
	if left := w.Continuations(folder); len(left) != 0 {
		w.T.Errorf("%d continuations are left in %s", len(left), folder)
	}
}

func TestApprovalGoesThroughPostfix(t *testing.T) {
	t.Parallel()
	approveAMail(world.ThroughPostfix(t), world.Envoy, "Envoy/Waiting")
}

func TestTaskWaitsAtProtonUnderFolders(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Set("provider", "proton")
	w.Set("trust.tag", "k3vq9x2m7hd4") // Bridge drops Reply-To, so the yes comes to the plain address all the same
	w.IMAP.Intercept(func(line string) (a testbed.Action) {
		if strings.Contains(line, " CREATE ") && !strings.Contains(line, `"Folders/`) {
			a.Reply = "TAG NO invalid mailbox name: operation not allowed"
		}
		return a
	})
	approveAMail(w, world.Envoy, "Folders/Envoy/Waiting")
}

func TestTaskWaitsAtFastmailWithNoFolderNamedEnvoy(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Set("provider", "fastmail")
	w.Set("address", "ada+envoy@example.org")
	approveAMail(w, "ada+envoy@example.org", "Envoy tasks/Waiting")
	w.Lacks(w.IMAP.Commands(), `CREATE "Envoy/`, `CREATE "Envoy"`)
}

func TestOwnMailboxAtMicrosoftSendsFromThePlainAddress(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Set("provider", "microsoft")
	w.Set("address", "ada+envoy@example.org")
	denied := testbed.Action{Reply: "554 5.2.0 STOREDRV.Submission.Exception:SendAsDeniedException"}
	w.SMTP.Always("MAIL FROM:<ada+", denied)
	approveAMail(w, "ada+envoy@example.org", "Envoy/Waiting")
	for _, sent := range w.SentTo("") {
		if sent.From.Addr != world.Owner || len(sent.ReplyTo) != 1 || sent.ReplyTo[0].Addr != "ada+envoy@example.org" {
			t.Errorf("a mail is from %v, with replies to %v", sent.From, sent.ReplyTo)
		}
		w.Must(w.Server.Deliver("INBOX", sent.Raw, w.Now()))
	}
	w.Run() // Envoy's own mail has the owner's From there, and the script has no turn for it
}

func TestLlamaServerTakesTheRealPromptWithEverySchema(t *testing.T) {
	s := newScene(t)
	model := llm.Model{ID: "any", BaseURL: testbed.StartLlama(t, 32_768)}
	s.Ask("Peru", "What is its capital?")
	s.play(world.Say("Lima."))
	sent := s.Model.Calls()[0].Messages
	request := llm.Request{
		Model: model, MaxOutput: 2000, Messages: []llm.Message{{System: true, Text: sent[0]}, {Text: sent[1]}},
	}
	schemas := map[string]*llm.Schema{"reviewer": perform.ReviewSchema()}
	for _, variant := range []string{"guest", "base", "slow", "plain", "plan", "build", "review", "claims"} {
		schemas[variant] = perform.Schema(variant)
	}
	for name, schema := range schemas {
		request.Schema = schema
		reply, err := llm.New().Complete(t.Context(), request)
		if err == nil {
			_, err = llm.Decode[json.RawMessage](schema, reply.Content)
		}
		if err != nil || reply.Usage.Input < len(sent[0])+len(sent[1]) { // a byte is a token
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}

	s.Set("models.base_url", model.BaseURL)
	s.Settings["limits.output_tokens"] = "2000"
	for check := range doctor.Examine(t.Context(), func() (*config.Config, error) { return s.Config(), nil },
		doctor.Options{Folder: "INBOX", Now: s.Now()}) {
		if check.Name == "model" && check.Status == doctor.Fail {
			t.Errorf("doctor says %+v", check)
		}
	}
}
