package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/mail/verify"
)

// recentMails is how many of an owner's newest mails are looked at.
const recentMails = 100

func (e *exam) imap(ctx context.Context) []Check {
	account := e.cfg.IMAPAccount()
	capabilities, err := e.box.Capabilities(ctx)
	const fix = "check imap.url, and that this machine can reach it"
	check := outcome("imap", account.Username+" at "+account.URL.Host, err, fix)
	check.Facts = strings.Join(capabilities, " ")
	if err != nil {
		return []Check{check}
	}
	checks := []Check{check}
	if !slices.Contains(capabilities, "UIDPLUS") && !slices.Contains(capabilities, "IMAP4rev2") {
		checks = append(checks, warning("imap",
			"the server lacks UIDPLUS, so spent continuations stay behind, marked as deleted",
			"let your mail program expunge now and then"))
	}
	return append(checks, e.folders(ctx)...)
}

func (e *exam) folders(ctx context.Context) []Check {
	folders, err := e.box.Folders(ctx)
	var names, roles []string
	for _, f := range folders {
		names = append(names, f.Name)
		if f.Role != "" {
			roles = append(roles, f.Role)
		}
	}
	if err == nil {
		_, err = e.box.Search(ctx, mailbox.Query{Folder: e.Folder, Unread: true})
	}
	e.canRead = err == nil
	detail := fmt.Sprintf("%d, among them %s", len(names), strings.Join(append(roles, "INBOX"), ", "))
	checks := []Check{outcome("folders", detail, err, "give --folder one of: "+strings.Join(names, ", "))}

	local, _, _ := strings.Cut(e.cfg.Address, "@")
	_, plus, _ := strings.Cut(local, "+")
	isPlus := func(name string) bool { return strings.EqualFold(name, plus) }
	if e.cfg.Preset().FilesPlus && slices.ContainsFunc(names, isPlus) && !isPlus(e.Folder) {
		checks = append(checks, Check{
			Name: "folders", Status: Fail,
			Detail: fmt.Sprintf("the provider files mail to Envoy in the folder %q, which is not watched", plus),
			Fix:    fmt.Sprintf("rename that folder to %q, or watch it with --folder", e.cfg.Preset().Quirks.ParentAs),
		})
	}
	return checks
}

// owners says, for each owner, whether their latest mail to Envoy would start a
// task, and the same of their latest mail that has Envoy in Cc.
func (e *exam) owners(ctx context.Context) (checks []Check) {
	if !e.canRead {
		return nil
	}
	for _, owner := range e.cfg.Owners {
		direct, copied, err := e.latestFrom(ctx, owner)
		switch {
		case err != nil:
			checks = append(checks, outcome("owner", "", err, "run this again later"))
		case direct.UIDs.Len()+copied.UIDs.Len() == 0:
			checks = append(checks, warning("owner", "there is no mail from "+owner+" to check yet",
				"mail "+e.bestAddress()+" from there, and run this again"))
		}
		if direct.UIDs.Len() > 0 {
			checks = append(checks, e.checkProof(ctx, direct, "the latest mail from "+owner))
		}
		if copied.UIDs.Len() > 0 {
			checks = append(checks, e.checkProof(ctx, copied, "the latest mail from "+owner+" with Envoy in Cc"))
		}
	}
	return checks
}

// latestFrom reads the recipients itself, since Gmail's search matches only whole words.
func (e *exam) latestFrom(ctx context.Context, owner string) (direct, copied mailbox.Set, err error) {
	set, err := e.box.Search(ctx, mailbox.Query{Folder: e.Folder, From: owner})
	if err != nil {
		return direct, copied, err
	}
	uids := set.UIDs.Slice()
	set.UIDs = mailbox.UIDsOf(uids[max(len(uids)-recentMails, 0):]...)
	heads, err := e.box.Heads(ctx, set)
	for _, head := range heads {
		h := message.ParseHeader(head.Header)
		set.UIDs = mailbox.UIDsOf(head.UID)
		switch {
		case h.From.Addr != owner || h.Automatic || e.cfg.Rules().OriginOf(h) == policy.Foreign:
		case slices.ContainsFunc(h.Cc, func(a message.Address) bool { return e.cfg.Rules().IsSelf(a.Addr) }):
			copied = set
		default:
			direct = set
		}
	}
	return direct, copied, err
}

// secretAddress never holds the tag, because what doctor prints gets pasted in public.
func (e *exam) secretAddress() string {
	return strings.Replace(e.cfg.Address, "@", "+TAG@", 1) + " (TAG is trust.tag)"
}

func (e *exam) bestAddress() string {
	if e.cfg.Trust.Tag != "" {
		return e.secretAddress()
	}
	return e.cfg.Address
}

func (e *exam) checkProof(ctx context.Context, set mailbox.Set, what string) Check {
	raw, err := e.box.Fetch(ctx, set)
	h, verifier := message.ParseHeader(raw), verify.Verifier{AuthservID: e.cfg.Trust.AuthservID}
	verdict := verify.Verdict{Proven: true, Reason: "it went to the secret address"}
	switch origin := e.cfg.Rules().OriginOf(h); {
	case err != nil:
	case origin == policy.Claimed || verifier.Failed(h):
		verdict, err = verifier.Verify(ctx, h, raw)
	case origin != policy.Vouched:
		return warning("owner", what+" is not plainly addressed to Envoy (an old tag or a Bcc is not)",
			"send one to "+e.bestAddress())
	}
	if err != nil || verdict.Proven {
		return outcome("owner", what+" is proven: "+verdict.Reason, err, "run this again later")
	}
	fix, top := "write to "+e.secretAddress(), verify.TopAuthservID(h)
	if e.cfg.Trust.Tag == "" {
		fix = "set trust.tag to a dozen random letters and digits, and " + fix
	}
	if len(h.To)+len(h.Cc) > 1 {
		fix = "to prove mail that others get too, have your domain sign it with DKIM; otherwise " + fix
	}
	if would, _ := (verify.Verifier{AuthservID: top}).Verify(ctx, h, nil); verdict.Failed {
		fix = "send through your domain's own server, or mend its SPF and DKIM records"
	} else if would.Proven {
		fix = fmt.Sprintf("if %s is your own receiving server, set trust.authserv_id = %q; or %s", top, top, fix)
	}
	return Check{
		Name: "owner", Status: Fail, Fix: fix, Facts: "the topmost results are by " + cmp.Or(top, "nobody"),
		Detail: what + " is not proven, so mail like it needs confirming: " + verdict.Reason,
	}
}

func (e *exam) smtp(ctx context.Context) []Check {
	account := e.cfg.SMTPAccount()
	extensions, err := e.out.Check(ctx)
	e.canSend = err == nil
	const fix = "check smtp.url, and that this machine can reach it"
	check := outcome("smtp", account.Username+" at "+account.URL.Host, err, fix)
	check.Facts = strings.Join(extensions, ", ")
	return []Check{check}
}
