package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"envoy/pkg/mail/account"
)

// Provider is what Envoy knows of a mail provider.
type Provider struct {
	Name       string
	Domains    []string
	IMAP, SMTP string
	CalDAV     string
	AuthservID string
	SavesSent  bool
	// OAuth says that it takes a token, and NoPassword that it takes nothing else.
	OAuth, NoPassword bool
	// NoPlus says that mail to name+tag@ does not arrive, and NoPlusSender that none can be sent from it.
	NoPlus, NoPlusSender bool
	// FilesPlus says that mail to name+tag@ goes to the folder named tag, if there is one.
	FilesPlus bool
	Quirks    account.Quirks
	// Hint says how to get a login that works.
	Hint string
}

func providers() []Provider {
	return []Provider{{
		Name: "gmail", Domains: []string{"gmail.com", "googlemail.com"},
		IMAP: "imaps://imap.gmail.com", SMTP: "smtps://smtp.gmail.com", AuthservID: "mx.google.com",
		SavesSent: true, OAuth: true,
		Hint: "Gmail needs an app password, or set [oauth] and run `envoy login`",
	}, {
		Name: "microsoft", Domains: []string{"outlook.com", "hotmail.com", "live.com", "msn.com"},
		IMAP: "imaps://outlook.office365.com", SMTP: "smtp://smtp.office365.com:587", AuthservID: "microsoft",
		SavesSent: true, OAuth: true, NoPassword: true, NoPlusSender: true, Quirks: account.Quirks{Connections: 3},
		Hint: "Microsoft takes no password: set oauth.client_id and run `envoy login`",
	}, {
		Name: "icloud", Domains: []string{"icloud.com", "me.com", "mac.com"},
		IMAP: "imaps://imap.mail.me.com", SMTP: "smtp://smtp.mail.me.com:587", AuthservID: "*.icloud.com",
		CalDAV: "https://caldav.icloud.com", NoPlusSender: true,
		Hint: "iCloud needs an app-specific password",
	}, {
		Name: "fastmail", Domains: []string{"fastmail.com", "fastmail.fm"},
		IMAP: "imaps://imap.fastmail.com", SMTP: "smtps://smtp.fastmail.com", AuthservID: "*.messagingengine.com",
		CalDAV:    "https://caldav.fastmail.com/dav/",
		FilesPlus: true, Quirks: account.Quirks{Parent: "Envoy", ParentAs: "Envoy tasks"},
		Hint: "Fastmail needs an app password with access to IMAP and SMTP",
	}, {
		Name: "yahoo", Domains: []string{"yahoo.com", "ymail.com"},
		IMAP: "imaps://imap.mail.yahoo.com", SMTP: "smtps://smtp.mail.yahoo.com", AuthservID: "*.yahoo.com",
		SavesSent: true, NoPlus: true,
		Hint: "Yahoo needs an app password",
	}, {
		Name: "proton", Domains: []string{"proton.me", "protonmail.com", "pm.me"},
		IMAP: "imap://127.0.0.1:1143", SMTP: "smtp://127.0.0.1:1025", AuthservID: "mail.protonmail.ch",
		SavesSent: true, Quirks: account.Quirks{FolderRoot: "Folders"},
		Hint: "Proton Bridge must be running, and takes its own password, not the account's",
	}}
}

// Preset returns the mail provider. The zero Provider is any other server.
func (c *Config) Preset() Provider { return c.preset }

// ProviderNames lists the presets.
func ProviderNames() (names []string) {
	for _, p := range providers() {
		names = append(names, p.Name)
	}
	return names
}

// findProvider goes by the provider's name, else by the IMAP server, else by
// the address. The zero Provider is any other server.
func findProvider(name, imapURL, address string) (Provider, error) {
	_, domain, _ := strings.Cut(address, "@")
	for _, p := range providers() {
		byAddress := slices.Contains(p.Domains, domain) && (imapURL == "" || host(imapURL) == host(p.IMAP))
		byServer := host(imapURL) == host(p.IMAP) && p.Name != "proton" // loopback could be anything
		if name == p.Name || name == "" && (byAddress || byServer) {
			return p, nil
		}
	}
	if name != "" {
		return Provider{}, fmt.Errorf("provider is %q, and must be one of %q", name, ProviderNames())
	}
	return Provider{}, nil
}

// ProviderOf returns the named provider or, with no name, the address's.
func ProviderOf(name, address string) (Provider, error) {
	return findProvider(tidy(name), "", tidy(address))
}

func host(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
