package briefing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/spike"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// historyLength is how far before the window a site's usual traffic is looked for. With
	// a week, a quiet Sunday is compared with the last one.
	historyLength = 7 * logs.Day
	// An hour is silent with less than this share of the usual requests.
	silentShare = 0.05
	// minMissing is the fewest requests whose absence is worth a finding.
	minMissing = 30
)

// A volume is the requests of one site, by the hour.
type volume struct {
	// hours are oldest first, and cover the history and the window. XC gives only whole
	// hours of the clock, and may leave out those without requests.
	hours []logs.Period
	// lastHour is the hour that ends with the window.
	lastHour logs.Period
}

// volumeFindings gives one for each site of a namespace that is flooded or has lost its traffic.
func (b *briefer) volumeFindings(ctx context.Context, namespace string) ([]Finding, error) {
	volumes, err := b.readVolumes(ctx, namespace)
	var findings []Finding
	for name, v := range volumes {
		site := siteRef(namespace, name)
		if b.leavesOut(site) {
			continue
		}
		history := v.history(b.window)
		usual := spike.UsualOf(v.within(history), time.Hour, history)
		if f, found := v.flood(b.window, usual); found && history.Length() > 0 {
			f.About = site
			f.What = site.ID() + f.What
			findings = append(findings, f)
		}
		if f, found := v.silence(history, usual); found {
			f.About = site
			f.What = site.ID() + f.What
			findings = append(findings, f)
		}
	}
	return findings, err
}

func (b *briefer) readVolumes(ctx context.Context, namespace string) (map[string]*volume, error) {
	volumes := map[string]*volume{}
	end := b.window.End
	byHour := xc.Sampling{Start: b.window.Start.Add(-historyLength), End: end, Step: time.Hour, Range: time.Hour}
	step, err := b.view.XC.RequestRates(ctx, namespace, byHour, func(site string, points []xc.Point) {
		v := &volume{lastHour: logs.Period{Start: end.Add(-time.Hour)}}
		for _, p := range points {
			v.hours = append(v.hours, hourOf(p))
		}
		volumes[site] = v
	})
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	if step > time.Hour {
		return nil, fault.New(fault.ResponseInvalid, "XC gave one rate for each %s, and not for each hour", step).Then("ask about a shorter window")
	}
	latest := xc.Sampling{Start: end.Add(-time.Minute), End: end, Step: time.Minute, Range: time.Hour}
	_, err = b.view.XC.RequestRates(ctx, namespace, latest, func(site string, points []xc.Point) {
		if volumes[site] != nil && len(points) > 0 {
			volumes[site].lastHour = hourOf(points[len(points)-1])
		}
	})
	if err != nil {
		return nil, err
	}
	return volumes, nil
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

// flood finds an hour of the window that is high by the rule for spikes. The finding's text
// is to follow the site's name.
func (v *volume) flood(window logs.Window, usual spike.Usual) (Finding, bool) {
	isHigh := func(hour logs.Period) bool { return usual.IsHigh(float64(hour.Count) / time.Hour.Minutes()) }
	usualPeak := int(math.Round(usual.Peak * time.Hour.Minutes()))
	if isHigh(v.lastHour) {
		return Finding{
			Severity: posture.High, Kind: Flood, weight: v.lastHour.Count,
			What: fmt.Sprintf(" had %d requests in the last hour. The busiest hour of a typical day has %d.", v.lastHour.Count, usualPeak),
		}, true
	}
	high := slices.DeleteFunc(v.within(window), func(hour logs.Period) bool { return !isHigh(hour) })
	if len(high) == 0 {
		return Finding{}, false
	}
	worst := slices.MaxFunc(high, func(a, b logs.Period) int { return a.Count - b.Count })
	return Finding{
		Severity: posture.Medium, Kind: Flood, weight: worst.Count,
		What: fmt.Sprintf(" had %d requests in the hour from %s, and has calmed down since. The busiest hour of a typical day has %d.",
			worst.Count, logs.Stamp(worst.Start), usualPeak),
	}, true
}

// silence finds that the window ends with silent hours in which every earlier day had
// requests. The finding's text is to follow the site's name.
func (v *volume) silence(history logs.Window, usual spike.Usual) (Finding, bool) {
	maxSilent := int(silentShare * usual.Mean * time.Hour.Minutes())
	if v.lastHour.Count > maxSilent {
		return Finding{}, false
	}
	since := v.lastHour.Start
	requests := v.lastHour.Count
	expected := v.leastOnEarlierDays(since, history)
	for range 23 { // after a day, the silence is its own history
		earlier := since.Add(-time.Hour)
		if v.at(earlier) > maxSilent {
			break
		}
		since = earlier
		requests += v.at(since)
		expected += v.leastOnEarlierDays(since, history)
	}
	if expected < minMissing || float64(requests) > silentShare*float64(expected) {
		return Finding{}, false
	}
	return Finding{
		Severity: posture.High, Kind: TrafficGone, weight: expected,
		What: fmt.Sprintf(" has had %s since %s. Every earlier day had at least %d in those hours.",
			prose.Count(requests, "request"), logs.Stamp(since), expected),
	}, true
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
