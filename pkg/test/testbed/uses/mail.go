package uses

import (
	"os"
	"strings"

	"envoy/pkg/test/testbed/world"
)

const findInvoice = `{"search_emails": [{"folder": "Archive", "subject": "Invoice"}], "status": "working"}`

func storeInvoice(w *world.World) {
	w.Deliver(world.Mail{From: world.Stranger, Subject: "Invoice 12", Folder: "Archive"})
}

func marking() Use {
	return Use{
		Action: "mark_emails", Args: `{"ref": "s1", "flagged": true}`, Before: []string{findInvoice},
		Arrange: func(w *world.World) func() bool {
			storeInvoice(w)
			return func() bool { return w.Only(w.Find("Archive", "Invoice")).Has(`\Flagged`) }
		},
	}
}

// undoing takes back what an earlier task of the thread did to a mail and a note.
func undoing() Use {
	return Use{
		Action: "undo",
		Arrange: func(w *world.World) func() bool {
			storeInvoice(w)
			w.Note("costs", "Costs", "Ten years of costs.")
			w.Model.Script(findInvoice,
				`{"calls": [{"action": "mark_emails", "args": "{\"ref\": \"s1\", \"read\": true}"}],
				"delete_emails": ["s1"], "delete_notes": ["costs"], "status": "complete"}`)
			w.Thread = w.Ask("Tidy up", "Throw it all out.").ID
			w.Run()
			w.Forget()
			return func() bool {
				back := w.Find("Archive", "Invoice")
				return len(back) == 1 && !back[0].Has(`\Seen`) && w.NoteText("costs") == "Ten years of costs."
			}
		},
	}
}

func reviewing() Use {
	return Use{
		Action: "activity", Args: `{"since": "2020-01-01"}`,
		Arrange: func(w *world.World) func() bool { return shown(w, "Spent: $") },
	}
}

func permits(w *world.World) bool {
	note, _ := os.ReadFile(w.Path("notes/envoy/permissions.json")) // with no note nothing is permitted
	return strings.Contains(strings.ToLower(string(note)), "example.com")
}

func allowing() Use {
	return Use{
		Action: "allow", Args: `{"hosts": ["example.com"]}`, NeedsYes: true,
		Arrange: func(w *world.World) func() bool { return func() bool { return permits(w) } },
	}
}

func revoking() Use {
	return Use{
		Action: "revoke", Args: `{"hosts": ["example.com"]}`,
		Arrange: func(w *world.World) func() bool {
			w.WriteFile("notes/envoy/permissions.json", `{"content": "Written by hand.", "hosts": ["Example.com"]}`)
			return func() bool { return !permits(w) }
		},
	}
}

func querying() Use {
	return Use{
		Action: "query", Args: `{"sql": "SELECT upper(subject) FROM mail"}`,
		Arrange: func(w *world.World) func() bool {
			storeInvoice(w)
			return shown(w, "INVOICE 12")
		},
	}
}
