package mailbox

import (
	"slices"
	"sync"
)

// access says whom a call may share the selected folder with. Readers and
// writers are kept apart, as go-imap would give a FETCH's answer to a STORE.
type access int

const (
	exclusive access = iota // shares with nobody, and selects the folder again first
	reading
	writing
)

// turns shares the one selected folder. Calls take turns in groups that want
// the same access to the same folder.
type turns struct {
	mu    sync.Mutex
	queue []*group // it is the first group's turn
}

type group struct {
	folder  string
	how     access
	members int
	turn    chan struct{}
}

// wait blocks until it is the caller's turn.
func (t *turns) wait(folder string, how access) (leave func()) {
	t.mu.Lock()
	open := t.queue
	if len(open) > 1 {
		open = open[1:] // joining the group whose turn it is could starve those who wait
	}
	mine := &group{folder: folder, how: how, turn: make(chan struct{})}
	alike := func(other *group) bool { return other.folder == folder && other.how == how }
	if i := slices.IndexFunc(open, alike); i >= 0 && how != exclusive {
		mine = open[i]
	} else {
		t.queue = append(t.queue, mine)
		if len(t.queue) == 1 {
			close(mine.turn)
		}
	}
	mine.members++
	t.mu.Unlock()
	<-mine.turn
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		mine.members--
		if mine.members == 0 {
			t.queue = t.queue[1:]
			if len(t.queue) > 0 {
				close(t.queue[0].turn)
			}
		}
	}
}
