package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Provider is what Envoy knows of a mail provider.
type Provider struct {
	Name       string
	Domains    []string
	IMAP, SMTP string
	AuthservID string
	SavesSent  bool
	OAuth      bool
	// NoPlus says that mail to name+tag@ does not arrive.
	NoPlus bool
	// Hint says how to get a login that works.
	Hint string
}

func providers() []Provider {
	return []Provider{
		{"gmail", []string{"gmail.com", "googlemail.com"}, "imaps://imap.gmail.com", "smtps://smtp.gmail.com", "mx.google.com", true, true, false,
			"Gmail needs an app password, or set [oauth] and run `envoy login`"},
		{"microsoft", []string{"outlook.com", "hotmail.com", "live.com", "msn.com"}, "imaps://outlook.office365.com", "smtp://smtp.office365.com:587", "microsoft", true, true, false,
			"Microsoft takes no password: set oauth.client_id and run `envoy login`"},
		{"icloud", []string{"icloud.com", "me.com", "mac.com"}, "imaps://imap.mail.me.com", "smtp://smtp.mail.me.com:587", "*.icloud.com", false, false, false,
			"iCloud needs an app-specific password"},
		{"fastmail", []string{"fastmail.com", "fastmail.fm"}, "imaps://imap.fastmail.com", "smtps://smtp.fastmail.com", "*.messagingengine.com", false, false, false,
			"Fastmail needs an app password with access to IMAP and SMTP"},
		{"yahoo", []string{"yahoo.com", "ymail.com"}, "imaps://imap.mail.yahoo.com", "smtps://smtp.mail.yahoo.com", "*.yahoo.com", true, false, true,
			"Yahoo needs an app password"},
		{"proton", []string{"proton.me", "protonmail.com", "pm.me"}, "imap://127.0.0.1:1143", "smtp://127.0.0.1:1025", "mail.protonmail.ch", true, false, false,
			"Proton Bridge must be running, and takes its own password, not the account's"},
	}
}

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
