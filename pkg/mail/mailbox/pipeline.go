package mailbox

import (
	"cmp"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// A folderCommand is an IMAP command with the folder that it must run in.
type folderCommand struct {
	folder string
	// send issues the command, and returns a function that reads its answer.
	send func() (read func() error)
	// use is called after that with the folder's UIDVALIDITY, unless the folder did not open.
	use func(validity uint32)
}

// commandsPerTrip keeps the commands in flight within a socket's buffer.
const commandsPerTrip = 250

// pipeline runs commands in many folders in one round trip. A server works through
// them in order, since each depends on the EXAMINE before it (RFC 3501 section
// 5.5). A refusal that concerns one folder does not end the pipeline.
func (s *session) pipeline(commands []folderCommand) error {
	for trip := range slices.Chunk(commands, commandsPerTrip) {
		if err := s.roundTrip(trip); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) roundTrip(commands []folderCommand) (err error) {
	folders := make([]folder, len(commands))
	for i, command := range commands {
		if folders[i], err = s.resolve(command.folder); err != nil {
			return err
		}
	}
	defer s.turns.wait("", exclusive)()
	s.selecting.Lock()
	defer s.selecting.Unlock()
	home := s.selected
	s.selected = ""
	opens, reads := make([]*imapclient.SelectCommand, len(commands)), make([]chan error, len(commands))
	for i, command := range commands {
		// Without ESEARCH, only an EXAMINE between two searches keeps their answers apart.
		if i > 0 && command.folder == commands[i-1].folder && s.caps.Has(imap.CapESearch) {
			opens[i] = opens[i-1]
		} else {
			opens[i] = s.client.Select(folders[i].wire, &imap.SelectOptions{ReadOnly: true})
		}
		// Answers within a folder can come interleaved, and one that nobody reads blocks all the others.
		read := command.send()
		reads[i] = make(chan error, 1)
		go func() { reads[i] <- read() }()
	}
	if home == "" {
		home = inbox
	}
	back := s.client.Select(home, nil)
	var trouble error
	for i, command := range commands {
		readErr := <-reads[i]
		if readErr != nil && !refused(readErr) {
			_ = s.client.Close() // so that the other reads end too
		}
		state, openErr := opens[i].Wait()
		for _, err := range []error{openErr, readErr} {
			if err != nil && (!refused(err) || transient(err)) {
				trouble = cmp.Or(trouble, err)
			}
		}
		if openErr == nil {
			command.use(state.UIDValidity)
		}
	}
	if s.state, err = back.Wait(); err == nil {
		s.selected = home
	}
	return trouble
}

// searchCommand puts the answer to a search in found, whose Validity stays 0 if there is none.
func (s *session) searchCommand(name string, criteria imap.SearchCriteria, found *Set) folderCommand {
	var answer *imap.SearchData
	var err error
	send := func() func() error {
		cmd := s.client.UIDSearch(&criteria, &imap.SearchOptions{ReturnAll: s.caps.Has(imap.CapESearch)})
		return func() error { answer, err = cmd.Wait(); return err }
	}
	*found = Set{Folder: name}
	return folderCommand{name, send, func(validity uint32) {
		if err == nil {
			runs, _ := answer.All.(imap.UIDSet)
			*found = Set{name, validity, fromRuns(runs)}
		}
	}}
}

// fetchCommand passes over the mail that the server names and withholds.
func (s *session) fetchCommand(request Request, use func(Request, Head, []byte)) folderCommand {
	items := &imap.FetchOptions{UID: true, InternalDate: true, RFC822Size: true}
	section := &imap.FetchItemBodySection{Peek: true}
	if request.Part == HeaderOnly {
		section.Specifier = imap.PartSpecifierHeader
	}
	if request.Part != SizeAndDate {
		items.BodySection = append(items.BodySection, section)
	}
	var mails []fetched
	send := func() func() error {
		cmd := s.client.Fetch(request.UIDs.runs(), items)
		return func() error {
			for answer := cmd.Next(); answer != nil; answer = cmd.Next() {
				mail, err := readAnswer(answer, section.Specifier)
				if err != nil && (mail.Header != nil || mail.whole != nil) {
					return err // cut short; reading on would race with go-imap's reader
				} else if !mail.Arrived.IsZero() && (err == nil || request.Part == SizeAndDate) {
					mails = append(mails, mail)
				}
			}
			return cmd.Close()
		}
	}
	return folderCommand{request.Folder, send, func(validity uint32) {
		for _, mail := range mails {
			if validity == request.Validity && request.Part == HeaderOnly {
				use(request, mail.Head, mail.Header)
			} else if validity == request.Validity {
				use(request, mail.Head, mail.whole)
			}
		}
	}}
}
