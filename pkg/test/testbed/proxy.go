package testbed

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Action is what a Proxy does with a line from the client. The zero value passes it on.
type Action struct {
	Cut      bool   // drop the connection instead
	CutAfter bool   // pass it on, and drop the connection in place of the answer
	Stall    bool   // pass on nothing more over this connection
	Swallow  bool   // lose this line alone
	Reply    string // answer in the server's place; TAG stands for the line's first word
	Replace  string // pass this on instead; TAG likewise
}

// Proxy stands in front of a plain-text IMAP or SMTP server.
type Proxy struct {
	Addr string

	mu                      sync.Mutex
	delay                   time.Duration
	rules                   []func(line string) Action
	rewrite                 func(line string) string
	log                     strings.Builder
	connections, roundTrips int
}

// StartProxy serves until the test ends.
func StartProxy(t testing.TB, upstream string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &Proxy{Addr: listener.Addr().String(), rewrite: func(line string) string { return line }}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.locked(func() { p.connections++ })
			go p.serve(client, upstream)
		}
	}()
	return p
}

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// Delay adds d to every round trip.
func (p *Proxy) Delay(d time.Duration) { p.locked(func() { p.delay = d }) }

// Intercept adds a rule. Rules run one at a time; the first that acts wins.
func (p *Proxy) Intercept(rule func(line string) Action) {
	p.locked(func() { p.rules = append(p.rules, rule) })
}

// Always acts on every line that contains text.
func (p *Proxy) Always(text string, a Action) { p.times(-1, text, a) }

// Once acts on the next line that contains text.
func (p *Proxy) Once(text string, a Action) { p.times(1, text, a) }

func (p *Proxy) times(n int, text string, a Action) {
	p.Intercept(func(line string) Action {
		if n == 0 || !strings.Contains(line, text) {
			return Action{}
		}
		n--
		return a
	})
}

// Rewrite edits each line from the server. One left without its line end is
// the last: the connection drops after it.
func (p *Proxy) Rewrite(edit func(line string) string) { p.locked(func() { p.rewrite = edit }) }

// Commands returns all that clients have sent.
func (p *Proxy) Commands() (sent string) {
	p.locked(func() { sent = p.log.String() })
	return sent
}

// Connections counts the connections so far.
func (p *Proxy) Connections() (n int) {
	p.locked(func() { n = p.connections })
	return n
}

// RoundTrips is the longest chain of answers, greeting included, in which each
// was asked for after the one before had come. Telling pipelined commands from
// dependent ones takes a Delay.
func (p *Proxy) RoundTrips() (n int) {
	p.locked(func() { n = p.roundTrips })
	return n
}

// link is one proxied connection.
type link struct {
	*Proxy
	client, server  net.Conn
	answers         chan answer
	asked, answered atomic.Int64 // places in the chain of round trips
	doomed          atomic.Bool
}

type answer struct {
	line  string
	due   time.Time
	place int64
}

func (p *Proxy) serve(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	l := &link{Proxy: p, client: client, server: server, answers: make(chan answer, 1<<14)}
	l.asked.Store(1)
	go l.collect()
	go l.deliver()
	l.forward()
}

func (l *link) forward() {
	for lines := bufio.NewReader(l.client); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		l.asked.Store(l.answered.Load() + 1)
		var a Action
		l.locked(func() {
			l.log.WriteString(line)
			for i := 0; i < len(l.rules) && a == (Action{}); i++ {
				a = l.rules[i](line)
			}
		})
		tag, _, _ := strings.Cut(line, " ")
		switch {
		case a.Cut:
			return
		case a.Stall:
			_, _ = io.Copy(io.Discard, lines)
		case a.Reply != "":
			_, _ = io.WriteString(l.client, strings.ReplaceAll(a.Reply, "TAG", tag)+"\r\n")
		case a.Replace != "":
			_, _ = io.WriteString(l.server, strings.ReplaceAll(a.Replace, "TAG", tag)+"\r\n")
		case !a.Swallow:
			l.doomed.Store(cmp.Or(a.CutAfter, l.doomed.Load()))
			_, _ = io.WriteString(l.server, line)
		}
	}
}

func (l *link) collect() {
	defer close(l.answers)
	for lines := bufio.NewReader(l.server); ; {
		line, err := lines.ReadString('\n')
		if err != nil || l.doomed.Load() {
			return
		}
		a := answer{place: l.asked.Load()}
		l.locked(func() { a.line, a.due = l.rewrite(line), time.Now().Add(l.delay) })
		l.answers <- a
		if a.line != "" && !strings.HasSuffix(a.line, "\n") {
			return
		}
	}
}

func (l *link) deliver() {
	defer l.client.Close()
	for a := range l.answers {
		time.Sleep(time.Until(a.due))
		l.answered.Store(a.place)
		l.locked(func() { l.roundTrips = max(l.roundTrips, int(a.place)) })
		_, _ = io.WriteString(l.client, a.line)
	}
}
