package mailbox

import (
	"slices"
	"sync"
)

// access says whom a call may share the selected folder with. Readers and
// writers are kept apart, as go-imap would give a FETCH's answer to a STORE.
type access int

const (
	afresh access = iota // with nobody, and after a SELECT of its own
	reading
	writing
)

// gate admits calls in groups that want the same access to the same folder.
type gate struct {
	mu    sync.Mutex
	queue []*group // the first is inside
}

type group struct {
	folder  string
	how     access
	members int
	turn    chan struct{}
}

func (g *gate) enter(folder string, how access) (leave func()) {
	g.mu.Lock()
	open := g.queue
	if len(open) > 1 {
		open = open[1:] // joining the group inside could starve those who wait
	}
	mine := &group{folder: folder, how: how, turn: make(chan struct{})}
	if i := slices.IndexFunc(open, func(o *group) bool { return o.folder == folder && o.how == how }); i >= 0 && how != afresh {
		mine = open[i]
	} else {
		g.queue = append(g.queue, mine)
		if len(g.queue) == 1 {
			close(mine.turn)
		}
	}
	mine.members++
	g.mu.Unlock()
	<-mine.turn
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		mine.members--
		if mine.members == 0 {
			g.queue = g.queue[1:]
			if len(g.queue) > 0 {
				close(g.queue[0].turn)
			}
		}
	}
}
