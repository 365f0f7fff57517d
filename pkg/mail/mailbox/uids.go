package mailbox

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/emersion/go-imap/v2"
)

// UIDs is an immutable set of UIDs, written "1:5,9". The zero value is empty.
type UIDs struct {
	edges []int64 // ascending pairs: the first of a run, and one past its last
}

// UIDsOf returns the set of uids. Zero is no UID and is left out.
func UIDsOf(uids ...uint32) UIDs {
	runs := make(imap.UIDSet, len(uids))
	for i, uid := range uids {
		runs[i] = imap.UIDRange{Start: imap.UID(uid), Stop: imap.UID(uid)}
	}
	return fromRuns(runs)
}

// ParseUIDs reads what String writes.
func ParseUIDs(text string) (UIDs, error) {
	var runs imap.UIDSet
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		from, to, isRun := strings.Cut(strings.TrimSpace(part), ":")
		if !isRun {
			to = from
		}
		a, errA := strconv.ParseUint(from, 10, 32)
		b, errB := strconv.ParseUint(to, 10, 32)
		if errA != nil || errB != nil || min(a, b) == 0 {
			return UIDs{}, fmt.Errorf("%q is neither a UID nor a range such as 1:5", part)
		}
		runs = append(runs, imap.UIDRange{Start: imap.UID(min(a, b)), Stop: imap.UID(max(a, b))})
	}
	return fromRuns(runs), nil
}

func fromRuns(runs imap.UIDSet) (u UIDs) {
	slices.SortFunc(runs, func(a, b imap.UIDRange) int { return cmp.Compare(a.Start, b.Start) })
	for _, run := range runs {
		if last := len(u.edges) - 1; last > 0 && int64(run.Start) <= u.edges[last] {
			u.edges[last] = max(u.edges[last], int64(run.Stop)+1)
		} else if run.Start != 0 && run.Stop != 0 {
			u.edges = append(u.edges, int64(run.Start), int64(run.Stop)+1)
		}
	}
	return u
}

func (u UIDs) runs() (runs imap.UIDSet) {
	for pair := range slices.Chunk(u.edges, 2) {
		runs = append(runs, imap.UIDRange{Start: imap.UID(pair[0]), Stop: imap.UID(pair[1] - 1)})
	}
	return runs
}

// batches splits u so that no command outgrows the 8 KB that servers accept.
func (u UIDs) batches() (all []UIDs) {
	for uids := range slices.Chunk(u.Slice(), batchSize) {
		all = append(all, UIDsOf(uids...))
	}
	return all
}

// Len counts the UIDs.
func (u UIDs) Len() (n int) {
	for pair := range slices.Chunk(u.edges, 2) {
		n += int(pair[1] - pair[0])
	}
	return n
}

// Slice lists the UIDs in ascending order.
func (u UIDs) Slice() (uids []uint32) {
	for pair := range slices.Chunk(u.edges, 2) {
		for uid := pair[0]; uid < pair[1]; uid++ {
			uids = append(uids, uint32(uid))
		}
	}
	return uids
}

// Has reports whether uid is in u.
func (u UIDs) Has(uid uint32) bool {
	passed, _ := slices.BinarySearch(u.edges, int64(uid)+1)
	return passed%2 == 1
}

// With returns u and uids.
func (u UIDs) With(uids ...uint32) UIDs { return u.Union(UIDsOf(uids...)) }

// Union returns what is in u or v.
func (u UIDs) Union(v UIDs) UIDs { return u.sweep(v, func(a, b bool) bool { return a || b }) }

// Minus returns what is in u and not in v.
func (u UIDs) Minus(v UIDs) UIDs { return u.sweep(v, func(a, b bool) bool { return a && !b }) }

// Intersect returns what is in both u and v.
func (u UIDs) Intersect(v UIDs) UIDs { return u.sweep(v, func(a, b bool) bool { return a && b }) }

// sweep passes the edges of both sets in order; an odd count means inside.
func (u UIDs) sweep(v UIDs, keep func(inU, inV bool) bool) (out UIDs) {
	end := []int64{math.MaxInt64}
	a, b := slices.Concat(u.edges, end), slices.Concat(v.edges, end)
	for i, j := 0, 0; min(a[i], b[j]) != end[0]; {
		edge := min(a[i], b[j])
		if a[i] == edge {
			i++
		}
		if b[j] == edge {
			j++
		}
		if keep(i%2 == 1, j%2 == 1) != (len(out.edges)%2 == 1) {
			out.edges = append(out.edges, edge)
		}
	}
	return out
}

// String writes u as IMAP does.
func (u UIDs) String() string { return u.runs().String() }

// MarshalText implements encoding.TextMarshaler.
func (u UIDs) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *UIDs) UnmarshalText(text []byte) (err error) {
	*u, err = ParseUIDs(string(text))
	return err
}
