package briefing

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A weekOfEvents is the firewalls' events of the week that ends with the window, and their judge.
// One day seldom holds enough of them to judge by, and the other tools judge by the week too.
type weekOfEvents struct {
	// judge is never nil. If err is set, it knows of no event.
	judge *triage.Judge
	err   error
	// covers is the time that was read. It is longer than a week if the window is.
	covers logs.Window
	// sampled has the namespaces in which only some events were read.
	sampled map[string]bool
}

func (b *briefer) readEvents(ctx context.Context) *weekOfEvents {
	length := max(b.window.Length(), min(evidence.Lookback, b.view.Limits.MaxWindow))
	week := &weekOfEvents{covers: logs.Last(length, b.window.End)}
	traffic := b.trafficIn(week.covers, b.fleet.Namespaces...)
	week.judge, week.err = triage.GatherBriefly(ctx, b.gatherer, traffic)
	if week.err != nil {
		b.view.Missed(b.namespace, "security events", week.err)
		week.judge = triage.WithoutEvents(ctx, b.gatherer, traffic)
	}
	week.sampled = sampledNamespaces(week.judge.Events)
	return week
}

// sampledNamespaces returns the namespaces in which a set lacks some of the matching records.
func sampledNamespaces[R evidence.Record](set evidence.Set[R]) map[string]bool {
	sampled := map[string]bool{}
	for _, gap := range set.Gaps {
		sampled[gap.Namespace] = true
	}
	for _, s := range set.Samples {
		if s.Flood != nil {
			sampled[s.Record.Common().Namespace] = true
		}
	}
	return sampled
}

// hasAll reports whether every event of a namespace in a period was read, so that XC need
// not be asked about them again.
func (week *weekOfEvents) hasAll(namespace string, period logs.Window) bool {
	return week.err == nil && !week.sampled[namespace] && !period.Start.Before(week.covers.Start)
}

// during returns the events of a period that were read and pass a test, newest first.
func (week *weekOfEvents) during(period logs.Window, test func(*logs.Event) bool) []evidence.Sample[logs.Event] {
	var found []evidence.Sample[logs.Event]
	for i := range week.judge.Events.Samples {
		s := &week.judge.Events.Samples[i]
		if within(period, s.Record.Time) && test(&s.Record) {
			found = append(found, *s)
		}
	}
	return found
}

// within includes both ends of the period, as XC does.
func within(period logs.Window, t time.Time) bool {
	return !t.Before(period.Start) && !t.After(period.End)
}
