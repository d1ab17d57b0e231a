package spike

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestARateIsHighOnlyAgainstTheSitesOwnUpsAndDowns(t *testing.T) {
	const hourly = 600 // ten a minute
	for name, c := range map[string]struct {
		days int
		// extra adds requests to some hours of the history.
		extra         map[int]int
		notHigh, high float64
	}{
		"a level site":                         {days: 3, notHigh: 29, high: 30},
		"a rush at every noon":                 {days: 3, extra: map[int]int{12: 5400, 36: 5400, 60: 5400}, notHigh: 199, high: 200},
		"a flood on one day":                   {days: 3, extra: map[int]int{30: 600_000}, notHigh: 29, high: 30},
		"a flood across midnight":              {days: 6, extra: map[int]int{47: 600_000, 48: 600_000}, notHigh: 29, high: 30},
		"a flood in a history of only a day":   {days: 1, extra: map[int]int{20: 600_000}, notHigh: 29, high: 30},
		"a rush on five working days of seven": {days: 7, extra: map[int]int{9: 5400, 33: 5400, 57: 5400, 81: 5400, 105: 5400}, notHigh: 199, high: 200},
	} {
		history := logs.Last(time.Duration(c.days)*logs.Day, time.Date(2030, 1, 9, 0, 0, 0, 0, time.UTC))
		var timeline []logs.Period
		for hour := range 24 * c.days {
			timeline = append(timeline, logs.Period{Start: history.Start.Add(time.Duration(hour) * time.Hour), Count: hourly + c.extra[hour]})
		}
		usual := UsualOf(timeline, time.Hour, history)
		const rounding = 1e-9
		if usual.IsHigh(c.notHigh) || !usual.IsHigh(c.high+rounding) {
			t.Errorf("%s: with %+v, rates should be high from %g on", name, usual, c.high)
		}
	}
}
