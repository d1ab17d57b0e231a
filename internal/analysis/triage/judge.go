package triage

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// How many requests may ask XC whether clients use the site, in each namespace. Each holds about fifty clients.
const (
	fullLookUps  = 4
	briefLookUps = 1
)

// A Judge rules on the requests and clients of some traffic. It counts clients and not
// requests, so no flood changes what is thought of anyone else. Its methods may be called
// concurrently.
type Judge struct {
	// Events are the firewalls' events that it rests on.
	Events evidence.Set[logs.Event]
	*Survey

	gatherer *evidence.Gatherer
	traffic  evidence.Traffic
	families map[site]nameFamilies
	// usage is by namespace.
	usage   map[string]usage
	clients map[clientOnSite]*clientProfile
	causes  map[causeOnSite]*causeProfile
	// detections has each client's requests with a detection, on all the sites.
	detections map[string][]*request
	// reports has each client's other events, such as that it is a bot.
	reports map[string][]evidence.Sample[logs.Event]
}

// Gather reads what the firewalls of some traffic detected, and whether a sample of each
// cause's clients use the site. A call does that only once.
func Gather(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (*Judge, error) {
	return evidence.Remember(g, fmt.Sprint("judge ", t), func() (*Judge, error) {
		j := &Judge{gatherer: g, traffic: t}
		err := fanout.All(func() (err error) {
			j.Events, err = g.WAFEvents(ctx, t)
			return err
		}, func() error {
			j.Survey = SurveyOf(ctx, g, t)
			return nil
		})
		if err != nil {
			return nil, err
		}
		j.buildProfiles(ctx, fullLookUps)
		return j, nil
	})
}

// GatherBriefly is [Gather] with few requests, for a look at many namespaces. It looks up fewer
// clients, so on a site with many causes more of them stay unclear.
func GatherBriefly(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (*Judge, error) {
	return evidence.Remember(g, fmt.Sprint("brief judge ", t), func() (*Judge, error) {
		events, err := g.WAFEventsBriefly(ctx, t)
		if err != nil {
			return nil, err
		}
		var withDetections []string
		for _, s := range events.Samples {
			if IsDetection(s.Record) && !slices.Contains(withDetections, s.Record.Namespace) {
				withDetections = append(withDetections, s.Record.Namespace)
			}
		}
		j := &Judge{gatherer: g, traffic: t, Events: events, Survey: SurveyOf(ctx, g, t.Within(withDetections))}
		j.buildProfiles(ctx, briefLookUps)
		return j, nil
	})
}

// WithoutEvents returns a judge that knows of no event, for when they cannot be read.
func WithoutEvents(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) *Judge {
	j := &Judge{gatherer: g, traffic: t, Survey: SurveyOf(ctx, g, t)}
	j.buildProfiles(ctx, 0)
	return j
}

// buildProfiles works out all that rulings need. Each step needs the ones before it.
func (j *Judge) buildProfiles(ctx context.Context, maxLookUps int) {
	j.Survey = j.withQuietSites(ctx, j.gatherer, j.traffic.Window, j.Events.Samples)
	requests := j.sortEvents()
	j.readUsage(ctx, requests, maxLookUps)
	j.profileClients(requests)
	j.profileCauses(requests)
	j.rescoreOrdinaryInputs()
}

// sortEvents files each event under its client, and returns those that are detections.
func (j *Judge) sortEvents() []*request {
	j.detections = map[string][]*request{}
	j.reports = map[string][]evidence.Sample[logs.Event]{}
	var requests []*request
	contents := contentCache{}
	for i := range j.Events.Samples {
		s := &j.Events.Samples[i]
		client := j.Sender(s.Record.Request)
		if !IsDetection(s.Record) {
			j.reports[client] = append(j.reports[client], *s)
			continue
		}
		r := newRequest(&s.Record, s.Count, client, contents)
		j.detections[client] = append(j.detections[client], r)
		requests = append(requests, r)
	}
	markServices(requests)
	j.families = nameFamiliesBySite(requests)
	for _, r := range requests {
		j.mergeNameFamilies(r)
	}
	return requests
}

func (j *Judge) mergeNameFamilies(r *request) {
	for i := range r.hits {
		r.hits[i].Cause = j.families[siteOf(r.Request)].merge(r.hits[i].Cause)
	}
}

func (j *Judge) profileClients(requests []*request) {
	byClient := map[clientOnSite][]*request{}
	for _, r := range requests {
		key := clientOnSite{siteOf(r.Request), r.client}
		byClient[key] = append(byClient[key], r)
	}
	j.clients = make(map[clientOnSite]*clientProfile, len(byClient))
	for key, own := range byClient {
		j.clients[key] = j.profileClient(key, own)
	}
}

func (j *Judge) profileClient(key clientOnSite, requests []*request) *clientProfile {
	use := j.usage[key.namespace].of(key.address)
	// The access log's counts leave out every request with an event, even one that only reports a bot.
	for _, s := range j.reports[key.address] {
		if isUse(s.Record.Request) {
			use.records += s.Count
		}
	}
	return newClientProfile(key, requests, j.Logging(key.namespace, key.loadBalancer), use)
}

func (j *Judge) profileCauses(requests []*request) {
	byCause := map[causeOnSite][]sentRequest{}
	for _, r := range requests {
		sent := j.withSender(r)
		for _, h := range r.hits {
			key := causeOnSite{sent.sender.site, h.Cause}
			byCause[key] = append(byCause[key], sent)
		}
	}
	j.causes = make(map[causeOnSite]*causeProfile, len(byCause))
	for key, tripping := range byCause {
		j.causes[key] = j.profileCause(key, tripping)
	}
}

func (j *Judge) profileCause(key causeOnSite, requests []sentRequest) *causeProfile {
	return newCauseProfile(key, requests, j.usage[key.namespace].endpoints)
}

// requestOf prepares an event that may not be among the judge's own.
func (j *Judge) requestOf(e *logs.Event, count int, contents contentCache) *request {
	r := newRequest(e, count, j.Sender(e.Request), contents)
	j.mergeNameFamilies(r)
	return r
}

// withSender adds what is known of a request's client. For a request that sampling left out of
// the judge's events, that is just the request.
func (j *Judge) withSender(r *request) sentRequest {
	key := clientOnSite{siteOf(r.Request), r.client}
	known := j.clients[key]
	hasSameCause := func(own *request) bool { return own.hits[0].Cause == r.hits[0].Cause }
	if known != nil && slices.ContainsFunc(known.requests, hasSameCause) {
		return sentRequest{r, known}
	}
	return sentRequest{r, j.profileClient(key, []*request{r})}
}

// causeProfilesOf returns what is known of each cause of a request. For a cause that sampling
// left out, that is just the request.
func (j *Judge) causeProfilesOf(r sentRequest) []*causeProfile {
	profiles := make([]*causeProfile, len(r.hits))
	for i, h := range r.hits {
		key := causeOnSite{r.sender.site, h.Cause}
		profiles[i] = j.causes[key]
		if profiles[i] == nil {
			profiles[i] = j.profileCause(key, []sentRequest{r})
		}
	}
	return profiles
}

// Causes is [Causes] with the names that change merged as far as the judge's events show.
func (j *Judge) Causes(e logs.Event) []Cause {
	causes := Causes(e)
	for i, cause := range causes {
		causes[i] = j.families[siteOf(e.Request)].merge(cause)
	}
	return causes
}

// OtherClients returns how many other clients trip the rarest of a request's causes.
func (j *Judge) OtherClients(e logs.Event) int {
	r := j.withSender(j.requestOf(&e, 1, contentCache{}))
	var counts []int
	for _, cause := range j.causeProfilesOf(r) {
		others := set{}
		for _, other := range cause.requests {
			others[other.client] = true
		}
		delete(others, r.client)
		counts = append(counts, len(others))
	}
	return slices.Min(counts)
}
