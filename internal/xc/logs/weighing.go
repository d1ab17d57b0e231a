package logs

import (
	"math"
	"slices"
	"time"
)

// A tally is some records, and the requests that they stand for.
type tally struct{ records, requests float64 }

func (t tally) plus(records, weight float64) tally {
	return tally{records: t.records + records, requests: t.requests + records*weight}
}

// meanWeight returns the mean weight of the tally's records, or usual if it has none.
func (t tally) meanWeight(usual float64) float64 {
	if t.records == 0 {
		return usual
	}
	return t.requests / t.records
}

// A weighing tallies records in the groups and periods of a count.
type weighing struct {
	counts  Counts
	total   tally
	groups  map[string]map[Text]tally
	periods []tally
}

func newWeighing(counts Counts) *weighing {
	w := &weighing{counts: counts, groups: map[string]map[Text]tally{}, periods: make([]tally, len(counts.Timeline))}
	for name := range counts.Groups {
		w.groups[name] = map[Text]tally{}
	}
	return w
}

// addRecords counts each of some records so many times.
func (w *weighing) addRecords(records []weighable, times float64) {
	for _, r := range records {
		weight := weightOf(r.rate)
		w.total = w.total.plus(times, weight)
		for name, values := range r.groups {
			for _, value := range values {
				w.addToGroup(name, value, times, weight)
			}
		}
		w.addToPeriod(r.time, times, weight)
	}
}

// addCounts adds XC's counts of records that all have one weight.
func (w *weighing) addCounts(c Counts, weight float64) {
	w.total = w.total.plus(float64(c.Total), weight)
	for name, groups := range c.Groups {
		for _, g := range groups {
			w.addToGroup(name, g.Value, float64(g.Count), weight)
		}
	}
	for _, p := range c.Timeline {
		w.addToPeriod(p.Start, float64(p.Count), weight)
	}
}

func (w *weighing) addToGroup(name string, value Text, records, weight float64) {
	if values := w.groups[name]; values != nil {
		values[value] = values[value].plus(records, weight)
	}
}

func (w *weighing) addToPeriod(when time.Time, records, weight float64) {
	i, exact := slices.BinarySearchFunc(w.counts.Timeline, when, func(p Period, t time.Time) int { return p.Start.Compare(t) })
	if !exact {
		i--
	}
	if i >= 0 {
		w.periods[i] = w.periods[i].plus(records, weight)
	}
}

// requests scales the counts. A record that w has not weighed gets the mean weight of the
// sampled records in its group or period, or else of the whole sample, or else 1.
func (w *weighing) requests(sample *weighing) Requests {
	usual := sample.total.meanWeight(1)
	scale := func(records int, known, sampled tally) int {
		unweighed := max(float64(records)-known.records, 0)
		return int(math.Round(known.requests + unweighed*sampled.meanWeight(usual)))
	}
	incomplete := w.total.records < float64(w.counts.Total)
	out := Requests{
		Counts:    w.counts,
		Records:   w.counts.Total,
		Estimated: incomplete && sample.total.records > 0,
		AtLeast:   incomplete && sample.total.records == 0,
	}
	out.Total = scale(out.Records, w.total, sample.total)
	for i, period := range out.Timeline {
		out.Timeline[i].Count = scale(period.Count, w.periods[i], sample.periods[i])
	}
	for name, known := range w.groups {
		// A value that is rare among the records may be common among the requests.
		byValue := map[Text]Group{}
		for value := range known {
			byValue[value] = Group{Value: value}
		}
		for _, g := range w.counts.Groups[name] {
			byValue[g.Value] = g
		}
		groups := []Group{}
		for value, g := range byValue {
			g.Count = scale(g.Count, known[value], sample.groups[name][value])
			groups = append(groups, g)
		}
		slices.SortFunc(groups, largestFirst)
		out.Groups[name] = groups[:min(len(groups), MaxGroups)]
	}
	return out
}
