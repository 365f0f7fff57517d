package account

import "strings"

// Cause is what a server's refusal means.
type Cause int

// The causes that Envoy acts on.
const (
	Unknown    Cause = iota
	Busy             // it passes by itself, whatever its code says
	Full             // the mailbox has no room
	Expunged         // another client removed some of the mail
	WantsID          // the client must name itself first (RFC 2971)
	TooLarge         // the mail is over the server's size limit
	BadSender        // the account may not send from this address
	SendingOff       // the account may not use SMTP
)

const (
	waitHint  = "the provider is throttling this account; a later run carries on"
	quotaHint = "the account has sent all that its provider allows in a day; the mail goes when that is over"
)

// wordings holds what IMAP and SMTP servers say, in lower case. Their codes
// alone mislead, so the first row whose words occur in a refusal decides.
var wordings = [...]struct {
	words string
	cause Cause
	hint  string
}{
	// Gmail
	{"command or bandwidth limits", Busy, waitHint}, // its code is OVERQUOTA
	{"too many simultaneous connections", Busy, "Gmail allows 15 connections; close some other mail programs"},
	{" 5.4.5 ", Busy, quotaHint},
	// Exchange
	{"request is throttled", Busy, waitHint},
	{"server unavailable", Busy, ""},
	{"authenticated but not connected", Busy, "if this lasts, check imap.username and that IMAP is on for the mailbox"},
	{"messages no longer exist", Expunged, ""},
	{"submissionquotaexceeded", Busy, quotaHint},
	{"sendasdenied", BadSender, ""},
	{" 5.7.60 ", BadSender, ""},
	{" 5.7.139 ", SendingOff, `SMTP AUTH is off; an administrator can allow "Authenticated SMTP" for this mailbox`},
	// 163 and 126
	{"unsafe login", WantsID, ""},
	// Postfix, which judges the sender only at RCPT
	{"sender address rejected", BadSender, ""},
	// IMAP's response codes (RFC 5530), and Yahoo's THROTTLED
	{"[unavailable]", Busy, ""},
	{"[inuse]", Busy, ""},
	{"[serverbug]", Busy, ""},
	{"[throttled]", Busy, waitHint},
	{"[overquota]", Full, ""},
	{"[expungeissued]", Expunged, ""},
	// SMTP's enhanced codes (RFC 3463)
	{" 5.1.7 ", BadSender, ""},
	{" 5.1.8 ", BadSender, ""},
	{" 5.2.3 ", TooLarge, ""},
	{" 5.3.4 ", TooLarge, ""},
	// Servers that give no code
	{"message size exceeds", TooLarge, ""},
	{"message too large", TooLarge, ""},
	{"message too big", TooLarge, ""},
	{"over quota", Full, ""},
}

// Explain says what a refusal means, given its codes and its text. The hint may be empty.
func Explain(refusal string) (cause Cause, hint string) {
	refusal = strings.ToLower(refusal)
	for _, row := range wordings {
		if strings.Contains(refusal, row.words) {
			return row.cause, row.hint
		}
	}
	return Unknown, ""
}
