package activity

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// ChangeLookback is how long before a failure a change still counts as just before it.
	ChangeLookback = 2 * time.Hour
	maxChanges     = 3
	maxPaths       = 3
)

// A Failure is the errors of one load balancer that share a cause.
type Failure struct {
	Namespace    string `json:"namespace"`
	LoadBalancer string `json:"load_balancer"`
	Status       int    `json:"status"`
	Details      string `json:"details"`
	Reason
	// Requests is how many the Records stand for, since access logs are sampled.
	Requests int `json:"requests"`
	Records  int `json:"records"`
	// Since is when its largest burst began, and FirstSeen any earlier error of the window.
	Since     time.Time    `json:"since"`
	FirstSeen time.Time    `json:"first_seen,omitzero"`
	LastSeen  time.Time    `json:"last_seen"`
	Paths     []Tally      `json:"paths"`
	Example   string       `json:"example_request_id,omitempty"`
	Changes   []logs.Audit `json:"changes_just_before,omitempty"`
	// MoreChanges counts the earlier ones that are not listed.
	MoreChanges int `json:"more_changes,omitempty"`
}

// Failures groups the records of errors by cause: the commonest server error,
// the commonest client error, and so on in turns, so that neither class hides the other.
func Failures(records []logs.Access) []Failure {
	type key struct {
		namespace, loadBalancer, details string
		status                           int
		Reason
	}
	groups := map[key][]logs.Access{}
	for _, a := range records {
		k := key{namespace: a.Namespace, loadBalancer: a.LoadBalancer, details: a.Details, status: a.Status, Reason: ReasonFor(a)}
		groups[k] = append(groups[k], a)
	}
	failures := make([]Failure, 0, len(groups))
	for k, group := range groups {
		f := Failure{Namespace: k.namespace, LoadBalancer: k.loadBalancer, Status: k.status, Details: k.details, Reason: k.Reason, Records: len(group), Example: group[0].ID}
		paths := map[Tally]int{}
		moments := make([]logs.Period, len(group))
		var requests float64
		for i, a := range group {
			requests += a.Weight()
			paths[Tally{What: a.Path}] += int(math.Round(a.Weight()))
			moments[i] = logs.Period{Start: a.Time, Count: 1}
		}
		slices.SortFunc(moments, func(a, b logs.Period) int { return a.Start.Compare(b.Start) })
		const noStep = 0 // a moment has no length
		f.SetStart(moments[0].Start, Burst(moments, noStep)[0].Start)
		f.LastSeen = moments[len(moments)-1].Start
		f.Requests = int(math.Round(requests))
		f.Paths = Commonest(paths)[:min(len(paths), maxPaths)]
		failures = append(failures, f)
	}
	slices.SortFunc(failures, func(a, b Failure) int {
		return cmp.Or(b.Status/100-a.Status/100, b.Requests-a.Requests, a.Since.Compare(b.Since), cmp.Compare(a.Example, b.Example))
	})
	// Start with the server errors, and put a client error after each.
	alternating := slices.DeleteFunc(slices.Clone(failures), func(f Failure) bool { return f.Status < firstServerErrorStatus })
	clientErrors := failures[len(alternating):]
	for i, f := range clientErrors {
		alternating = slices.Insert(alternating, min(2*i+1, len(alternating)), f)
	}
	return alternating
}

// filters select the failure's records and no others. They test all that [Failures] groups by.
func (f *Failure) filters() []logs.Filter {
	byWAF := logs.Filter{Field: "waf_action", Op: logs.Ne, Value: wafBlocks}
	if f.Reason == blockedByWAF {
		byWAF.Op = logs.Eq
	}
	return []logs.Filter{
		logs.Is("load_balancer", f.LoadBalancer),
		logs.Is("status", strconv.Itoa(f.Status)),
		logs.Like("details", f.Details),
		byWAF,
	}
}

// SetStart records when the first error was, and when the burst began.
func (f *Failure) SetStart(first, burst time.Time) {
	f.Since = burst
	f.FirstSeen = time.Time{}
	if first.Before(burst) {
		f.FirstSeen = first
	}
}

// Burst returns the consecutive periods that hold most of a timeline's errors. The timeline is
// oldest first and not empty.
//
// One stray error on Monday must not become the start of Friday's outage. So a run of periods
// gains a point for each error, and loses points while there are none, at a quarter of the
// average error rate. It ends when its score falls below zero. The run with the best score wins.
func Burst(timeline []logs.Period, step time.Duration) []logs.Period {
	const share = 0.25
	total := 0
	for _, p := range timeline {
		total += p.Count
	}
	span := timeline[len(timeline)-1].Start.Sub(timeline[0].Start) + step
	rate := share * float64(total) / float64(max(span, 1))
	var best []logs.Period
	from := 0
	score := 0.0
	bestScore := 0.0
	for i, p := range timeline {
		silence := max(0, p.Start.Sub(timeline[max(0, i-1)].Start)-step)
		score -= rate * float64(silence)
		if score < 0 {
			from = i
			score = 0
		}
		score += float64(p.Count)
		if score >= bestScore {
			best = timeline[from : i+1]
			bestScore = score
		}
	}
	if len(best) == len(timeline) {
		return best
	}
	return Burst(best, step) // without the distant lone errors, nearer ones stand out
}

// SetRecentChanges picks, from an audit log of writes, the last changes that took effect
// before the failure began.
func (f *Failure) SetRecentChanges(log []logs.Audit) {
	changes := slices.DeleteFunc(slices.Clone(log), func(a logs.Audit) bool {
		return a.Status >= firstErrorStatus || a.Time.After(f.Since) || a.Time.Before(f.Since.Add(-ChangeLookback))
	})
	f.Changes = changes[:min(len(changes), maxChanges)]
	f.MoreChanges = len(changes) - len(f.Changes)
}
