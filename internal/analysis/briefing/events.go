package briefing

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// events are the firewalls' events of the week that ends with the window, and their judge.
// One day seldom holds enough of them to judge by, and the other tools judge by the week too.
type events struct {
	// judge is never nil. If err is set, it knows of no event.
	judge *triage.Judge
	err   error
	// week is the time that was read. It is longer if the window is.
	week logs.Window
	// sampled has the namespaces of whose events some were not read.
	sampled map[string]bool
}

func (b *briefer) readEvents(ctx context.Context) *events {
	length := max(b.window.Length(), min(evidence.Lookback, b.view.Limits.MaxWindow))
	e := &events{week: logs.Last(length, b.window.End)}
	e.judge, e.err = triage.GatherBriefly(ctx, b.gatherer, b.trafficIn(e.week, b.fleet.Namespaces...))
	if e.err != nil {
		b.view.Missed(b.namespace, "security events", e.err)
		e.judge = triage.WithoutEvents(ctx, b.gatherer, b.trafficIn(e.week, b.fleet.Namespaces...))
	}
	e.sampled = sampledNamespaces(e.judge.Events)
	return e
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
func (e *events) hasAll(namespace string, period logs.Window) bool {
	return e.err == nil && !e.sampled[namespace] && !period.Start.Before(e.week.Start)
}

// during returns the events of a period that were read and pass a test, newest first.
func (e *events) during(period logs.Window, test func(*logs.Event) bool) []evidence.Sample[logs.Event] {
	var found []evidence.Sample[logs.Event]
	for i := range e.judge.Events.Samples {
		s := &e.judge.Events.Samples[i]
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
