// Package rule reads the owner's standing rules for arriving mail, and matches
// mail against them. It is pure.
//
// A rule is the note envoy/rules/NAME. A field that is not understood makes the
// whole rule a problem, since leaving out a condition would match more mail.
package rule

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/store/jsonhtl"
)

// Dir is where the rules' notes lie.
const Dir = phase.RulesDir

// format is the version of a rule's note. One that is written by hand may leave it out.
const format = 1

// Rule is what to do with which mail.
type Rule struct {
	Name string `json:"name"`
	When When   `json:"when"`
	Then Then   `json:"then"`
	// subject and text hold the terms of those conditions, once the rule has been checked.
	subject, text []string
}

// When holds the conditions, of which all that are given must hold.
type When struct {
	// From and To are globs of addresses, and Subject and Text are words.
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text,omitempty"`
	List    *bool  `json:"list,omitempty"`
	// About is plain language, which a model judges.
	About string `json:"about,omitempty"`
}

// Then holds the actions.
type Then struct {
	Move    string `json:"move,omitempty"`
	Read    bool   `json:"read,omitempty"`
	Flag    bool   `json:"flag,omitempty"`
	Tell    bool   `json:"tell,omitempty"`
	Request string `json:"request,omitempty"`
}

// Load returns the sound rules of a notes folder, in the order of their names,
// and a problem for each other one.
func Load(notes fs.FS) (rules []Rule, problems []phase.Problem) {
	_ = fs.WalkDir(notes, path.Clean(Dir), func(file string, _ fs.DirEntry, err error) error {
		name, isNote := strings.CutSuffix(strings.TrimPrefix(file, Dir), ".json")
		if err == nil && (!isNote || strings.Contains(file, "/.")) || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		data, readErr := fs.ReadFile(notes, file)
		note, parseErr := jsonhtl.Parse(data)
		if err := cmp.Or(err, readErr, parseErr); err != nil {
			problems = append(problems, phase.Unreadable(file, err))
		} else if r, err := fromNote(name, note); err != nil {
			problems = append(problems, phase.Problem{File: file, Message: err.Error(), Fix: shape})
		} else {
			rules = append(rules, r)
		}
		return nil
	})
	slices.SortFunc(rules, func(a, b Rule) int { return strings.Compare(a.Name, b.Name) })
	return rules, problems
}

const shape = `"when" takes from, to, subject, text, about, and list: true or false; ` +
	`"then" takes move, request, and read, flag and tell: true`

func fromNote(name string, note jsonhtl.Note) (r Rule, err error) {
	for key, raw := range note.Extra {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		switch strings.ToLower(strings.TrimSpace(key)) {
		case "when":
			err = decoder.Decode(&r.When)
		case "then":
			err = decoder.Decode(&r.Then)
		case "version":
			if string(raw) != fmt.Sprint(format) {
				err = errors.New("it needs a newer Envoy")
			}
		case "created", "updated", "tags": // these only describe the note
		default:
			err = errors.New("a rule has no such field")
		}
		if err != nil {
			return r, fmt.Errorf("%s: %s", key, strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	r.Name = name
	return r.Checked()
}

// Note returns the rule as it is stored.
func (r Rule) Note() jsonhtl.Note {
	note := jsonhtl.Note{Title: r.Name}.Rewrite(r.String() + ".")
	when, _ := json.Marshal(r.When) // plain data always encodes
	then, _ := json.Marshal(r.Then)
	note.Extra = map[string]json.RawMessage{"version": fmt.Append(nil, format), "when": when, "then": then}
	return note
}

// Checked returns the rule in the spelling that matching expects, or says what is wrong with it.
func (r Rule) Checked() (Rule, error) {
	for _, field := range []*string{&r.When.Subject, &r.When.Text, &r.When.About, &r.Then.Request} {
		*field = strings.TrimSpace(*field)
	}
	for _, glob := range []*string{&r.When.From, &r.When.To} {
		*glob = strings.ToLower(strings.TrimSpace(*glob))
		_, err := path.Match(*glob, "")
		partial := strings.HasPrefix(*glob, "@") || *glob != "" && !strings.ContainsAny(*glob, "@*")
		if err != nil || partial || strings.ContainsAny(*glob, " <>,{") {
			return r, fmt.Errorf("%q is neither one address nor a pattern such as *@example.org", *glob)
		}
	}
	r.subject, r.text, r.Then.Move = terms(r.When.Subject), terms(r.When.Text), strings.Trim(r.Then.Move, " /")
	switch {
	case r.When.Subject != "" && r.subject == nil || r.When.Text != "" && r.text == nil:
		return r, errors.New(`"subject" or "text" holds no word to look for`)
	case r.When == When{}:
		return r, errors.New(`"when" has no condition; {"from": "*"} matches all mail`)
	case r.Then == Then{}:
		return r, errors.New(`"then" has no action`)
	case policy.Reserved(r.Then.Move):
		return r, errors.New("no rule moves mail into Sent, Drafts or " + policy.OwnFolder + "/")
	}
	return r, nil
}

// String says the rule in words.
func (r Rule) String() string {
	var when, then []string
	add := func(to *[]string, given bool, words string) {
		if given {
			*to = append(*to, words)
		}
	}
	w, t := r.When, r.Then
	add(&when, w.From != "", "is from "+w.From)
	add(&when, w.To != "", "is to "+w.To)
	add(&when, w.Subject != "", "has “"+w.Subject+"” in its subject")
	add(&when, w.Text != "", "has “"+w.Text+"” in its text")
	add(&when, w.List != nil && *w.List, "is list mail")
	add(&when, w.List != nil && !*w.List, "is not list mail")
	add(&when, w.About != "", "fits “"+w.About+"” in a model's judgement")
	add(&then, t.Move != "", "move it to "+t.Move)
	add(&then, t.Read, "mark it as read")
	add(&then, t.Flag, "flag it")
	add(&then, t.Tell, "tell you at once")
	add(&then, t.Request != "", "start a task with the request “"+strings.TrimSuffix(t.Request, ".")+"”")
	return "When a mail " + strings.Join(when, " and ") + ", " + strings.Join(then, " and ")
}
