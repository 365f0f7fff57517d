package mailbox_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

func (w *world) resolves(cases map[string]string) {
	w.t.Helper()
	for name, want := range cases {
		f, err := w.Resolve(w.t.Context(), name)
		if got := strings.TrimSuffix(f.Name+"="+f.Role, "="); err != nil || got != want {
			w.t.Errorf("%q resolves to %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestRolesResolveByAttributeBeforeName(t *testing.T) {
	t.Parallel()
	w := at(t, testbed.StartDovecotWith(t, capable, testbed.Layout{Folders: map[string]string{
		"Trash": "", "[Gmail]/Bin": `\Trash`, "[Gmail]/All Mail": `\All`, "Bills": ""}}))
	w.resolves(map[string]string{
		"trash": "[Gmail]/Bin=Trash", "Archive": "[Gmail]/All Mail=Archive", "[gmail]/bin": "[Gmail]/Bin=Trash",
		" bills/ ": "Bills", "sent": "Sent=Sent", "New/One": "New/One", "inbox": "INBOX", "": "INBOX",
	})
	folders, err := w.Folders(t.Context())
	ok(t, err)
	equal(t, len(folders), 5) // with INBOX, without [Gmail]
	equal(t, strings.Count(w.proxy.Commands(), " LIST "), 1)
}

func TestGermanFoldersUnderAnINBOXPrefix(t *testing.T) {
	t.Parallel()
	for _, capabilities := range []string{bare + " NAMESPACE", bare} {
		w := at(t, testbed.StartDovecotWith(t, capabilities, testbed.Layout{Prefix: "INBOX.", Separator: ".",
			Folders: map[string]string{"Gesendet": "", "Entwürfe": "", "Papierkorb": ""}}))
		w.resolves(map[string]string{
			"Sent": "Gesendet=Sent", "Drafts": "Entwürfe=Drafts", "ENTWU\u0308RFE": "Entwürfe=Drafts",
			"Trash":          "Papierkorb=Trash",
			"INBOX.Gesendet": "Gesendet=Sent", "inbox/Gesendet": "Gesendet=Sent", "Envoy.Waiting": "Envoy/Waiting",
		})
		stored, err := w.Append(t.Context(), delivery("Envoy/Waiting", 1))
		ok(t, err)
		equal(t, w.holds("INBOX.Envoy.Waiting"), "Mail 1")
		ok(t, second(w.Move(t.Context(), stored, "Drafts", false)))
		equal(t, w.holds("INBOX.Entwürfe"), "Mail 1")

		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"INBOX", "inbox", ".", "/", " ", "sent", "Gesendet", "Junk",
			"x"}))
		rapid.Check(t, func(r *rapid.T) {
			once, err := w.Resolve(t.Context(), strings.Join(pieces.Draw(r, "name"), ""))
			if twice, _ := w.Resolve(t.Context(), once.Name); err != nil || twice != once {
				r.Fatalf("%v resolves further to %v (%v)", once, twice, err)
			}
		})
	}
}

func TestARefusedFolderNameIsOnlyThatRequestsTrouble(t *testing.T) {
	t.Parallel()
	w := at(t, testbed.StartDovecot(t, capable))
	uids := w.fill(1)
	fails(t, second(w.Move(t.Context(), uids(1), "v1.2", false)), fault.Unclassed, "make the folder")
	is(t, second(w.Scan(t.Context(), "Nowhere", 0)), mailbox.ErrNoFolder)
	ok(t, second(w.Fetch(t.Context(), uids(1))))
}

func TestServerThatAlsoOffersRev2IsSpokenToInRev1(t *testing.T) {
	t.Parallel()
	w := at(t, testbed.StartDovecot(t, bare+" IMAP4rev2"))
	ok(t, second(w.Append(t.Context(), delivery("Entwürfe", 1))))
	equal(t, strings.Contains(w.proxy.Commands(), `APPEND "Entw&APw-rfe"`), true)
}
