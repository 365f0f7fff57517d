package web

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// Unsubscribe makes the one-click request of RFC 8058. A stranger chose the
// URL, so it must be https and public whatever AllowPrivate says, and a
// redirect is a failure.
func (c *Client) Unsubscribe(ctx context.Context, address string) error {
	form := strings.NewReader("List-Unsubscribe=One-Click")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, form)
	if err != nil || request.URL.Scheme != "https" || request.URL.User != nil {
		return errors.New("one click needs an https URL with no user name or password")
	}
	request.Header = http.Header{"User-Agent": {userAgent}, "Content-Type": {"application/x-www-form-urlencoded"}}
	public := *c
	public.AllowPrivate = false
	_, err = public.send(request, noRedirect)
	return failure("unsubscribe", err)
}
