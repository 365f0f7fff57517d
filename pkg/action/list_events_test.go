package action_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/core/task"
	"envoy/pkg/test/testbed/world"
)

// BenchmarkMonthAmong10000Events lists a month of a feed, since with a feed no server narrows the events down first.
// They cover ten years, and one in twenty repeats weekly without end.
func BenchmarkMonthAmong10000Events(b *testing.B) {
	const count, layout = 10_000, "20060102T150405"
	var events strings.Builder
	for i := range count {
		start := time.Date(2021, 1, 1, 8+i%9, 0, 0, 0, time.UTC).AddDate(0, 0, i*3650/count)
		fmt.Fprintf(&events, "BEGIN:VEVENT\nUID:%d\nDTSTAMP:20270101T000000Z\nSUMMARY:Meeting %[1]d\nDESCRIPTION:%s\n"+
			"DTSTART;TZID=Europe/Berlin:%s\nDTEND;TZID=Europe/Berlin:%s\nORGANIZER:mailto:ada@example.org\n"+
			"ATTENDEE;PARTSTAT=ACCEPTED:mailto:ada@example.org\nATTENDEE;CN=Kofi:mailto:kofi@example.com\n",
			i, strings.Repeat("agenda ", 30), start.Format(layout), start.Add(time.Hour).Format(layout))
		if i%20 == 0 {
			events.WriteString("RRULE:FREQ=WEEKLY\n")
		}
		events.WriteString("BEGIN:VALARM\nACTION:DISPLAY\nDESCRIPTION:Soon\nTRIGGER:-PT5M\nEND:VALARM\nEND:VEVENT\n")
	}
	feed := []byte("BEGIN:VCALENDAR\n" + events.String() + "END:VCALENDAR\n")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(feed)
	}))
	defer server.Close()
	w := world.New(b)
	w.Settings["calendar.feeds"] = `["` + server.URL + `"]`
	cfg := w.Config()
	request := task.CallRequest{Action: "list_events", Args: `{"from": "2030-03-01", "until": "2030-03-31"}`}
	for b.Loop() {
		kit := &action.Kit{Config: cfg, Now: w.Now, Calendar: cfg.Calendars()}
		env := action.Env{Kit: kit, Task: &task.Task{Role: task.Owner}}
		calls, err := action.Prepare(b.Context(), env, request)
		w.Must(err)
		result, err := action.Perform(b.Context(), env, calls[0])
		w.Must(err)
		w.Contains(result.Text, "e500 | ", "list again from there")
		w.Lacks(result.Text, "Could not read")
	}
}
