package spike

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestAnEarlierFloodMovesNoBaselineWhereverItFallsInTheHour(t *testing.T) {
	window := logs.Last(48*time.Hour, time.Date(2030, 1, 3, 0, 0, 0, 0, time.UTC))
	for minute := range 60 {
		counts := logs.Counts{Step: time.Hour}
		for hour := range 48 {
			counts.Timeline = append(counts.Timeline, logs.Period{Start: window.Start.Add(time.Duration(hour) * time.Hour), Count: 60})
		}
		counts.Timeline[20].Count += 300 * (60 - minute)
		counts.Timeline[21].Count += 300 * minute
		if got := baseline(counts, window, upperQuartile); got != 1 {
			t.Errorf("with a flood from minute %d, it is %g", minute, got)
		}
	}
}
