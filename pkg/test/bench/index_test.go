package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"envoy/pkg/mail/index"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

// storeArchive spreads n read mails of about 2 KB over the folders.
func storeArchive(w *world.World, n int) {
	chance := rand.New(rand.NewPCG(3, 4))
	for _, folder := range []string{"INBOX", "Archive", "Sent"} {
		store(w, n/3, folder, func(i int) world.Mail {
			mail := offer(i)
			mail.Body = prose(chance, 400)
			return mail
		}, `\Seen`)
	}
}

func fillIndex(w *world.World) {
	_, err := run.FillIndex(w.T.Context(), w.Config(), w.Now, func(index.Progress) {})
	w.Must(err)
}

func BenchmarkIndex(b *testing.B) {
	for _, n := range []int{6000, 60_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			measure(b, func(w *world.World) func() {
				storeArchive(w, n)
				return func() {
					progress, err := w.Config().IndexProgress()
					w.Must(err)
					wantCount(w, "indexed mails", progress.Indexed, n)
				}
			}, "mail", "index")
		})
	}
}

// BenchmarkSearch is a whole run with one search of 6,000 mails, 40 ms from the server. Without is that run with none.
func BenchmarkSearch(b *testing.B) {
	for name, searches := range map[string]string{"Without": "", "With": `{"text": "boiler valve"}`} {
		b.Run(name, func(b *testing.B) {
			measure(b, func(w *world.World) func() {
				storeArchive(w, 6000)
				fillIndex(w)
				store(w, 1, "Archive", func(int) world.Mail {
					return world.Mail{From: "bo@example.net", Body: "The boiler's valve lasts until 2029."}
				})
				store(w, 1, "INBOX", request)
				w.IMAP.Delay(40 * time.Millisecond)
				w.Model.Handle(func(world.Call) world.Answer {
					if len(w.Model.Calls()) == 1 {
						return world.Answer{Content: `{"status": "gathering", "search_emails": [` + searches + `]}`}
					}
					return world.Answer{Content: world.Say("That is it.")}
				})
				return func() {
					if found := strings.Contains(string(w.Model.Calls()[1].Body),
						"until 2029"); found != (searches != "") {
						b.Errorf("the passage was shown: %v", found)
					}
				}
			}, "run")
		})
	}
}
