package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Group is the requests to one site that have one cause and got the same judgement.
type Group struct {
	ID           string `json:"cause"`
	Namespace    string `json:"namespace"`
	LoadBalancer string `json:"load_balancer"`
	// Path is the commonest, with {id} for each ID, and Paths is how many there are if more than one.
	Path  logs.Text `json:"path"`
	Paths int       `json:"paths,omitempty"`
	Cause
	Requests  int       `json:"requests"`
	Clients   int       `json:"clients"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Judgement Judgement `json:"-"`
	// Why is the evidence on the newest request, which is the example.
	Why     string `json:"why"`
	Example string `json:"example_request_id,omitempty"`
	// Stray says that the group is unclear, but that blocking it harms no user: see [Ruling.Stray].
	Stray bool `json:"-"`
	// Samples are its events, newest first.
	Samples []*evidence.Sample[logs.Event] `json:"-"`
}

// A groupBuilder is a group while its requests are being added.
type groupBuilder struct {
	Group
	clients evidence.ClientCount
	paths   map[string]int
}

// Groups sorts some of a firewall's events, which come newest first. A request with several
// causes is in a group for each. The groups with the most clients come first.
func (j *Judge) Groups(samples []evidence.Sample[logs.Event]) []Group {
	type key struct {
		causeOnSite
		Judgement
	}
	all := map[key]*groupBuilder{}
	contents := contentCache{}
	for i := range samples {
		s := &samples[i]
		if !IsDetection(s.Record) {
			continue
		}
		r := j.requestOf(&s.Record, s.Count, contents)
		ruling := j.rule(r)
		for _, cause := range j.causesBehind(r, ruling) {
			k := key{cause.causeOnSite, ruling.Judgement}
			if all[k] == nil {
				all[k] = newGroupBuilder(r, cause.Cause, ruling)
			}
			g := all[k]
			g.Requests += r.count
			g.Samples = append(g.Samples, s)
			g.Stray = g.Stray && ruling.Stray
			g.clients.Add(r.client, s.Flood)
			g.paths[r.endpoint] += r.count
		}
	}

	groups := make([]Group, 0, len(all))
	for _, g := range all {
		groups = append(groups, g.finish())
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(
			b.Clients-a.Clients, b.Requests-a.Requests,
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.LoadBalancer, b.LoadBalancer),
			cmp.Compare(a.Detection, b.Detection), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Judgement, b.Judgement),
		)
	})
	return groups
}

// causesBehind returns the causes that account for a ruling. A false positive that comes
// along with an unclear cause is not what makes a request unclear.
func (j *Judge) causesBehind(r *request, ruling Ruling) []*causeProfile {
	all := j.causeProfilesOf(j.withSender(r))
	others := slices.DeleteFunc(slices.Clone(all), (*causeProfile).isFalsePositive)
	if ruling.Judgement == FalsePositive || len(others) == 0 {
		return all
	}
	return others
}

func newGroupBuilder(example *request, cause Cause, ruling Ruling) *groupBuilder {
	g := &groupBuilder{paths: map[string]int{}}
	g.Group = Group{
		ID: cause.ID(), Namespace: example.Namespace, LoadBalancer: example.LoadBalancer, Cause: cause,
		LastSeen: example.Time, Judgement: ruling.Judgement, Why: ruling.Why, Example: example.ID,
		Stray: ruling.Stray,
	}
	return g
}

func (g *groupBuilder) finish() Group {
	g.Clients = g.clients.Total()
	endpoints := slices.Sorted(maps.Keys(g.paths))
	g.Path = logs.Text(slices.MaxFunc(endpoints, func(a, b string) int { return g.paths[a] - g.paths[b] }))
	if len(endpoints) > 1 {
		g.Paths = len(endpoints)
	}
	return g.Group
}

// Describe names the first few of some groups in a sentence.
func Describe(groups []Group) string {
	return prose.Few(prose.Each(groups, func(g Group) string {
		return fmt.Sprintf("%s from %s (%s)", g.Cause, prose.Count(g.Clients, "client"), g.ID)
	}))
}
