package briefing

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// sharpRise is the factor by which a count must exceed that of the period before to be reported.
const sharpRise = 3

// Totals are XC's own counts, over every load balancer.
type Totals struct {
	Blocked      Trend `json:"waf_events_blocked"`
	NotBlocked   Trend `json:"waf_events_not_blocked"`
	ServerErrors Trend `json:"5xx"`
}

// A Trend is a count in the window and in the period before. Either is nil if it is not known.
type Trend struct {
	Now    *int `json:"now"`
	Before *int `json:"before"`
	// AtLeast says that the counts are lower bounds, because the sampling rate of some access logs is unknown.
	AtLeast bool `json:"at_least,omitempty"`
}

func periodBefore(window logs.Window) logs.Window {
	// XC includes both ends of a window.
	return logs.Window{Start: window.Start.Add(-window.Length()), End: window.Start.Add(-time.Millisecond)}
}

// keepsPeriodBefore reports whether a log reaches back over the period before. Where it does not,
// everything would seem new.
func (b *briefer) keepsPeriodBefore(source *logs.Source) bool {
	return source.Keeps(b.before, b.view.Now)
}

// inBothPeriods counts something in the window and in the period before, both at once. before is
// zero if the log no longer has that period.
func inBothPeriods[T any](b *briefer, source *logs.Source, count func(logs.Window) T) (now, before T) {
	if !b.keepsPeriodBefore(source) {
		return count(b.window), before
	}
	results := fanout.Map([]logs.Window{b.window, b.before}, func(period logs.Window) (T, error) { return count(period), nil })
	return results[0].Value, results[1].Value
}

// withPeriodBefore returns the window, extended over the period before if a log still has that.
func (b *briefer) withPeriodBefore(source *logs.Source) logs.Window {
	if b.keepsPeriodBefore(source) {
		return logs.Window{Start: b.before.Start, End: b.window.End}
	}
	return b.window
}

// eventCounts are the firewalls' events of one period. Both are nil if they are not known.
type eventCounts struct{ blocked, notBlocked *int }

func (b *briefer) eventTotals(ctx context.Context, week *weekOfEvents) (blocked, notBlocked Trend) {
	now, before := inBothPeriods(b, logs.Events.Source, func(period logs.Window) eventCounts { return b.countEvents(ctx, week, period) })
	return Trend{Now: now.blocked, Before: before.blocked}, Trend{Now: now.notBlocked, Before: before.notBlocked}
}

// countEvents counts the events that were read, and has XC count the namespaces where that is not all.
func (b *briefer) countEvents(ctx context.Context, week *weekOfEvents, period logs.Window) eventCounts {
	var blocked, total int
	for i := range week.judge.Events.Samples {
		event := &week.judge.Events.Samples[i].Record
		if !within(period, event.Time) || !week.hasAll(event.Namespace, period) {
			continue
		}
		total++
		if event.Outcome == logs.Blocked {
			blocked++
		}
	}

	unread := slices.DeleteFunc(slices.Clone(b.fleet.Namespaces), func(namespace string) bool { return week.hasAll(namespace, period) })
	complete := true
	results := fanout.Map(unread, func(namespace string) (logs.Counts, error) {
		scope := b.fleet.Scope(namespace, period).Where(logs.Is("type", logs.TypeWAF))
		return b.view.Count(ctx, logs.Events.Source, scope, logs.Breakdown{By: []string{"action"}})
	})
	for _, r := range results {
		b.view.Tolerate(r.Item, "security events", r.Err)
		complete = complete && r.Err == nil && len(r.Value.Gaps) == 0
		n, _ := countOf(r.Value.Groups["action"], "block")
		blocked += n
		total += r.Value.Total
	}
	if !complete {
		return eventCounts{}
	}
	return eventCounts{blocked: new(blocked), notBlocked: new(total - blocked)}
}

// countOf returns a value's count, and the words to put before it. Where XC's list is full and
// lacks the value, the count is only an upper bound.
func countOf(groups []logs.Group, value logs.Text) (n int, bound string) {
	for _, group := range groups {
		if group.Value == value {
			return group.Count, ""
		}
	}
	if len(groups) >= logs.MaxGroups {
		return groups[len(groups)-1].Count, "at most "
	}
	return 0, ""
}
