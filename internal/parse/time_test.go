package parse

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func window(start, end string) (string, error) {
	from, to, err := Window(start, end, noon, time.Hour, 31*oneDay)
	return from.Format(time.RFC3339) + " to " + to.Format(time.RFC3339), err
}

func TestSpellingsOfOneTimeGiveOneWindow(t *testing.T) {
	for _, start := range []string{
		"36h", "1d12h", " 36H ", "1.5d", "-36h", "now-36h", "36 hours ago", "last 36 hours", "2160min",
		"2026-03-09", "2026/3/9", "2026-03-09T00:00:00Z", "2026-03-09t00:00:00.250z", "2026-03-09 00:00", "2026-03-09 00:00:00 UTC",
		"2026-03-09T07:00:00+07:00", "2026-03-09T07:00+0700", "2026-03-08 19:00:00 -05", "2026-03-09 00:00:00 +0000 UTC", "1773014400", "1773014400000",
		"yesterday", " Yesterday 00:00 ", "since yesterday", "monday", "last Monday", "Mar 9, 2026", "9th March 2026", "March 9", "9-Mar-2026", "20260309", "2026.03.09",
		"Mon, 09 Mar 2026 00:00:00 GMT", "09/Mar/2026:01:00:00 +0100", "March 9 at 12am", "P1DT12H", "1 day and 12 hours ago",
	} {
		w, err := window(start, "")
		if got, want := w, "2026-03-09T00:00:00Z to 2026-03-10T12:00:00Z"; err != nil || got != want {
			t.Errorf("start %q: got %s, %v; want %s", start, got, err, want)
		}
	}
}

func TestWindowEnds(t *testing.T) {
	for _, c := range []struct{ start, end, want string }{
		{"", "", "2026-03-10T11:00:00Z to 2026-03-10T12:00:00Z"},
		{"", "2h", "2026-03-10T09:00:00Z to 2026-03-10T10:00:00Z"},
		{"30d", "now", "2026-02-08T12:00:00Z to 2026-03-10T12:00:00Z"},
		{"2026-03-01", "2026-03-01", "2026-03-01T00:00:00Z to 2026-03-02T00:00:00Z"},
		{"2026-03-10", "2026-03-10", "2026-03-10T00:00:00Z to 2026-03-10T12:00:00Z"},
		{"27 Feb", "3 Mar", "2026-02-27T00:00:00Z to 2026-03-04T00:00:00Z"},
		{"27 Feb", "3 Mar 00:00", "2026-02-27T00:00:00Z to 2026-03-03T00:00:00Z"},
		{"2026-01-01", "2026-01-31", "2026-01-01T00:00:00Z to 2026-02-01T00:00:00Z"},
		{"today", "", "2026-03-10T00:00:00Z to 2026-03-10T12:00:00Z"},
		{"yesterday", "yesterday", "2026-03-09T00:00:00Z to 2026-03-10T00:00:00Z"},
		{"yesterday", "today", "2026-03-09T00:00:00Z to 2026-03-10T12:00:00Z"},
		{"28/02/2026", "02/28/2026", "2026-02-28T00:00:00Z to 2026-03-01T00:00:00Z"},
		{"2:30 PM", "09:15", "2026-03-09T14:30:00Z to 2026-03-10T09:15:00Z"},
		{"the last hour", "PT15M", "2026-03-10T11:00:00Z to 2026-03-10T11:45:00Z"},
		{"1h", "2027-01-01", "2026-03-10T11:00:00Z to 2026-03-10T12:00:00Z"},
	} {
		if w, err := window(c.start, c.end); err != nil || w != c.want {
			t.Errorf("%q to %q: got %s, %v; want %s", c.start, c.end, w, err, c.want)
		}
	}
}

func TestBadWindowsNameTheirCause(t *testing.T) {
	for _, c := range []struct{ start, end, want string }{
		{"soon", "", `start "soon" is not a time`},
		{"", "03/04/2026", `end "03/04/2026" could mean 2026-04-03 or 2026-03-04`},
		{"2026-03-09 09:00 EST", "", "is not a time"},
		{"utc", "", "is not a time"},
		{"2026-02-30", "", "is not a time"},
		{"15", "", "is not a time"},
		{"1mo", "", "is not a time"},
		{"now-1M", "", "minutes or months"},
		{"1h", "2h", "is not before end"},
		{"2026-03-11", "", "not in the past"},
		{"32d", "", "longer than 744 hours"},
		{"9999999w", "", "longer than 744 hours"},
	} {
		_, err := window(c.start, c.end)
		if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q to %q: got %v, want %q", c.start, c.end, err, c.want)
		}
	}
}

func TestAnExpiryIsADurationADateOrATime(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-03-10T13:00:00Z": {"1h", "for an hour", "in 60 minutes", "PT1H", "+1h", "13:00", "until 1pm", "2026-03-10T14:00+01:00"},
		"2026-03-10T17:00:00Z": {"Tuesday 17:00", "for the next 5 hours"},
		"2026-03-11T00:00:00Z": {"today", "2026-03-10", "until Tuesday"},
		"2026-03-12T00:00:00Z": {"tomorrow", "2026-03-11", "until Wednesday", "through wednesday", "March 11"},
		"2026-03-17T12:00:00Z": {"next week"},
		"2026-03-18T00:00:00Z": {"next Tuesday", "until next Tuesday"},
		"2026-03-11T09:00:00Z": {"9:00", "tomorrow 9am"},
		"2027-03-10T00:00:00Z": {"9 March"},
	} {
		for _, text := range texts {
			if got, err := Expiry("ttl", text, noon); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("%q: got %s, %v; want %s", text, got.Format(time.RFC3339), err, want)
			}
		}
	}
	for _, text := range []string{"3M", "3600", "forever", "-1h", "1h ago", "04/05/2026"} {
		if got, err := Expiry("ttl", text, noon); !fault.Is(err, fault.InvalidArgument) {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestLastWeekdayIsNeverToday(t *testing.T) {
	for start, want := range map[string]string{ // noon is on a Tuesday
		"Tuesday":            "2026-03-10T00:00:00Z",
		"last Tuesday":       "2026-03-03T00:00:00Z",
		"since last Tuesday": "2026-03-03T00:00:00Z",
		"last tuesday 09:00": "2026-03-03T09:00:00Z",
		"last Wednesday":     "2026-03-04T00:00:00Z",
		"since last week":    "2026-03-03T12:00:00Z",
	} {
		if got, err := window(start, ""); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, %v; want %s", start, got, err, want)
		}
	}
}

func TestMinutesAreToldFromMonthsAlikeInDurationsAndTimes(t *testing.T) {
	const ambiguous = 0
	for text, want := range map[string]time.Duration{
		"3m": 3 * time.Minute, "3MIN": 3 * time.Minute, "1H30M": 90 * time.Minute, "3M20S": 200 * time.Second, "PT15M": 15 * time.Minute,
		"1d3m": oneDay + 3*time.Minute,
		"3M":   ambiguous, "3 M": ambiguous, "1Y3M": ambiguous, "1y 6m": ambiguous, "2w 1M": ambiguous, "1M2D": ambiguous, "1m 2d": ambiguous,
	} {
		if got, ok := Duration(text); got != want || ok == (want == ambiguous) {
			t.Errorf("%q: got %s, %t", text, got, ok)
		}
		end, err := Expiry("ttl", "for "+text, noon)
		switch {
		case want == ambiguous && (err == nil || !strings.Contains(err.Error(), "minutes or months")):
			t.Errorf("for %s: got %s, %v", text, end, err)
		case want != ambiguous && end.Sub(noon) != want:
			t.Errorf("for %s: got %s, %v", text, end, err)
		}
	}
}
