package verify

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"

	"envoy/pkg/mail/message"
)

func TestOneClickNeedsOneSignatureOverBothHeaders(t *testing.T) {
	const (
		target = "List-Unsubscribe: <https://lists.example.net/leave>\r\n"
		post   = "List-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"
		list   = target + post + mail
	)
	v := Verifier{LookupTXT: func(context.Context, string) ([]string, error) {
		return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key[ed25519.SeedSize:])}, nil
	}}
	good, half := sign(t, list, "example.org"), sign(t, list, "example.org", "From", "List-Unsubscribe")
	for name, c := range map[string]struct {
		raw  string
		want bool
	}{
		"signed":            {good, true},
		"by a service":      {sign(t, list, "example.net"), true},
		"unsigned":          {list, false},
		"one header signed": {half, false},
		"each signed alone": {sign(t, half, "example.org", "From", "List-Unsubscribe-Post"), false},
		"not offered":       {sign(t, target+mail, "example.org"), false},
		"changed":           {strings.Replace(good, "/leave", "/stay", 1), false},
		"another on top":    {"List-Unsubscribe: <https://other.example/>\r\n" + good, false},
	} {
		if got := v.OneClick(t.Context(), message.ParseHeader([]byte(c.raw)), []byte(c.raw)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
