package testbed

import (
	"crypto/sha256"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// StartCalDAV serves a calendar in this process, for tests that start too many to wait for a Radicale each.
// It answers every query with all its events.
func StartCalDAV(t testing.TB) CalDAV {
	server := httptest.NewServer(&calendarServer{files: map[string]string{}})
	t.Cleanup(server.Close)
	return CalDAV{server.URL, t}
}

type calendarServer struct {
	mu    sync.Mutex
	files map[string]string
}

func (s *calendarServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const home = "/envoy/work/"
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	var responses strings.Builder
	respond := func(href, properties string) {
		const form = "<response><href>%s</href><propstat><prop>%s</prop></propstat></response>"
		fmt.Fprintf(&responses, form, href, properties)
	}
	file, exists := s.files[r.URL.Path]
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(file)))
	switch match := r.Header.Get("If-Match"); {
	case match != "" && match != etag, r.Header.Get("If-None-Match") == "*" && exists:
		w.WriteHeader(http.StatusPreconditionFailed)
	case r.Method == "PROPFIND":
		respond(home, "<current-user-principal><href>/</href></current-user-principal>"+
			"<calendar-home-set><href>/</href></calendar-home-set><resourcetype><calendar/></resourcetype>")
	case r.Method == http.MethodPut:
		s.files[r.URL.Path] = string(body)
	case r.URL.Path == home:
		for _, name := range slices.Sorted(maps.Keys(s.files)) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, s.files[name])
			} else {
				respond(name, "<calendar-data>"+html.EscapeString(s.files[name])+"</calendar-data>")
			}
		}
	case !exists:
		http.NotFound(w, r)
	case r.Method == http.MethodDelete:
		delete(s.files, r.URL.Path)
	default:
		w.Header().Set("ETag", etag)
		fmt.Fprint(w, file)
	}
	if r.Method == "PROPFIND" || r.Method == "REPORT" {
		w.WriteHeader(http.StatusMultiStatus)
		fmt.Fprint(w, "<multistatus>", responses.String(), "</multistatus>")
	}
}
