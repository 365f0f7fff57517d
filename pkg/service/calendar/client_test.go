package calendar

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"envoy/pkg/mail/account"
	"envoy/pkg/test/testbed"
)

func clientOf(address, name string, feeds ...string) *Client {
	login := account.Account{Username: "envoy", Hint: "check it"}
	login.Password = func(context.Context) (string, error) { return "secret", nil }
	if address != "" {
		login.URL, _ = url.Parse(address)
	}
	return &Client{Owner: owner, Account: login, Name: name, Feeds: feeds}
}

func listSpring(t *testing.T, c *Client) Listing {
	t.Helper()
	l, err := c.List(t.Context(), springtime)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnRadicale(t *testing.T) {
	radicale, ctx := testbed.StartRadicale(t), t.Context()
	radicale.Do("MKCALENDAR", "home/", "")
	radicale.Do("PUT", "home/crit%20one.ics", crit.Data)
	client := clientOf(radicale.URL, "envoy/Work")
	before := listSpring(t, client)
	equal(t, brief(before.Events), "03-21 09:00-10:00 Crit, 03-25 09:00-10:00 Crit, 04-01 09:00-10:00 Crit, "+
		"04-04 09:00-10:00 Last")
	e, ref := editor, before.Events[1].Ref
	e.Server, _ = client.Discover(ctx)
	equal(t, e.SaveTo, radicale.URL+"/envoy/work/")
	get := func() Object {
		o, err := client.Get(ctx, ref)
		equal(t, err, nil)
		return o
	}
	next := func() Editor {
		e.Mark += "x"
		return e
	}
	write := func(c Change, err error) Change {
		equal(t, err, nil)
		left, err := client.Write(ctx, c)
		equal(t, err, nil)
		_, err = client.Write(ctx, c)
		equal(t, err, nil)
		c.After = left
		return c
	}

	t.Run("changes happen once and are undone in turn", func(t *testing.T) {
		moved := write(next().Save(get(), ref.Slot, false, Edit{Start: at("2030-03-26 11:00"), Title: "A, b"}))
		contains(t, brief(listSpring(t, client).Events), "03-26 11:00-12:00 A, b", "!03-25")
		gone := write(next().Cancel(get(), ref.Slot, true))
		equal(t, len(listSpring(t, client).Events), 0)
		version := versionOf(gone)
		for _, change := range []Change{gone, moved} {
			back := write(next().Restore(change.made(), change.Data, get().Data))
			equal(t, versionOf(back) > version, true)
			version = versionOf(back)
		}
		equal(t, brief(listSpring(t, client).Events), brief(before.Events))
	})
	t.Run("an edit made meanwhile stays", func(t *testing.T) {
		saved, _ := next().Save(get(), ref.Slot, true, Edit{Title: "Mine"})
		cancelled, _ := next().Cancel(get(), ref.Slot, true)
		radicale.Do("PUT", "home/crit%20one.ics", strings.ReplaceAll(crit.Data, "Crit", "Theirs"))
		for _, c := range []Change{saved, cancelled} {
			_, err := client.Write(ctx, c)
			equal(t, err, ErrChanged)
		}
		contains(t, get().Data, "Theirs")
	})
	t.Run("a new series is stored", func(t *testing.T) {
		write(next().Add(Edit{Title: "Gym", Start: at("2030-03-27 07:00"), End: at("2030-03-27 08:00"),
			Repeat: "FREQ=WEEKLY"}))
		contains(t, brief(listSpring(t, client).Events), "03-27 07:00-08:00 Gym", "04-03 07:00-08:00 Gym")
	})
	t.Run("an event is found by its whole UID", func(t *testing.T) {
		found, _ := client.Find(ctx, crit.Data)
		equal(t, found.URL, ref.URL)
		found, err := client.Find(ctx, strings.ReplaceAll(crit.Data, "UID:u1", "UID:u"))
		equal(t, err, nil)
		equal(t, found.Data, "")
	})
	t.Run("a wrong name lists the right ones", func(t *testing.T) {
		_, err := clientOf(radicale.URL, "Wrok").Discover(ctx)
		contains(t, err, "Wrok", "envoy/home")
	})
}

// hosted answers as the large providers do: behind the well-known URL, with scheduling, and with other collections.
func hosted(home, report string) http.HandlerFunc {
	response := func(href, props string) string {
		return "<d:response><d:href>" + href + "</d:href><d:propstat><d:prop>" + props + "</d:prop></d:propstat>" +
			"<d:propstat><d:prop><d:displayname/><c:calendar-data/></d:prop></d:propstat></d:response>"
	}
	calendar := func(name, kind, privilege string) string {
		return response("/home/"+name+"/", `<d:resourcetype><d:collection/><c:calendar/></d:resourcetype>`+
			`<c:supported-calendar-component-set><c:comp name="`+kind+`"/></c:supported-calendar-component-set>`+
			`<d:current-user-privilege-set><d:privilege><d:`+privilege+`/></d:privilege>`+
			`</d:current-user-privilege-set>`)
	}
	answers := map[string]string{
		"/dav": response("/dav", "<d:current-user-principal><d:href>/me/</d:href></d:current-user-principal>"),
		"/me/": response("/me/", "<c:calendar-home-set><d:href>"+home+"/home/</d:href></c:calendar-home-set>"+
			"<c:calendar-user-address-set><d:href>/me/</d:href><d:href>mailto:Ada@example.org</d:href>"+
			"</c:calendar-user-address-set><c:schedule-outbox-URL><d:href>/out/</d:href></c:schedule-outbox-URL>"),
		"/home/": response("/home/", "<d:resourcetype><d:collection/></d:resourcetype>") +
			calendar("tasks", "VTODO", "all") + calendar("shared", "VEVENT", "read") +
			calendar("own", "VEVENT", "write"),
		"/home/own/": response("/home/own/", "") + report,
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/.well-known/caldav" {
			http.Redirect(w, r, "/dav", http.StatusMovedPermanently)
		} else if answers[r.URL.Path] == "" || r.Method == http.MethodGet {
			http.NotFound(w, r)
		} else {
			w.WriteHeader(http.StatusMultiStatus)
			fmt.Fprint(w, `<d:multistatus xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">`,
				answers[r.URL.Path], "</d:multistatus>")
		}
	}
}

func reported(name, data string) string {
	return "<d:response><d:href>/home/own/" + name + "</d:href><d:propstat><d:prop><c:calendar-data>" + data +
		"</c:calendar-data></d:prop></d:propstat></d:response>"
}

func TestWhatCannotBeReadIsNamedBesideWhatCan(t *testing.T) {
	address := serve(t, hosted("", reported("a.ics", file(vevent(weekly)))+reported("cut.ics", "BEGIN:VCALENDAR")))
	feeds := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Referer() != "" {
			t.Errorf("a feed got %v", r.Header)
		}
		switch r.URL.Path {
		case "/token-moved":
			http.Redirect(w, r, "/token-good", http.StatusFound)
		case "/token-good":
			fmt.Fprint(w, file(vevent(weekly), vevent("DTSTART:20300322|SUMMARY:Fair")))
		case "/token-page":
			fmt.Fprint(w, "<html>Please sign in</html>")
		}
	})
	down := "http://" + testbed.UnusedAddr(t) + "/token"
	client := clientOf(address, "", feeds+"/token-moved", feeds+"/token-page", down)
	l := listSpring(t, client)
	equal(t, len(l.Events), 4)
	equal(t, l.Events[1].URL, address+"/home/own/a.ics")
	equal(t, len(l.Unread), 4)
	contains(t, l.Unread, `"shared": `, "404", "cut.ics", "feed 2: it is not", "feed 3: reach", "!token")
	server, _ := client.Discover(t.Context())
	equal(t, fmt.Sprint(server.SaveTo, server.Schedules), address+"/home/own/["+ada+"]")
}

func TestThePasswordStaysWithTheProvider(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another server was reached") })
	redirects := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) }
	for _, handler := range []http.HandlerFunc{redirects, hosted(other, "")} {
		_, err := clientOf(serve(t, handler), "").Discover(t.Context())
		contains(t, err, "does not get the password")
	}
	for pair, want := range map[string]bool{
		"https://caldav.icloud.com https://p12-caldav.icloud.com:443": true,
		"https://caldav.icloud.com http://caldav.icloud.com":          false,
		"https://caldav.icloud.com https://noticloud.com":             false,
		"https://dav.example.co.uk https://other.co.uk":               false,
		"https://192.0.2.1 https://198.51.2.1":                        false,
	} {
		home, _ := url.Parse(strings.Fields(pair)[0])
		next, _ := url.Parse(strings.Fields(pair)[1])
		equal(t, fmt.Sprint(pair, sameProvider(home, next)), fmt.Sprint(pair, want))
	}
}

func TestAWriteWhoseAnswerIsLostCountsAsMade(t *testing.T) {
	kept := make(chan string, 1)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			equal(t, r.Header.Get("If-None-Match"), "*")
			body, _ := io.ReadAll(r.Body)
			kept <- string(body)
			panic(http.ErrAbortHandler)
		} else if len(kept) == 0 {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, <-kept)
	})
	e := editor
	e.SaveTo = address + "/"
	change, _ := e.Add(Edit{Title: "Away", Start: at("2030-03-30"), AllDay: true})
	left, err := clientOf(address, "").Write(t.Context(), change)
	equal(t, err, nil)
	contains(t, left, "SUMMARY:Away")
}
