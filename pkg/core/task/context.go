package task

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Context is what a task has been shown, all by reference.
type Context struct {
	// Material is what the prompt holds, in the order it came.
	Material []Material `json:"material,omitempty"`
	// Standing lists the start and bundle notes of the latest prompt.
	Standing      []string `json:"standing_notes,omitempty"`
	FailedFetches []string `json:"failed_fetches"`
	// Mails, Searches and Tasks are the refs m1…, s1… and t1….
	Mails    []MailRef `json:"mails,omitempty"`
	Searches []Search  `json:"searches,omitempty"`
	Tasks    []TaskRef `json:"tasks,omitempty"`
	// Versions holds, for each note that the task knows, the version it saw.
	Versions map[string]string `json:"note_versions,omitempty"`
	// Seen holds the digest of each address and URL that the task has read.
	Seen map[string]Sight `json:"seen,omitempty"`
}

// Sight is how a task came by an address or a URL. A greater one allows more.
type Sight int

// The ways to have seen something.
const (
	Unseen Sight = iota
	InMaterial
	// Linked is a URL on a page of the request's, on that page's host.
	Linked
	InRequest
)

// Clone returns a copy whose lists and maps can be changed freely.
func (c Context) Clone() Context {
	c.Material, c.FailedFetches = slices.Clone(c.Material), append([]string{}, c.FailedFetches...)
	c.Mails, c.Searches, c.Tasks = slices.Clone(c.Mails), slices.Clone(c.Searches), slices.Clone(c.Tasks)
	c.Versions, c.Seen = maps.Clone(c.Versions), maps.Clone(c.Seen)
	return c
}

// SourceKind is a kind of thing to read.
type SourceKind string

// The kinds of source.
const (
	NoteSource       SourceKind = "note"
	NoteSearch       SourceKind = "note search"
	MailSource       SourceKind = "mail"
	MailSearch       SourceKind = "mail search"
	AttachmentSource SourceKind = "attachment"
	URLSource        SourceKind = "page"
	FileSource       SourceKind = "file"
	// TaskList is the open tasks; Thread and Overview follow the request.
	TaskList SourceKind = "open tasks"
	Thread   SourceKind = "earlier mail"
	Overview SourceKind = "overview"
)

// AllFiles is the name under which the workspace is listed.
const AllFiles = "."

// Source names one page of something to read. Page counts from 0.
type Source struct {
	Kind SourceKind `json:"kind"`
	Name string     `json:"name,omitempty"`
	Page int        `json:"page,omitempty"`
}

// TheRequest is the first page of m1.
func TheRequest() Source { return Source{Kind: MailSource, Name: "m1"} }

// Ask spells the source as the model would ask for it.
func (s Source) Ask() string {
	if s.Page == 0 {
		return s.Name
	}
	return fmt.Sprintf("%s#%d", s.Name, s.Page+1)
}

func (s Source) String() string { return strings.TrimSpace(string(s.Kind) + " " + s.Ask()) }

// Material is one message of the prompt. Its text and images are in the
// ledger under their digests, and are read again if the ledger lacks them.
type Material struct {
	Source
	Digest string   `json:"digest"`
	Images []string `json:"images,omitempty"`
	Tokens int      `json:"tokens"`
	// Version and Pages are a note's: the one that this is a page of, and its length.
	Version string `json:"version,omitempty"`
	Pages   int    `json:"pages,omitempty"`
	// Stale is set once the task has slept, so that it may look again.
	Stale bool `json:"stale,omitempty"`
}

// Opening reports whether the material came with the request, unasked.
func (m Material) Opening() bool {
	return m.Source == TheRequest() || m.Kind == Thread || m.Kind == Overview
}

// Place is a set of messages in one folder. UIDs is an IMAP set, and is empty
// when only the folder is known.
type Place struct {
	Folder   string `json:"folder"`
	Validity uint32 `json:"validity,omitempty"`
	UIDs     string `json:"uids,omitempty"`
}

// MailRef is one mail that a task knows of.
type MailRef struct {
	Place Place `json:"place,omitzero"`
	// Letter is the key of its text in the ledger, if it has one.
	Letter     string   `json:"letter,omitempty"`
	MessageID  string   `json:"message_id,omitempty"`
	References []string `json:"references,omitempty"`
	From       string   `json:"from,omitempty"`
	Subject    string   `json:"subject,omitempty"`
	// Owner is set on a proven owner's mail, whose words are instructions.
	Owner bool `json:"owner,omitempty"`
	// Asks is set on the mails that this task is the answer to.
	Asks bool `json:"asks,omitempty"`
	// Parts are the attachments shown so far, as ".1", ".1.1".
	Parts []string `json:"parts,omitempty"`
}

// Letter is a mail as a prompt shows it, without its attachments' bytes.
type Letter struct {
	MailRef
	Task ID `json:"task"`
	// Thread is empty for mail that no owner vouches for.
	Thread string    `json:"thread"`
	Sender string    `json:"sender"`
	To     string    `json:"to,omitempty"`
	Cc     string    `json:"cc,omitempty"`
	Date   time.Time `json:"date"`
	Text   string    `json:"text"`
	// Long is set when Text holds only the beginning, or nothing.
	Long  bool   `json:"long,omitempty"`
	Files []Part `json:"files,omitempty"`
}

// Part describes an attachment.
type Part struct {
	Suffix string `json:"suffix"`
	Name   string `json:"name"`
	Type   string `json:"type"`
	Size   int    `json:"size"`
}

// Search is a mail search and, once it has run, everything it matched.
type Search struct {
	Query MailQuery `json:"query"`
	Place Place     `json:"place,omitzero"`
	Count int       `json:"count"`
}

// TaskRef is another task that this one has been shown.
type TaskRef struct { //nolint:revive // it is named to stand beside MailRef
	ID      ID     `json:"id"`
	Subject string `json:"subject"`
}

// index returns the position in a list of n that ref names, as "m2" names 1.
func index(ref, prefix string, n int) (int, bool) {
	digits, ok := strings.CutPrefix(ref, prefix)
	i, err := strconv.Atoi(digits)
	return i - 1, ok && err == nil && i >= 1 && i <= n && digits == strconv.Itoa(i)
}

// MailIndex resolves a ref such as m2.
func (c Context) MailIndex(ref string) (int, bool) { return index(ref, "m", len(c.Mails)) }

// PartIndex resolves a ref such as m2.1 to its mail and its suffix.
func (c Context) PartIndex(ref string) (int, string, bool) {
	mail, rest, _ := strings.Cut(ref, ".")
	i, ok := c.MailIndex(mail)
	return i, "." + rest, ok && slices.Contains(c.Mails[i].Parts, "."+rest)
}

// SearchIndex resolves a ref such as s1. A search counts once it has run.
func (c Context) SearchIndex(ref string) (int, bool) {
	i, ok := index(ref, "s", len(c.Searches))
	return i, ok && c.Searches[i].Place.Folder != ""
}

// TaskIndex resolves a ref such as t1.
func (c Context) TaskIndex(ref string) (int, bool) { return index(ref, "t", len(c.Tasks)) }

// AddMail returns the ref of mail, handing out the next one if it has none.
func (c *Context) AddMail(mail MailRef) string {
	i := slices.IndexFunc(c.Mails, func(m MailRef) bool {
		return mail.Letter != "" && m.Letter == mail.Letter || mail.Place.UIDs != "" && m.Place == mail.Place
	})
	if i < 0 {
		i = len(c.Mails)
		c.Mails = append(c.Mails, mail)
	} else if mail.Asks { // a search may have listed it before it reached the task
		c.Mails[i] = mail
	}
	return "m" + strconv.Itoa(i+1)
}

// AddTask returns the ref of a task, handing out the next one if it has none.
func (c *Context) AddTask(other TaskRef) string {
	if !slices.Contains(c.Tasks, other) {
		c.Tasks = append(c.Tasks, other)
	}
	return "t" + strconv.Itoa(slices.Index(c.Tasks, other)+1)
}

// SawVersion records the version of a note that the task now knows.
func (c *Context) SawVersion(key, version string) {
	if c.Versions == nil {
		c.Versions = map[string]string{}
	}
	c.Versions[key] = version
}

// SawNotes records each note of which the material holds every page of one version.
func (c *Context) SawNotes() {
	held := map[[2]string]int{}
	for _, m := range c.Material {
		note := [2]string{m.Name, m.Version}
		held[note]++
		if held[note] == m.Pages {
			c.SawVersion(m.Name, m.Version)
		}
	}
}

// See records an address or a URL, given in its canonical form.
func (c *Context) See(value string, how Sight) {
	if c.Seen == nil {
		c.Seen = map[string]Sight{}
	}
	c.Seen[Digest(value)] = max(how, c.SightOf(value))
}

// SightOf says how the task came by an address or a URL.
func (c Context) SightOf(value string) Sight { return c.Seen[Digest(value)] }
