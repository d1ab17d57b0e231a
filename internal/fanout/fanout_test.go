package fanout_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
)

func TestAPanicCostsOnlyItsOwnResult(t *testing.T) {
	got := fanout.Map([]int{2, 0, 3}, func(n int) (int, error) { return 6 / n, nil })
	if got[0] != (fanout.Result[int, int]{Item: 2, Value: 3}) || got[1].Err == nil || got[2].Value != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestSixteenRunAtOnce(t *testing.T) {
	for items, want := range map[int]time.Duration{16: time.Second, 17: 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			fanout.Map(make([]int, items), func(n int) (int, error) { time.Sleep(time.Second); return n, nil })
			if took := time.Since(start); took != want {
				t.Errorf("%d items took %v", items, took)
			}
		})
	}
}

func TestAllReportsTheFirstStepThatFailedNotTheFastest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := errors.New("slow")
		err := fanout.All(
			func() error { return nil },
			func() error { time.Sleep(time.Second); return slow },
			func() error { return errors.New("fast") },
		)
		if !errors.Is(err, slow) {
			t.Errorf("got %v", err)
		}
	})
}
