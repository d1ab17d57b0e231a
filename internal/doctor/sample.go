package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	maxNamespaces = 10
	maxSites      = 5
	// arrivalDelay is how long a record may take to appear.
	arrivalDelay = 5 * time.Minute
)

var (
	events     = logs.Events.Source
	accessLogs = logs.AccessLogs.Source

	requestLogs = []*logs.Source{events, accessLogs}
	everyLog    = []*logs.Source{events, accessLogs, logs.Incidents.Source, logs.SuspiciousUsers.Source, logs.AuditLogs.Source, logs.AlertHistory.Source}
)

// A prober holds the sampled records and sites on which assumptions are tested.
type prober struct {
	*tenant.View
	namespaces []string
	samples    map[*logs.Source]sample
	// sites are a few load balancers, those with sampled records first.
	sites    []*waap.Site
	sitesErr error
}

// A sample is the newest records of a log, in the namespace that has the most. Its Trial is a
// search whose window holds these records and no others. So the right answer to any filter or
// count in that window is known.
type sample struct {
	logs.Trial
	records []logs.Bare
	// whole is the search before its window was narrowed, and first is its first page.
	whole logs.Trial
	first logs.Page
	err   error
}

func newProber(ctx context.Context, view *tenant.View) *prober {
	namespaces := view.XC.Namespaces()
	p := &prober{View: view, namespaces: namespaces[:min(len(namespaces), maxNamespaces)], samples: map[*logs.Source]sample{}}
	for _, source := range everyLog {
		p.samples[source] = p.takeSample(ctx, source)
	}
	p.findSites(ctx)
	return p
}

// longestWindow returns the longest window that is safe to count in. It starts an hour after
// the log's retention does, so that no record is deleted between two counts.
func (p *prober) longestWindow(source *logs.Source) logs.Window {
	return logs.Last(min(cmp.Or(source.Retention, 7*logs.Day)-time.Hour, p.Limits.MaxWindow), p.Now.Add(-arrivalDelay))
}

func (p *prober) takeSample(ctx context.Context, source *logs.Source) (s sample) {
	window := p.longestWindow(source)
	most := 0
	for _, namespace := range p.namespaces {
		t := logs.Trial{Source: source, Reader: p.XC, Namespace: namespace, Window: window}
		page, err := t.Search(ctx, 1)
		for _, shorter := range []time.Duration{logs.Day, time.Hour} {
			mayBeTooLong := fault.Is(err, fault.UpstreamError) || fault.Is(err, fault.UpstreamTimeout)
			if mayBeTooLong && shorter < window.Length() {
				window = logs.Last(shorter, window.End)
				t.Window = window
				page, err = t.Search(ctx, 1)
			}
		}
		s.err = cmp.Or(s.err, err)
		if page.Total > most {
			s.whole = t
			most = page.Total
		}
	}
	if most > 0 {
		s.first, s.err = s.whole.Search(ctx, logs.PageSize)
		s.narrow()
	}
	return s
}

// narrow shortens the window until the first page holds all its records. It drops those with
// the page's oldest timestamp, since XC may have more with that timestamp.
func (s *sample) narrow() {
	s.Trial = s.whole
	s.records = s.first.Records
	if len(s.records) == 0 || s.first.Total <= len(s.records) {
		return
	}
	oldest := slices.MinFunc(s.records, byTime).Time
	for _, unit := range []time.Duration{time.Second, time.Millisecond} {
		start := oldest.Truncate(unit).Add(unit)
		later := filter(s.records, func(r logs.Bare) bool { return !r.Time.Before(start) })
		if len(later) > 0 {
			s.Window.Start = start
			s.records = later
			return
		}
	}
}

func byTime(a, b logs.Bare) int { return a.Time.Compare(b.Time) }

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// commonest returns the key's commonest value that can be sent, and how many records have it.
func (s sample) commonest(key string) (value string, records int) {
	counts := s.countBy(key)
	for v, n := range counts {
		commoner := n > records || (n == records && v < value)
		if logs.Sendable(v) && commoner {
			value = v
			records = n
		}
	}
	return value, records
}

func (s sample) countBy(key string) map[string]int {
	counts := map[string]int{}
	for _, r := range s.records {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(r.RawValues(key)))) {
			counts[value]++
		}
	}
	return counts
}

// requests returns the sampled access logs and events.
func (p *prober) requests() (all []logs.Request) {
	for _, source := range []*logs.Source{accessLogs, events} {
		s := p.samples[source]
		for _, r := range s.records {
			all = append(all, r.Access().Request)
		}
	}
	return all
}

// inEachLog runs an experiment on every log that has records.
func (p *prober) inEachLog(sources []*logs.Source, experiment func(sample) []Result) (all []Result) {
	for _, source := range sources {
		var results []Result
		s := p.samples[source]
		switch {
		case s.err != nil:
			results = []Result{readFailed(s.err)}
		case len(s.records) == 0:
			results = []Result{noData("the log has no recent record")}
		default:
			results = experiment(s)
		}
		for _, r := range results {
			r.Log = source.Name
			all = append(all, r)
		}
	}
	return all
}

// A requestRun is a series of requests about a sample. After one fails, it sends no more.
type requestRun struct {
	sample
	failure error
}

func (q *requestRun) search(ctx context.Context, t logs.Trial, size int) (page logs.Page) {
	if q.failure == nil {
		page, q.failure = t.Search(ctx, size)
	}
	return page
}

func (q *requestRun) count(ctx context.Context, t logs.Trial) int { return q.search(ctx, t, 1).Total }

// conclude returns r if every request was answered. XC accepted the sample's own search, so a
// refusal is caused by what the experiment added to it.
func (q *requestRun) conclude(r Result) Result {
	if q.failure != nil {
		return refutedIfRejected(q.failure)
	}
	return r
}

// concludeFromCounts is conclude for a result that depends on the sample's counts. If records have since
// come or gone in the window, a difference refutes nothing.
func (q *requestRun) concludeFromCounts(ctx context.Context, r Result) Result {
	if r.Verdict == Refuted && q.count(ctx, q.Trial) != len(q.records) {
		r = noData("the window no longer holds just the sampled records")
	}
	return q.conclude(r)
}

// findSites reads the sites of the sampled requests. If that gives none, it reads the first
// load balancer that it finds.
func (p *prober) findSites(ctx context.Context) {
	var refs []object.Ref
	add := func(ref object.Ref) {
		if len(refs) < maxSites && ref.Name != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	for _, r := range p.requests() {
		add(r.LoadBalancerRef())
	}
	read := func(ref object.Ref) {
		if site, err := p.Site(ctx, ref); err == nil {
			p.sites = append(p.sites, site)
		} else if !fault.Is(err, fault.NotFound) {
			p.sitesErr = err
		}
	}
	for _, ref := range refs {
		read(ref)
	}
	for _, namespace := range p.namespaces {
		if len(p.sites) > 0 {
			return
		}
		first, err := p.XC.First(ctx, loadBalancers(namespace))
		p.sitesErr = cmp.Or(err, p.sitesErr)
		if first.Name != "" {
			read(first.Ref)
		}
	}
}

// onFirstSiteWithData runs an experiment on one site after another, until one of them has data.
func (p *prober) onFirstSiteWithData(experiment func(*waap.Site) Result) []Result {
	r := p.noSite()
	for _, site := range p.sites {
		r = experiment(site)
		if r.Verdict != NoData {
			break
		}
	}
	return []Result{r}
}

func (p *prober) noSite() Result {
	if p.sitesErr != nil {
		return readFailed(p.sitesErr)
	}
	return noData("there is no load balancer")
}
