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
	// arrival is how long a record may take to appear.
	arrival = 5 * time.Minute
)

var (
	events, accessLogs = logs.Events.Source, logs.AccessLogs.Source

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

// A sample is the newest records of a log, in the namespace that has the most. Its Trial's
// window holds these and no others, so the right answer to any question about it is known.
type sample struct {
	logs.Trial
	records []logs.Bare
	// whole is the window that was searched, and first is the reply.
	whole logs.Trial
	first logs.Page
	err   error
}

func newProber(ctx context.Context, view *tenant.View) *prober {
	namespaces := view.XC.Namespaces()
	l := &prober{View: view, namespaces: namespaces[:min(len(namespaces), maxNamespaces)], samples: map[*logs.Source]sample{}}
	for _, source := range everyLog {
		l.samples[source] = l.takeSample(ctx, source)
	}
	l.findSites(ctx)
	return l
}

// longest stops short of the retention, where records go while they are being counted.
func (l *prober) longest(source *logs.Source) logs.Window {
	return logs.Last(min(cmp.Or(source.Retention, 7*logs.Day)-time.Hour, l.Limits.MaxWindow), l.Now.Add(-arrival))
}

func (l *prober) takeSample(ctx context.Context, source *logs.Source) (s sample) {
	window := l.longest(source)
	most := 0
	for _, namespace := range l.namespaces {
		t := logs.Trial{Source: source, Reader: l.XC, Namespace: namespace, Window: window}
		page, err := t.Search(ctx, 1)
		for _, shorter := range []time.Duration{logs.Day, time.Hour} {
			if mayBeTooLong := fault.Is(err, fault.UpstreamError) || fault.Is(err, fault.UpstreamTimeout); mayBeTooLong && shorter < window.Length() {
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

// narrow drops the records of the page's oldest instant, of which XC may have more.
func (s *sample) narrow() {
	s.Trial = s.whole
	s.records = s.first.Records
	if len(s.records) == 0 || s.first.Total <= len(s.records) {
		return
	}
	oldest := slices.MinFunc(s.records, byTime).Time
	for _, unit := range []time.Duration{time.Second, time.Millisecond} {
		start := oldest.Truncate(unit).Add(unit)
		if kept := filter(s.records, func(r logs.Bare) bool { return !r.Time.Before(start) }); len(kept) > 0 {
			s.Window.Start = start
			s.records = kept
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
		if logs.Sendable(v) && cmp.Or(n-records, cmp.Compare(value, v)) > 0 {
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
func (l *prober) requests() (all []logs.Request) {
	for _, source := range []*logs.Source{accessLogs, events} {
		s := l.samples[source]
		for _, r := range s.records {
			all = append(all, r.Access().Request)
		}
	}
	return all
}

// inEachLog runs an experiment on every log that has records.
func (l *prober) inEachLog(sources []*logs.Source, experiment func(sample) []Result) (all []Result) {
	for _, source := range sources {
		var results []Result
		s := l.samples[source]
		switch {
		case s.err != nil:
			results = []Result{unread(s.err)}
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

// An inquiry is a run of requests about a sample, which ends at the first failure.
type inquiry struct {
	sample
	failure error
}

func (q *inquiry) search(ctx context.Context, t logs.Trial, size int) (page logs.Page) {
	if q.failure == nil {
		page, q.failure = t.Search(ctx, size)
	}
	return page
}

func (q *inquiry) count(ctx context.Context, t logs.Trial) int { return q.search(ctx, t, 1).Total }

// conclude returns r if every request was answered. The sample's own search was, so one
// that XC rejects is wrong in what it added.
func (q *inquiry) conclude(r Result) Result {
	switch {
	case rejected(q.failure):
		return confirmedIf(false, "XC refused the request with 400")
	case q.failure != nil:
		return unread(q.failure)
	}
	return r
}

// compare is conclude for a result that rests on the sample's counts. Those refute nothing
// unless the window still holds just the sample.
func (q *inquiry) compare(ctx context.Context, r Result) Result {
	if r.Verdict == Refuted && q.count(ctx, q.Trial) != len(q.records) {
		r = noData("the window no longer holds just the sampled records")
	}
	return q.conclude(r)
}

func (l *prober) findSites(ctx context.Context) {
	var refs []object.Ref
	add := func(ref object.Ref) {
		if len(refs) < maxSites && ref.Name != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	for _, r := range l.requests() {
		add(r.LoadBalancerRef())
	}
	read := func(ref object.Ref) {
		if site, err := l.Site(ctx, ref); err == nil {
			l.sites = append(l.sites, site)
		} else if !fault.Is(err, fault.NotFound) {
			l.sitesErr = err
		}
	}
	for _, ref := range refs {
		read(ref)
	}
	for _, namespace := range l.namespaces {
		if len(l.sites) > 0 {
			return
		}
		first, err := l.XC.First(ctx, loadBalancers(namespace))
		l.sitesErr = cmp.Or(err, l.sitesErr)
		if first.Name != "" {
			read(first.Ref)
		}
	}
}

// withSite runs an experiment on one site after another, until one of them has data.
func (l *prober) withSite(experiment func(*waap.Site) Result) []Result {
	r := l.noSite()
	for _, site := range l.sites {
		r = experiment(site)
		if r.Verdict != NoData {
			break
		}
	}
	return []Result{r}
}

func (l *prober) noSite() Result {
	if l.sitesErr != nil {
		return unread(l.sitesErr)
	}
	return noData("there is no load balancer")
}
