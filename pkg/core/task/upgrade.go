package task

import (
	"encoding/json"
	"strings"
)

// Version is the format in which tasks are stored. Format 1 had no calls, and
// its searches and moves had one "place" where format 2 has "places".
const Version = 2

// UnmarshalJSON reads a task of any format up to Version.
func (t *Task) UnmarshalJSON(data []byte) error {
	type fields Task
	err := json.Unmarshal(data, (*fields)(t))
	if t.Version == 1 {
		t.Version = Version
	}
	return err
}

// UnmarshalJSON also reads a search of format 1.
func (s *Search) UnmarshalJSON(data []byte) error {
	type fields Search
	stored := struct {
		*fields
		Place Place `json:"place"`
	}{fields: (*fields)(s)}
	err := json.Unmarshal(data, &stored)
	if stored.Place != (Place{}) {
		s.Places, s.Ran = []Place{stored.Place}, true
	}
	return err
}

// UnmarshalJSON also reads a move of format 1.
func (m *Move) UnmarshalJSON(data []byte) error {
	type fields Move
	stored := struct {
		*fields
		Place Place `json:"place"`
	}{fields: (*fields)(m)}
	err := json.Unmarshal(data, &stored)
	if stored.Place != (Place{}) {
		m.Places = []Place{stored.Place}
	}
	return err
}

// provenanceInFormat1 looks a URL up as format 1 recorded it: with no scheme
// and no final slash. It may have stood in a quotation, so it needs a yes.
func (c Context) provenanceInFormat1(url string) Provenance {
	_, rest, isURL := strings.Cut(url, "://")
	if !isURL || strings.Contains(rest, "@") {
		return Unseen
	}
	return min(InMaterial, c.Seen[Digest(strings.TrimSuffix(rest, "/"))])
}
