package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Context is what a task has been shown, all by reference.
type Context struct {
	// Material is what the prompt holds, in the order it came.
	Material []Material `json:"material,omitempty"`
	// AutoLoaded lists the start and bundle notes of the latest prompt.
	AutoLoaded    []string `json:"standing_notes,omitempty"`
	FailedFetches []string `json:"failed_fetches"`
	// Mails, Searches, Tasks and Outputs are the refs m1…, s1…, t1… and r1….
	Mails    []MailRef `json:"mails,omitempty"`
	Searches []Search  `json:"searches,omitempty"`
	Tasks    []TaskRef `json:"tasks,omitempty"`
	Outputs  []Output  `json:"outputs,omitempty"`
	// Refs holds the refs that actions hand out, by their prefix.
	Refs map[string][]string `json:"refs,omitempty"`
	// Versions holds, for each note that the task knows, the version it saw.
	Versions map[string]string `json:"note_versions,omitempty"`
	// Seen holds the digest of each address and URL that the task has read.
	Seen map[string]Provenance `json:"seen,omitempty"`
}

// Provenance is how a task came by an address or a URL. A greater one allows more.
type Provenance int

// The ways to have come by something.
const (
	Unseen Provenance = iota
	InMaterial
	// Linked is a URL on a page that the owner named, on that page's host.
	Linked
	// Typed is a URL in the owner's own words.
	Typed
)

// Clone returns a copy whose lists and maps can be changed freely.
func (c Context) Clone() Context {
	c.Material, c.FailedFetches = slices.Clone(c.Material), append([]string{}, c.FailedFetches...)
	c.Mails, c.Searches, c.Tasks = slices.Clone(c.Mails), slices.Clone(c.Searches), slices.Clone(c.Tasks)
	c.Outputs, c.Refs = slices.Clone(c.Outputs), maps.Clone(c.Refs)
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
	// OutputSource is the result of a call.
	OutputSource SourceKind = "result"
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
	// For a page of a note, Version is the note's version and Pages its number of pages.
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
	// Remarks say what the reader left out of Text, or had to guess.
	Remarks []string `json:"remarks,omitempty"`
	// Long is set when Text holds only the beginning, or nothing.
	Long  bool   `json:"long,omitempty"`
	Files []Part `json:"files,omitempty"`
	// Events is what its calendar file says, in words.
	Events string `json:"events,omitempty"`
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
	Ran   bool      `json:"ran,omitempty"`
	// Places holds the matches, folder by folder. They are what a move or a mark acts on.
	Places []Place `json:"places,omitempty"`
	Count  int     `json:"count"`
	// Unmoved names the folders of Places that a move leaves alone, which hold UnmovedCount matches.
	Unmoved      []string `json:"unmoved,omitempty"`
	UnmovedCount int      `json:"unmoved_count,omitempty"`
	// Complete says that the index answered for all the mail.
	Complete bool `json:"complete,omitempty"`
}

// Fruitless reports whether the search is known to have no hit.
func (s Search) Fruitless() bool { return s.Complete && s.Count == 0 }

// Output is the whole result of a call. Its text and images are in the ledger
// under their digests.
type Output struct {
	Action string `json:"action"`
	// Call is the fingerprint of the call that gave it.
	Call   string   `json:"call"`
	Digest string   `json:"digest"`
	Images []string `json:"images,omitempty"`
	// Table is the digest of the result as CSV, if it is a table.
	Table string `json:"table,omitempty"`
	// Computed says that the model chose what the text holds, so that an address
	// or a URL in it does not count as read.
	Computed bool `json:"computed,omitempty"`
}

// TaskRef is another task that this one has been shown.
type TaskRef struct { //nolint:revive // it is named to stand beside MailRef
	ID      ID     `json:"id"`
	Subject string `json:"subject"`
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
func (c *Context) See(value string, how Provenance) {
	if c.Seen == nil {
		c.Seen = map[string]Provenance{}
	}
	c.Seen[Digest(value)] = max(how, c.Seen[Digest(value)])
}

// ProvenanceOf says how the task came by an address or a URL.
func (c Context) ProvenanceOf(value string) Provenance {
	return max(c.Seen[Digest(value)], c.provenanceInFormat1(value))
}
