package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

func request(i int) world.Mail {
	return world.Mail{Subject: fmt.Sprint("Sum ", i), Body: fmt.Sprintf("What is %d squared?", i)}
}

func offer(i int) world.Mail {
	return world.Mail{From: fmt.Sprintf("shop%d@example.net", i%90), Subject: fmt.Sprint("Offer ", i), Unproven: true}
}

func prose(chance *rand.Rand, words int) string {
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "w%x ", int(chance.ExpFloat64()*900))
	}
	return text.String()
}

func writeNotes(w *world.World, n int) {
	chance := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		w.WriteFile(fmt.Sprintf("notes/shelf%d/note%d.json", i%40, i),
			fmt.Sprintf(`{"content": %q}`, prose(chance, 400)))
	}
}

func BenchmarkDrain(b *testing.B) {
	for _, c := range []struct {
		name            string
		mails, parallel int
		model, network  time.Duration
	}{
		{"48", 48, 16, 500 * time.Millisecond, 0},
		{"48AtOnce", 48, 48, 500 * time.Millisecond, 0},
		{"48Far", 48, 16, 500 * time.Millisecond, 40 * time.Millisecond},
		{"480", 480, 16, 0, 0},
		{"4800", 4800, 16, 0, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			measure(b, func(w *world.World) func() {
				w.Settings["limits.parallel"], w.Settings["limits.run_iterations"] = fmt.Sprint(c.parallel), "5000"
				w.IMAP.Delay(c.network)
				w.SMTP.Delay(c.network)
				store(w, c.mails, "INBOX", request)
				answerAfter(w, c.model, world.Say("That is it."))
				return func() {
					wantCount(w, "answers", len(w.Server.Sent()), c.mails)
					b.ReportMetric(float64(len(w.Model.Calls()[0].Body)), "bytes/request")
				}
			}, "run")
		})
	}
}

func BenchmarkIdle(b *testing.B) {
	idle := func(b *testing.B, fill func(*world.World)) {
		measure(b, func(w *world.World) func() {
			fill(w)
			w.Run()
			w.Run()
			before := len(w.Model.Calls())
			return func() { wantCount(w, "calls", len(w.Model.Calls()), before) }
		}, "run")
	}
	b.Run("20000Mails", func(b *testing.B) {
		idle(b, func(w *world.World) {
			store(w, 20_000, "INBOX", offer, `\Seen`)
			writeNotes(w, 5000)
		})
	})
	b.Run("NoRules", func(b *testing.B) { idle(b, func(*world.World) {}) })
	b.Run("100Rules", func(b *testing.B) { idle(b, func(w *world.World) { writeRules(w, "subject") }) })
	b.Run("10000Guests1000Parked", func(b *testing.B) {
		idle(b, func(w *world.World) {
			w.Settings["limits.run_iterations"] = "20000"
			store(w, 10_000, "INBOX", offer)
			store(w, 1000, "INBOX", request)
			w.Model.Handle(func(c world.Call) world.Answer {
				if c.Phase == "guest" {
					return world.Answer{Content: `{"status": "complete"}`}
				}
				return world.Answer{Content: `{"wait": {}, "status": "waiting"}`}
			})
		})
	})
}

func writeRules(w *world.World, condition string) {
	for i := range 100 {
		when := fmt.Sprintf(`{"from": "shop%d@*", %q: "offer"}`, i, condition)
		w.Rule(fmt.Sprint("shop", i), when, fmt.Sprintf(`{"move": "Shops%d", "read": true}`, i%10))
	}
}

func BenchmarkRules100Mails10000(b *testing.B) {
	for _, condition := range []string{"subject", "text"} {
		b.Run(condition, func(b *testing.B) {
			measure(b, func(w *world.World) func() {
				writeRules(w, condition)
				w.Run()
				store(w, 10_000, "INBOX", offer)
				return func() {
					wantCount(w, "mails left", len(w.Box.List("INBOX")), 0)
					wantCount(w, "calls", len(w.Model.Calls()), 0)
				}
			}, "run")
		})
	}
}

func BenchmarkResearch(b *testing.B) {
	measure(b, func(w *world.World) func() {
		writeNotes(w, 5000)
		w.Ask("Index", "Build the index of w12.")
		w.Model.Script(world.Say("Built."))
		w.Run()
		w.Ask("Report", "Write up w1a, w2b and w3c.")
		part := `{"write_notes": [{"key": "draft", "markdown": "More.", "append": true}], "status": "working"}`
		w.Model.Script(`{"search_notes": ["w1a"], "status": "gathering"}`,
			`{"read_notes": ["shelf1/note1", "shelf2/note2", "shelf3/note3"], "status": "working"}`, part, part,
			world.Say("Done."))
		return func() { wantCount(w, "answers", len(w.Server.Sent()), 2) }
	}, "run")
}

func BenchmarkSixteenLargeAttachments(b *testing.B) {
	b.Run("Answered", func(b *testing.B) { sixteenFilms(b, world.Say("Got it.")) })
	b.Run("SentBack", func(b *testing.B) {
		sixteenFilms(b, `{"send_emails": [{"body": "Here.", "attach": ["m1.1"]}], "status": "complete"}`)
	})
}

func sixteenFilms(b *testing.B, response string) {
	measure(b, func(w *world.World) func() {
		// The proxies, which read line by line, would be the bottleneck.
		w.Set("imap.url", "imap://"+w.Server.IMAPAddr)
		w.Set("smtp.url", "smtp://"+w.Server.SMTPAddr)
		film := []message.File{{Name: "film.mp4", Type: "video/mp4", Data: make([]byte, 20<<20)}}
		store(w, 16, "INBOX",
			func(i int) world.Mail { return world.Mail{Subject: fmt.Sprint("Film ", i), Files: film} })
		answerAfter(w, 500*time.Millisecond, response)
		return func() { wantCount(w, "answers", len(w.Server.Sent()), 16) }
	}, "run")
}

func BenchmarkSearchMatching50000(b *testing.B) {
	measure(b, func(w *world.World) func() {
		store(w, 50_000, "Archive", offer)
		fillIndex(w)
		w.Ask("Offers", "How many are there?")
		w.Model.Script(`{"search_emails": [{"folder": "Archive"}], "status": "composing"}`, world.Say("Many."))
		return func() { w.Contains(w.Model.Calls()[1].Prompt, "50000 mails") }
	}, "run")
}

func BenchmarkMove3000(b *testing.B) {
	measure(b, func(w *world.World) func() {
		store(w, 3000, "Archive", offer)
		w.Ask("Offers", "Bin them all.")
		w.Model.Script(`{"search_emails": [{"folder": "Archive"}], "status": "composing"}`,
			`{"delete_emails": ["s1"], "status": "complete"}`)
		w.Run()
		w.Reply(w.Only(w.SentTo(world.Owner)), world.Mail{Body: "yes"})
		return func() { wantCount(w, "mails in Trash", len(w.Box.List("Trash")), 3000) }
	}, "run")
}

func BenchmarkThreadOf200(b *testing.B) {
	measure(b, func(w *world.World) func() {
		answerAfter(w, 0, world.Say("Noted, and here is a line about it."))
		w.Advance(-12 * 24 * time.Hour)
		last := w.Ask("Diary", "Entry 0.")
		for i := 1; i < 200; i++ {
			w.Run()
			w.Advance(80 * time.Minute)
			answers := w.Server.Sent()
			header := message.ParseHeader(answers[len(answers)-1].Raw)
			last = w.Reply(world.Seen{Message: &message.Message{Header: header, Text: last.Text}},
				world.Mail{Body: fmt.Sprintf("Entry %d.", i)})
		}
		return func() {
			wantCount(w, "answers", len(w.Server.Sent()), 200)
			b.ReportMetric(float64(len(w.Model.Calls()[199].Body)), "bytes/request")
		}
	}, "run")
}

func BenchmarkCommandsOver100000Tasks(b *testing.B) {
	w := world.New(b)
	w.Ask("Model", "Be the model for all the others.")
	w.Model.Script(world.Say("Done."))
	id := w.Run().Tasks[0].ID
	l, err := ledger.Open(w.Config().StatePath(config.LedgerFile))
	w.Must(err)
	t, err := l.Task(id)
	w.Must(err)
	for i := range 100_000 {
		t.ID = task.ID(task.Digest(fmt.Sprint(i)))
		t.Thread = string(t.ID)
		w.Must(l.Stage(ledger.Batch{At: w.Now(), Tasks: []task.Task{t}}))
	}
	w.Must(l.Close())
	for _, command := range []string{"tasks list", "tasks list --limit 0", "status", "run", "phases lint", "--help"} {
		b.Run(strings.ReplaceAll(command, " ", "_"), func(b *testing.B) {
			b.StopTimer()
			for range b.N {
				timed(b, w, strings.Fields(command)...)
			}
		})
	}
}
