package task

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ErrUnknownRef refuses a ref that the model made up.
var ErrUnknownRef = errors.New("no such ref has been shown")

// index returns the position in a list of n that ref names, as "m2" names 1.
func index(ref, prefix string, n int) (int, bool) {
	digits, ok := strings.CutPrefix(ref, prefix)
	i, err := strconv.Atoi(digits)
	return i - 1, ok && err == nil && i >= 1 && i <= n && digits == strconv.Itoa(i)
}

// Fold gives the one spelling of a ref or a status that the model typed.
func Fold(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// MailIndex resolves a ref such as m2.
func (c Context) MailIndex(ref string) (int, bool) { return index(ref, "m", len(c.Mails)) }

// maxZipDepth is how many zips, one inside the other, a ref may reach into.
const maxZipDepth = 3

// PartIndex resolves a ref such as m2.1 to its mail and its suffix. Further numbers,
// as in m2.1.3, name a file in a zip; only reading it shows whether there is one.
func (c Context) PartIndex(ref string) (int, string, bool) {
	mail, rest, _ := strings.Cut(ref, ".")
	i, ok := c.MailIndex(mail)
	for part, depth := "."+rest, 0; ok && depth <= maxZipDepth; depth++ {
		if slices.Contains(c.Mails[i].Parts, part) {
			return i, "." + rest, true
		}
		last := strings.LastIndex(part, ".")
		_, ok = index(part[last:], ".", math.MaxUint16)
		part, ok = part[:last], ok && last > 0
	}
	return i, "." + rest, false
}

// SearchIndex resolves a ref such as s1. A search counts once it has run.
func (c Context) SearchIndex(ref string) (int, bool) {
	i, ok := index(ref, "s", len(c.Searches))
	return i, ok && c.Searches[i].Ran
}

// TaskIndex resolves a ref such as t1.
func (c Context) TaskIndex(ref string) (int, bool) { return index(ref, "t", len(c.Tasks)) }

// OutputIndex resolves a ref such as r1.
func (c Context) OutputIndex(ref string) (int, bool) { return index(ref, "r", len(c.Outputs)) }

// Selection is the mail that a ref names: one mail, or all that a search matched.
type Selection struct {
	Ref    string
	Places []Place
	Count  int
}

// Select resolves a ref such as m2 or s1, as the model typed it.
func (c Context) Select(typed string) (Selection, error) {
	ref := Fold(typed)
	if i, ok := c.MailIndex(ref); ok {
		return Selection{ref, []Place{c.Mails[i].Place}, 1}, nil
	}
	if i, ok := c.SearchIndex(ref); ok {
		return Selection{ref, c.Searches[i].Places, c.Searches[i].Count}, nil
	}
	return Selection{Ref: ref}, ErrUnknownRef
}

// SelectToMove is Select without the matches in Sent and Drafts, unless the search named that folder.
func (c Context) SelectToMove(typed string) (Selection, error) {
	s, err := c.Select(typed)
	if i, ok := c.SearchIndex(s.Ref); ok {
		unmoved := func(p Place) bool { return slices.Contains(c.Searches[i].Unmoved, p.Folder) }
		s.Places, s.Count = slices.DeleteFunc(slices.Clone(s.Places), unmoved), s.Count-c.Searches[i].UnmovedCount
	}
	return s, err
}

// EventPrefix begins the ref of an event, as in e1.
const EventPrefix = "e"

// InWords says what a ref stands for, to a person who has never seen refs. It
// returns "" for anything that is no ref.
func (c Context) InWords(ref string) string {
	if i, ok := c.MailIndex(ref); ok {
		return fmt.Sprintf("“%s” from %s", c.Mails[i].Subject, c.Mails[i].From)
	}
	if i, _, ok := c.PartIndex(ref); ok {
		return fmt.Sprintf("an attachment of “%s”", c.Mails[i].Subject)
	}
	if i, ok := c.SearchIndex(ref); ok {
		return fmt.Sprintf("%s (%s)", Count(c.Searches[i].Count, "mail"), c.Searches[i].Query)
	}
	if i, ok := c.TaskIndex(ref); ok {
		return fmt.Sprintf("the task “%s”", c.Tasks[i].Subject)
	}
	if i, ok := c.OutputIndex(ref); ok {
		return "the result of " + c.Outputs[i].Action
	}
	if _, err := c.KeyOf(EventPrefix, ref); err == nil {
		return "an event"
	}
	return ""
}

// Count gives "1 mail" or "2 mails".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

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

// AddOutput returns the ref of a call's output. The same call keeps the same ref.
func (c *Context) AddOutput(output Output) string {
	i := slices.IndexFunc(c.Outputs, func(o Output) bool { return o.Call == output.Call })
	if i < 0 {
		i = len(c.Outputs)
		c.Outputs = append(c.Outputs, output)
	}
	c.Outputs[i] = output
	return "r" + strconv.Itoa(i+1)
}

// AddRef returns a ref such as e3 for something that an action shows, handing
// out the next one if it has none. The key is the action's own name for it.
func (c *Context) AddRef(prefix, key string) string {
	if c.Refs == nil {
		c.Refs = map[string][]string{}
	}
	if !slices.Contains(c.Refs[prefix], key) {
		c.Refs[prefix] = append(slices.Clip(c.Refs[prefix]), key)
	}
	return prefix + strconv.Itoa(slices.Index(c.Refs[prefix], key)+1)
}

// KeyOf resolves a ref that AddRef handed out.
func (c Context) KeyOf(prefix, typed string) (string, error) {
	if i, ok := index(Fold(typed), prefix, len(c.Refs[prefix])); ok {
		return c.Refs[prefix][i], nil
	}
	return "", fmt.Errorf("%.40s: %w", typed, ErrUnknownRef)
}

// Size gives a number of bytes as people say it.
func Size[N int | int64](bytes N) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1000_000:
		return fmt.Sprintf("%d KB", bytes/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
