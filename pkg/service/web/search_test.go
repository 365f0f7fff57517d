package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestSearchSendsOnlyTheWordsAndListsSources(t *testing.T) {
	url := site(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.URL.String(); got != "/searx/search?format=json&q=gh+K%C3%B6ln+%26+Bonn" {
			t.Errorf("asked for %s", got)
		}
		result := `{"title":"Hotel\nRhein","url":"https://hotel.example/","content":"From 89 euros."}`
		fmt.Fprintf(w, `{"results":[%s%s]}`, strings.Repeat(result+",", 20), result)
	})
	want := "8 results." + strings.Repeat("\n\nHotel Rhein\nhttps://hotel.example/\nFrom 89 euros.", 8)
	for _, path := range []string{"/searx", "/searx/", "/searx/search"} {
		if got, err := Search(t.Context(), url+path, "!!gh Köln & Bonn"); got != want {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
}

func TestFailedSearchIsNotAnEmptyOne(t *testing.T) {
	other := site(t, func(http.ResponseWriter, *http.Request) { t.Error("the query was redirected") })
	saying := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"search.formats": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"302":            http.RedirectHandler(other, http.StatusFound).ServeHTTP,
		"web.search":     saying("<html>"),
		"CAPTCHA":        saying(`{"results":[],"unresponsive_engines":[["duckduckgo","CAPTCHA"]]}`),
	} {
		if _, err := Search(t.Context(), site(t, handler), "hotels"); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
