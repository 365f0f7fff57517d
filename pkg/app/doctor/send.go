package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
)

// roundTrip does once, with test mails, what tasks do with real ones.
func (e *exam) roundTrip(ctx context.Context) []Check {
	if !e.Send || !e.canRead {
		return nil
	}
	const done = "stored a test mail in " + policy.WaitingFolder + ", and read, moved and removed it"
	const fix = "check that the mailbox has room, and may make folders"
	checks := []Check{outcome("store", done, e.storeMoveAndRemove(ctx), fix)}
	if e.canSend {
		checks = append(checks, e.send(ctx)...)
	}
	return checks
}

// testMail is from Envoy to itself, so no run takes it for a request. A random word in its subject finds it again.
func (e *exam) testMail() (o message.Outgoing, word string) {
	word = strings.ToLower(rand.Text())
	_, domain, _ := strings.Cut(e.cfg.Address, "@")
	to := cmp.Or(e.cfg.Rules().SecretAddress(), e.cfg.Address)
	return message.Outgoing{
		From: message.Address{Name: "Envoy", Addr: e.cfg.Address}, To: []string{to}, ReplyTo: to,
		Subject: "Envoy test " + word, ID: word + ".envoy@" + domain, Date: e.Now,
		Markdown: "`envoy doctor --send` wrote this. You can delete it.",
	}, word
}

func (e *exam) storeMoveAndRemove(ctx context.Context) error {
	mail, _ := e.testMail()
	raw, err := message.Compose(mail)
	if err != nil {
		return err
	}
	set, err := e.box.Append(ctx, mailbox.Delivery{
		Folder: policy.WaitingFolder, Raw: raw, MessageID: mail.ID, Flags: []mailbox.Flag{mailbox.Seen}, Locate: true,
	})
	if err != nil {
		return err
	}
	if _, err = e.box.Fetch(ctx, set); err == nil {
		_, err = e.box.Move(ctx, set, "Trash", false)
	}
	if err != nil {
		return errors.Join(err, e.box.Remove(ctx, set))
	}
	if set, err = e.box.Find(ctx, "Trash", mail.ID); err == nil && set.UIDs.Len() == 0 {
		return errors.New("the test mail was moved to Trash, and is not there")
	}
	return cmp.Or(err, e.box.Remove(ctx, set))
}

func (e *exam) send(ctx context.Context) []Check {
	mail, word := e.testMail()
	raw, err := message.Compose(mail)
	if err == nil {
		refused, sendErr := e.out.Send(ctx, e.cfg.Address, mail.To, raw)
		if err = sendErr; refused != nil {
			err = errors.New("the server refused a mail to " + e.bestAddress() + ": " + refused[0].Reason)
		}
	}
	const plusFix = "check `address`; if the server has no plus addresses, delete trust.tag"
	if err != nil {
		return []Check{outcome("send", "", err, plusFix)}
	}
	began := time.Now()
	arrived, err := e.await(ctx, word)
	if err != nil {
		return []Check{outcome("send", "", err, plusFix)}
	}
	heads, err := e.box.Heads(ctx, arrived)
	detail := fmt.Sprintf("a mail to %s came back in %.0f s", e.bestAddress(), time.Since(began).Seconds())
	if len(heads) > 0 {
		detail += changesOnTheWay(mail, message.ParseHeader(heads[0].Header))
	}
	check := outcome("send", detail, err, "run this again later")
	if watched, _ := e.box.Resolve(ctx, e.Folder); arrived.Folder != watched.Name {
		check.Status, check.Detail = Fail, fmt.Sprintf("%s, but in the folder %q", detail, arrived.Folder)
		check.Fix = "add a filter at the provider that keeps mail to Envoy in " + watched.Name
	}
	checks := append([]Check{check}, e.sentCopy(ctx, word)...)
	if err := e.box.Remove(ctx, arrived); err != nil {
		checks = append(checks, warning("send", err.Error(), "delete the test mail by hand"))
	}
	return checks
}

// await looks for the test mail in the watched folder, and at last in every other.
func (e *exam) await(ctx context.Context, word string) (mailbox.Set, error) {
	for deadline := time.Now().Add(e.Patience); ; time.Sleep(e.Patience / 30) {
		if found, err := e.find(ctx, e.Folder, word); err != nil || found.UIDs.Len() > 0 {
			return found, err
		} else if time.Now().After(deadline) {
			break
		}
	}
	folders, err := e.box.Folders(ctx)
	for _, f := range folders {
		// Gmail's archive holds all mail, sent mail included.
		if found, _ := e.find(ctx, f.Name, word); found.UIDs.Len() > 0 && f.Role != "Sent" && f.Role != "Archive" {
			return found, nil
		}
	}
	return mailbox.Set{}, cmp.Or(err, fmt.Errorf("a mail to %s did not arrive in %v", e.bestAddress(), e.Patience))
}

// find opens the folder afresh, since some servers show new mail only then.
func (e *exam) find(ctx context.Context, folder, word string) (mailbox.Set, error) {
	if _, err := e.box.Scan(ctx, folder, 0); err != nil {
		return mailbox.Set{}, err
	}
	return e.box.Search(ctx, mailbox.Query{Folder: folder, Subject: word})
}

// changesOnTheWay lists what the provider did to a mail on its way. Envoy copes with each of these.
func changesOnTheWay(sent message.Outgoing, got message.Header) (list string) {
	if got.From.Addr != sent.From.Addr {
		list += "; its From became " + got.From.Addr
	}
	if got.ID != sent.ID {
		list += "; its Message-ID was replaced"
	}
	if !slices.ContainsFunc(got.ReplyTo, func(a message.Address) bool { return a.Addr == sent.ReplyTo }) {
		list += "; its Reply-To was dropped, so replies do not go to the secret address"
	}
	return list
}

// sentCopy compares what the provider does with smtp.saves_sent, and removes the copy.
func (e *exam) sentCopy(ctx context.Context, word string) []Check {
	filed, err := e.find(ctx, "Sent", word)
	saves := filed.UIDs.Len() > 0
	if saves {
		err = e.box.Remove(ctx, filed)
	}
	switch {
	case err != nil && !errors.Is(err, mailbox.ErrNoFolder):
		return []Check{warning("send", err.Error(), "delete the test mail from Sent by hand")}
	case saves && !e.cfg.SavesSent():
		return []Check{warning("send", "the provider files sent mail itself, so Sent gets two copies",
			"set smtp.saves_sent = true")}
	case !saves && e.cfg.SavesSent():
		return []Check{warning("send", "the provider has filed no copy in Sent so far",
			"if none comes, set smtp.saves_sent = false")}
	}
	return nil
}
