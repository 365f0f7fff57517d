package mailbox_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

func TestAStaleSetTouchesNothing(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		w.person.Recreate("Work")
		w.person.Deliver("Work", mail(1), time.Time{})
		stale := w.in("Work")(1)
		w.in("INBOX")
		w.person.Recreate("Work")
		w.person.Deliver("Work", mail(2), time.Time{})
		for _, s := range []mailbox.Set{stale, {Folder: "Nowhere", Validity: 1, UIDs: stale.UIDs}} {
			is(t, second(w.Fetch(t.Context(), s)), mailbox.ErrGone)
			is(t, second(w.Heads(t.Context(), s)), mailbox.ErrGone)
			is(t, second(w.Move(t.Context(), s, "Elsewhere", false)), mailbox.ErrGone)
			is(t, w.Flag(t.Context(), s, mailbox.Seen), mailbox.ErrGone)
			ok(t, w.Remove(t.Context(), s))
		}
		equal(t, w.holds("Work"), "Mail 2")
		equal(t, strings.Contains(w.proxy.Commands(), "CREATE"), false)
	})
}

func TestFlagAndRemoveIgnoreMailThatIsGone(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		uids := w.fill(4)
		w.person.Remove("INBOX", 1)
		w.person.SetFlag("INBOX", 4, `\Deleted`, true)
		ok(t, w.Flag(t.Context(), uids(1, 2), mailbox.Seen, mailbox.Flagged))
		ok(t, w.Flag(t.Context(), uids(), mailbox.Seen))
		ok(t, w.Remove(t.Context(), uids(1, 3)))
		equal(t, w.holds("INBOX"), `Mail 2 \Flagged \Seen, Mail 4 \Deleted`)
	})
}

func TestWithoutUIDPLUSNothingIsExpunged(t *testing.T) {
	t.Parallel()
	onBoth(t, bare, func(t *testing.T, w *world) {
		uids := w.fill(3)
		w.person.SetFlag("INBOX", 1, `\Deleted`, true)
		ok(t, w.Remove(t.Context(), uids(2)))
		ok(t, second(w.Move(t.Context(), uids(3), "Archive", false)))
		equal(t, w.holds("INBOX"), `Mail 1 \Deleted, Mail 2 \Deleted \Seen, Mail 3 \Deleted`)
		equal(t, w.holds("Archive"), "Mail 3")
		equal(t, strings.Contains(w.proxy.Commands(), "EXPUNGE") || strings.Contains(w.proxy.Commands(), "MOVE"), false)
	})
}

func TestAppendMakesItsFolderAndSelectsNothing(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		together(8, func(n int) {
			d := delivery("Envoy/Entwürfe & Co", n)
			d.Raw, d.Flags = append(d.Raw, bytes.Repeat([]byte("padding\r\n"), 1000)...), []mailbox.Flag{mailbox.Draft}
			stored, err := w.Append(t.Context(), d)
			is(t, err, nil)
			equal(t, stored.UIDs.Len(), 1)
		})
		equal(t, strings.Count(w.holds("Envoy/Entwürfe & Co"), `\Draft`), 8)
		equal(t, strings.Contains(w.proxy.Commands(), "SELECT"), false)
	})
}

func TestAppendRemakesAFolderThatWasDeletedMeanwhile(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		ok(t, second(w.Append(t.Context(), delivery("Work", 1))))
		w.person.Delete("Work")
		ok(t, second(w.Append(t.Context(), delivery("Work", 2))))
		equal(t, w.holds("Work"), "Mail 2")
	})
}

func TestAppendLocatesItsMailWithoutUIDPLUS(t *testing.T) {
	t.Parallel()
	onBoth(t, bare, func(t *testing.T, w *world) {
		w.proxy.Rewrite(func(line string) string { return strings.Replace(line, "[APPENDUID", "[HIDDEN", 1) })
		uids, d := w.fill(2), delivery("INBOX", 3)
		d.Locate = true
		stored, err := w.Append(t.Context(), d)
		ok(t, err)
		equal(t, stored, uids(3))
	})
}

func TestAppendNeverStoresTwice(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		w.proxy.Once("Body 1.", testbed.Action{CutAfter: true})
		w.proxy.Once("Body 2.", testbed.Action{Cut: true})
		for _, n := range []int{1, 2} {
			d := delivery("Sent", n)
			first, err := w.Append(t.Context(), d)
			ok(t, err)
			d.Again = true
			later, err := w.Append(t.Context(), d)
			ok(t, err)
			equal(t, later, first)
			raw, err := w.Fetch(t.Context(), first)
			ok(t, err)
			equal(t, string(raw), string(d.Raw))
		}
		equal(t, w.holds("Sent"), "Mail 1, Mail 2")
		equal(t, w.proxy.Connections(), 3)
	})
}

func TestARefusedUploadKeepsItsReason(t *testing.T) {
	t.Parallel()
	w := inMemory(t, capable)
	d := delivery("INBOX", 1)
	d.Raw = append(d.Raw, bytes.Repeat([]byte("padding\r\n"), 1000)...)
	w.proxy.Once("APPEND", testbed.Action{Reply: "TAG NO [OVERQUOTA] no room"})
	err := second(w.Append(t.Context(), d))
	fails(t, err, fault.Setup, "delete some mail")
	is(t, err, mailbox.ErrFull)
	w.proxy.Once("APPEND", testbed.Action{Reply: "TAG NO [TOOBIG] too big"})
	fails(t, second(w.Append(t.Context(), d)), fault.Unclassed, "too big")
	w.proxy.Once("APPEND", testbed.Action{Reply: "TAG NO [UNAVAILABLE] later"})
	fails(t, second(w.Append(t.Context(), d)), fault.Outage, "later")
	ok(t, second(w.Append(t.Context(), d)))
}

func TestMoveSaysWhereMailWent(t *testing.T) {
	t.Parallel()
	for _, capabilities := range []string{capable, noMove} {
		onBoth(t, capabilities, func(t *testing.T, w *world) {
			uids := w.fill(4)
			w.person.SetFlag("INBOX", 1, `\Deleted`, true)
			moved, err := w.Move(t.Context(), uids(2, 4, 7), "Bills/2026", false)
			ok(t, err)
			equal(t, moved, mailbox.Moved{Count: 2, Folder: "Bills/2026", Validity: w.in("Bills/2026")().Validity,
				UIDs: map[uint32]uint32{2: 1, 4: 2}})
			moved, err = w.Move(t.Context(), uids(2, 4), "Bills/2026", true)
			ok(t, err)
			equal(t, moved.Count, 0)
			moved, err = w.Move(t.Context(), uids(3), "inbox", false)
			ok(t, err)
			equal(t, moved.UIDs, map[uint32]uint32{3: 3})
			equal(t, w.holds("INBOX")+"; "+w.holds("Bills/2026"), `Mail 1 \Deleted, Mail 3; Mail 2, Mail 4`)
		})
	}
}

func TestAMoveThatIsCutAnywhereMakesOneCopy(t *testing.T) {
	t.Parallel()
	for command, capabilities := range map[string]string{
		"UID MOVE": capable, "UID COPY": noMove, "UID STORE": noMove, "UID EXPUNGE": noMove,
	} {
		for _, action := range []testbed.Action{{Cut: true}, {CutAfter: true}} {
			t.Run(fmt.Sprint(command, " after ", action.CutAfter), func(t *testing.T) {
				w := inMemory(t, capabilities)
				uids := w.fill(3)
				w.proxy.Once(command, action)
				moved, err := w.Move(t.Context(), uids(1, 3), "Archive", false)
				ok(t, err)
				equal(t, []int{moved.Count, w.proxy.Connections()}, []int{2, 2})
				equal(t, w.holds("INBOX")+"; "+w.holds("Archive"), "Mail 2; Mail 1, Mail 3")
			})
		}
	}
}

func TestMovingAgainTellsCopiesFromLookalikes(t *testing.T) {
	t.Parallel()
	onBoth(t, noMove, func(t *testing.T, w *world) {
		uids := w.fill(2)
		w.person.Deliver("Archive", mail(1), time.Time{})
		w.person.Deliver("Archive", bytes.Replace(mail(2), []byte("Mail"), []byte("Twin"), 1), time.Time{})
		moved, err := w.Move(t.Context(), uids(1, 2), "Archive", true)
		ok(t, err)
		equal(t, moved.UIDs, map[uint32]uint32{1: 1, 2: 3})
		equal(t, w.holds("INBOX")+"; "+w.holds("Archive"), "; Mail 1, Twin 2, Mail 2")
	})
}

func TestARefusedCopyDeletesNothing(t *testing.T) {
	t.Parallel()
	w := inMemory(t, noMove)
	uids := w.fill(1)
	w.proxy.Always("COPY", testbed.Action{Reply: "TAG NO read-only folder"})
	fails(t, second(w.Move(t.Context(), uids(1), "Archive", false)), fault.Unclassed, "read-only folder")
	equal(t, w.holds("INBOX"), "Mail 1")
}

func TestThousandsOfScatteredUIDsMoveInShortCommands(t *testing.T) {
	t.Parallel()
	w := inMemory(t, capable)
	var odd []uint32
	for n := range uint32(3000) {
		odd = append(odd, 2*n+1)
	}
	moved, err := w.Move(t.Context(), w.fill(6000)(odd...), "Archive", false)
	ok(t, err)
	equal(t, []int{moved.Count, len(moved.UIDs), int(moved.UIDs[5999])}, []int{3000, 3000, 3000})
	for line := range strings.Lines(w.proxy.Commands()) {
		equal(t, len(line) < 8000, true)
	}
}

func TestManyTasksShareAFewRoundTrips(t *testing.T) {
	onBoth(t, capable, func(t *testing.T, w *world) {
		uids := w.fill(48)
		w.proxy.Delay(40 * time.Millisecond)
		before := w.proxy.RoundTrips()
		together(48, func(n int) {
			raw, err := w.Fetch(t.Context(), uids(uint32(n)))
			is(t, err, nil)
			equal(t, raw, mail(n))
			is(t, second(w.Append(t.Context(), delivery("Sent", n))), nil)
			is(t, w.Flag(t.Context(), uids(uint32(n)), mailbox.Seen), nil)
		})
		if spent := w.proxy.RoundTrips() - before; spent > 20 {
			t.Errorf("144 calls took %d round trips, so they were not pipelined", spent)
		}
		equal(t, []int{strings.Count(w.holds("INBOX"), `\Seen`), len(w.person.List("Sent")), w.proxy.Connections()},
			[]int{48, 48, 1})
	})
}

func TestMixedCallsOnSeveralFoldersGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	for _, capabilities := range []string{capable, noMove} {
		onBoth(t, capabilities, func(t *testing.T, w *world) {
			uids := w.fill(1)
			together(24, func(n int) {
				stored, err := w.Append(t.Context(), delivery(fmt.Sprint("Folder", n%3), n))
				is(t, err, nil)
				is(t, w.Flag(t.Context(), uids(1), mailbox.Seen), nil)
				heads, err := w.Heads(t.Context(), uids(1))
				equal(t, []any{len(heads), err}, []any{1, nil})
				raw, err := w.Fetch(t.Context(), uids(1))
				equal(t, []any{raw, err}, []any{mail(1), nil})
				raw, err = w.Fetch(t.Context(), stored)
				equal(t, []any{raw, err}, []any{mail(n), nil})
				if n%2 == 0 {
					is(t, w.Remove(t.Context(), stored), nil)
				} else {
					is(t, second(w.Move(t.Context(), stored, "Trash", false)), nil)
				}
			})
			equal(t, []int{len(w.person.List("Trash")), len(w.person.List("Folder1")), w.proxy.Connections()},
				[]int{12, 0, 1})
		})
	}
}

func TestConcurrentMovesLearnTheirOwnNewUIDs(t *testing.T) {
	t.Parallel()
	w := at(t, testbed.StartDovecot(t, capable))
	uids := w.fill(16)
	together(16, func(n int) {
		moved, err := w.Move(t.Context(), uids(uint32(n)), "Archive", false)
		is(t, err, nil)
		raw, err := w.Fetch(t.Context(), mailbox.Set{Folder: moved.Folder, Validity: moved.Validity,
			UIDs: mailbox.UIDsOf(moved.UIDs[uint32(n)])})
		equal(t, []any{raw, err}, []any{mail(n), nil})
	})
}
