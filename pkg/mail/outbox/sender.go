package outbox

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/mail"

	"github.com/emersion/go-message/textproto"
)

// sendAs returns raw with another address in its From. The sender's name stays,
// and replies still go to the address that was there.
func sendAs(address string, raw []byte) ([]byte, error) {
	body := bufio.NewReader(bytes.NewReader(raw))
	header, err := textproto.ReadHeader(body)
	if err != nil {
		return nil, fmt.Errorf("read the mail's header: %w", err)
	}
	from, err := mail.ParseAddress(header.Get("From"))
	if err != nil {
		return nil, fmt.Errorf("read the mail's From: %w", err)
	}
	if !header.Has("Reply-To") && from.Address != address {
		header.Set("Reply-To", from.String())
	}
	header.Set("From", (&mail.Address{Name: from.Name, Address: address}).String())
	var out bytes.Buffer
	if err = textproto.WriteHeader(&out, header); err == nil {
		_, err = io.Copy(&out, body)
	}
	return out.Bytes(), err
}
