package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"envoy/pkg/test/testbed/world"
)

// site serves the same HTML at every path, and counts its requests.
func (s scene) site(html string) (url string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<h1>At %s</h1>%s", r.URL.Path, html)
	}))
	s.T.Cleanup(server.Close)
	return server.URL, hits
}

func fetching(urls ...string) string {
	list, _ := json.Marshal(urls)
	return `{"fetch_urls": ` + string(list) + `, "status": "gathering"}`
}

func TestPagesOfTheRequestsHostAreFreeAndOthersNeedAYes(t *testing.T) {
	s := newScene(t)
	s.Settings["web.allow_private"] = "true"
	other, otherHits := s.site("Elsewhere.")
	home, homeHits := s.site(`<script>track()</script><a href="/prices">Prices</a> <a href="` + other +
		`/review">Review</a>`)
	s.Ask("Shop", "Look at "+home+"/shop.")
	s.play(fetching(home+"/shop"), fetching(home+"/prices", home+"/prices?leak=notes"), fetching(other+"/review"))
	s.Contains(s.prompt(-1), "# At /shop", "# At /prices", "is in nothing that you have read")
	s.Lacks(s.prompt(-1), "track()")
	s.Contains(s.question().Text, other+"/review")
	if homeHits.Load() != 2 || otherHits.Load() != 0 {
		t.Fatalf("the sites had %d and %d requests, want 2 and 0", homeHits.Load(), otherHits.Load())
	}
	s.decide("yes")
	s.play(world.Say("It is fine."))
	s.Contains(s.prompt(-1), "Elsewhere.")
}

func TestEleventhPageNeedsAYes(t *testing.T) {
	s := newScene(t)
	s.Settings["web.allow_private"] = "true"
	home, hits := s.site("")
	var urls []string
	for i := range 11 {
		urls = append(urls, fmt.Sprint(home, "/page", i))
	}
	s.Ask("Pages", fmt.Sprint(urls))
	s.play(fetching(urls[:10]...), fetching(urls[10]))
	if s.Contains(s.question().Text, urls[10]); hits.Load() != 10 {
		t.Errorf("%d pages were fetched, want 10", hits.Load())
	}
}

func TestPrivateAddressIsNotFetchedUnlessConfigured(t *testing.T) {
	s := newScene(t)
	home, hits := s.site("")
	s.Ask("Router", "Look at "+home+"/status")
	s.play(fetching(home+"/status"), world.Say("I cannot."))
	if s.Contains(s.prompt(-1), "the address is private"); hits.Load() != 0 {
		t.Error("the page was fetched")
	}
}
