package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed/world"
)

func TestMailOver64MBIsRefusedByNameWithoutADownload(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	line := []byte(strings.Repeat("x", 1022) + "\r\n")
	w.Must(w.Server.Deliver("INBOX", append(w.Compose(world.Mail{Subject: "Huge"}), bytes.Repeat(line, 65<<10)...),
		w.Now()))
	w.Run()
	w.Box.Remove("Sent", w.Only(w.List("Sent")).UID) // or the next run would download that for the index
	w.Run()
	w.Contains(w.Only(w.SentTo(world.Owner)).Text, "64 MB")
	w.Contains(w.IMAP.Commands(), `\Flagged`)
	w.Lacks(w.IMAP.Commands(), "PEEK[]")
}

func TestUnreadableMailEscalatesWithItsCause(t *testing.T) {
	t.Parallel()
	for cause, deliver := range map[string]func(*world.World){
		"1,000": func(w *world.World) {
			files := make([]message.File, 1001)
			for i := range files {
				files[i] = message.File{Name: fmt.Sprint(i, ".txt"), Data: []byte("x")}
			}
			w.Deliver(world.Mail{Subject: "Hard", Files: files})
		},
		"50": func(w *world.World) {
			var body strings.Builder
			for i := range 51 {
				fmt.Fprintf(&body, "--b%d-\nContent-Type: multipart/mixed; boundary=b%d-\n\n", i, i+1)
			}
			w.Deliver(world.Mail{Subject: "Hard", Body: body.String(),
				Header: map[string]string{"Content-Type": "multipart/mixed; boundary=b0-"}})
		},
		"3 runs died": func(w *world.World) {
			w.WriteFile("state/parsing-"+message.Identity(w.Ask("Hard", "").Raw),
				"|||")
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			deliver(w)
			w.Ask("Easy", "")
			w.Model.Script(world.Say("Done."))
			w.Run()
			w.Contains(w.Only(w.Find("Sent", "Hard")).Text, cause)
			wantRequestFlags(w, "Hard", `\Answered \Flagged \Seen`)
		})
	}
}
