package mailbox_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/mail/mailbox"
)

func TestUIDsBehaveAsSets(t *testing.T) {
	some := rapid.SliceOf(rapid.OneOf(rapid.Uint32Range(0, 30), rapid.Uint32Min(math.MaxUint32-3)))
	rapid.Check(t, func(t *rapid.T) {
		a, b := some.Draw(t, "a"), some.Draw(t, "b")
		u, v := mailbox.UIDsOf(a...), mailbox.UIDsOf(b...)
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
		check := func(got mailbox.UIDs, keep func(inA, inB bool) bool) {
			var want []uint32
			for _, uid := range all {
				in := uid != 0 && keep(slices.Contains(a, uid), slices.Contains(b, uid))
				if in {
					want = append(want, uid)
				}
				if slices.Contains(got.Slice(), uid) != in {
					t.Fatalf("%v: Has(%d) is %v", got, uid, !in)
				}
			}
			if !slices.Equal(got.Slice(), want) || got.Len() != len(want) ||
				got.String() != mailbox.UIDsOf(want...).String() {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		check(u.Union(v), func(a, b bool) bool { return a || b })
		check(u.With(b...), func(a, b bool) bool { return a || b })
		check(u.Minus(v), func(a, b bool) bool { return a && !b })
		check(u.Intersect(v), func(a, b bool) bool { return a && b })
		check(u, func(a, _ bool) bool { return a })
	})
}

func TestUIDsMarshalAsText(t *testing.T) {
	sets := []mailbox.UIDs{mailbox.UIDsOf(9, 1, 2, 3, 4, 5), {}}
	text, err := json.Marshal(sets)
	ok(t, err)
	equal(t, string(text), `["1:5,9",""]`)
	var back []mailbox.UIDs
	ok(t, json.Unmarshal(text, &back))
	equal(t, back, sets)
}

func TestBadUIDsAreRefused(t *testing.T) {
	for _, text := range []string{"0", "1:*", "1:", "a", "-1", "1:2:3", "4294967296"} {
		if u, err := mailbox.ParseUIDs(text); err == nil {
			t.Errorf("%q gave %v", text, u)
		}
	}
}

func FuzzParseUIDs(f *testing.F) {
	for _, seed := range []string{"", "1:5,9", "7:3, 4", "1:4294967295", "1:*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := mailbox.ParseUIDs(text); err == nil {
			back, err := mailbox.ParseUIDs(u.String())
			ok(t, err)
			equal(t, back, u)
		}
	})
}

func BenchmarkMinusOfScatteredUIDs(b *testing.B) {
	uids := make([]uint32, 50_000)
	for i := range uids {
		uids[i] = uint32(2*i + 1)
	}
	u, v := mailbox.UIDsOf(uids...), mailbox.UIDsOf(uids[25_000:]...)
	for b.Loop() {
		u.Minus(v)
	}
}
