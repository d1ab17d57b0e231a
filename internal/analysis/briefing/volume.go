package briefing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/spike"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// historyLength is how far before the window a site's usual traffic is looked for. With
	// a week, a quiet Sunday is compared with the last one.
	historyLength = 7 * logs.Day
	// silentShare is the share of the usual requests below which an hour is silent.
	silentShare = 0.05
	// minMissing is the fewest requests whose absence is worth a finding.
	minMissing = 30
)

// A volume is the requests of one site, by the hour.
type volume struct {
	site object.Ref
	// hours are oldest first, and cover the history and the window. XC gives only whole
	// hours of the clock, and may leave out those without requests.
	hours []logs.Period
	// lastHour is the hour that ends with the window.
	lastHour logs.Period
}

// volumeFindings gives a finding for each site of a namespace that is flooded or has lost its traffic.
func (b *briefer) volumeFindings(ctx context.Context, namespace string) ([]Finding, error) {
	end := b.window.End
	lastHours := map[string]logs.Period{}
	latest := xc.Sampling{Start: end.Add(-time.Minute), End: end, Step: time.Minute, Range: time.Hour}
	_, err := b.view.XC.RequestRates(ctx, namespace, latest, func(site string, points []xc.Point) {
		if len(points) > 0 {
			lastHours[site] = hourOf(points[len(points)-1])
		}
	})
	if err != nil {
		return nil, err
	}

	bySite := map[string][]Finding{}
	byHour := xc.Sampling{Start: b.window.Start.Add(-historyLength), End: end, Step: time.Hour, Range: time.Hour}
	step, err := b.view.XC.RequestRates(ctx, namespace, byHour, func(site string, points []xc.Point) {
		v := volume{site: siteRef(namespace, site), lastHour: cmp.Or(lastHours[site], logs.Period{Start: end.Add(-time.Hour)})}
		for _, p := range points {
			v.hours = append(v.hours, hourOf(p))
		}
		if !b.leavesOut(v.site) {
			bySite[site] = v.findings(b.window)
		}
	})
	if step > time.Hour {
		return nil, fault.New(fault.ResponseInvalid, "XC gave one rate for each %s, and not for each hour", step).Then("ask about a shorter window")
	}
	return slices.Concat(slices.Collect(maps.Values(bySite))...), err
}

// findings compares the window with the site's history. A site with no history gives no finding.
func (v *volume) findings(window logs.Window) []Finding {
	history := v.history(window)
	if history.Length() == 0 {
		return nil
	}
	usual := spike.UsualOf(v.within(history), time.Hour, history)
	return slices.Concat(v.flood(window, usual), v.silence(history, usual))
}

func hourOf(p xc.Point) logs.Period {
	return logs.Period{Start: p.Until.Add(-time.Hour), Count: int(math.Round(p.Values[xc.RequestRate] * time.Hour.Seconds()))}
}

// history returns the time before the window, from the site's first request on. It is empty
// for a site that is new.
func (v *volume) history(window logs.Window) logs.Window {
	for _, hour := range v.hours {
		if hour.Count > 0 && hour.Start.Before(window.Start) {
			return logs.Window{Start: hour.Start, End: window.Start}
		}
	}
	return logs.Window{Start: window.Start, End: window.Start}
}

// within returns the hours that start in a window.
func (v *volume) within(window logs.Window) []logs.Period {
	return slices.DeleteFunc(slices.Clone(v.hours), func(hour logs.Period) bool {
		return hour.Start.Before(window.Start) || !hour.Start.Before(window.End)
	})
}

// at returns the requests of the hour that holds t.
func (v *volume) at(t time.Time) int {
	i, exact := slices.BinarySearchFunc(v.hours, t, func(hour logs.Period, t time.Time) int { return hour.Start.Compare(t) })
	if !exact {
		i--
	}
	if i < 0 || t.Sub(v.hours[i].Start) >= time.Hour {
		return 0
	}
	return v.hours[i].Count
}

// flood finds an hour of the window that is high by the rule for spikes.
func (v *volume) flood(window logs.Window, usual spike.Usual) []Finding {
	isHigh := func(hour logs.Period) bool { return usual.IsHigh(float64(hour.Count) / time.Hour.Minutes()) }
	usualPeak := int(math.Round(usual.Peak * time.Hour.Minutes()))
	if isHigh(v.lastHour) {
		return []Finding{{
			Severity: posture.High, Kind: Flood, About: v.site, rank: v.lastHour.Count,
			What: fmt.Sprintf("%s had %d requests in the last hour. The busiest hour of a typical day has %d.", v.site.ID(), v.lastHour.Count, usualPeak),
		}}
	}
	high := slices.DeleteFunc(v.within(window), func(hour logs.Period) bool { return !isHigh(hour) })
	if len(high) == 0 {
		return nil
	}
	worst := slices.MaxFunc(high, func(a, b logs.Period) int { return a.Count - b.Count })
	return []Finding{{
		Severity: posture.Medium, Kind: Flood, About: v.site, rank: worst.Count,
		What: fmt.Sprintf("%s had %d requests in the hour from %s, and has calmed down since. The busiest hour of a typical day has %d.",
			v.site.ID(), worst.Count, logs.Stamp(worst.Start), usualPeak),
	}}
}

// silence finds that the window ends with silent hours in which every earlier day had
// requests.
func (v *volume) silence(history logs.Window, usual spike.Usual) []Finding {
	maxSilent := int(silentShare * usual.Mean * time.Hour.Minutes())
	if v.lastHour.Count > maxSilent {
		return nil
	}
	since := v.lastHour.Start
	requests := v.lastHour.Count
	expected := v.leastOnEarlierDays(since, history)
	// After a day, the silence would be compared with itself.
	const maxEarlierHours = 23
	for range maxEarlierHours {
		earlier := since.Add(-time.Hour)
		if v.at(earlier) > maxSilent {
			break
		}
		since = earlier
		requests += v.at(since)
		expected += v.leastOnEarlierDays(since, history)
	}
	if expected < minMissing || float64(requests) > silentShare*float64(expected) {
		return nil
	}
	return []Finding{{
		Severity: posture.High, Kind: TrafficGone, About: v.site, rank: expected,
		What: fmt.Sprintf("%s has had %s since %s. Every earlier day had at least %d in those hours.",
			v.site.ID(), prose.Count(requests, "request"), logs.Stamp(since), expected),
	}}
}

// leastOnEarlierDays returns the fewest requests that any earlier day had in the hour that
// holds t, or in the hour before or after it: a nightly job that runs late is no outage.
// It is 0 if the history has no such day.
func (v *volume) leastOnEarlierDays(t time.Time, history logs.Window) int {
	var counts []int
	// The history's first hour may be a part of one.
	for day := t.Add(-logs.Day); day.Sub(history.Start) >= 2*time.Hour; day = day.Add(-logs.Day) {
		counts = append(counts, v.at(day.Add(-time.Hour)), v.at(day), v.at(day.Add(time.Hour)))
	}
	if len(counts) == 0 {
		return 0
	}
	return slices.Min(counts)
}
