package triage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// newestPage is the limit with which a search reads one page, however many records match.
const newestPage = 0

// Logging says what a site's access log can show.
type Logging struct {
	// SampleRate is the smallest share of requests that XC is seen to log.
	SampleRate float64
	// Empty says that the log has no ordinary request, or could not be read.
	Empty bool
	// Proxied says that most requests come through a proxy, such as a CDN. The visitors are
	// then in x_forwarded_for, and XC's rules on addresses see only the proxy.
	Proxied bool
}

// Sampled reports whether XC leaves some requests out of the log.
func (l Logging) Sampled() bool { return l.SampleRate < 1 }

// showsAbsence reports whether a client that has no record can be taken to have made no request.
func (l Logging) showsAbsence() bool { return !l.Empty && !l.Sampled() }

// A Survey is the newest requests of some traffic that raised no event, in each namespace.
// It shows how each site is logged.
type Survey struct {
	// pages has them by namespace. One that could not be read is missing.
	pages map[string]logs.Found[logs.Access]
	// logging has each site that is in a page, and under the name "" each whole namespace.
	logging map[site]Logging
}

// A site is one load balancer.
type site struct{ namespace, loadBalancer string }

func siteOf(r logs.Request) site { return site{r.Namespace, r.LoadBalancer} }

// SurveyOf reads the newest page of each namespace's access log, once in a call.
func SurveyOf(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) *Survey {
	survey, _ := evidence.Remember(g, fmt.Sprint("survey ", t), func() (*Survey, error) {
		pages := fanout.Map(t.Scopes(), func(scope logs.Scope) (logs.Found[logs.Access], error) {
			return logs.AccessLogs.Read(ctx, g.View.XC, scope.WithoutEvents(), newestPage)
		})
		s := &Survey{pages: map[string]logs.Found[logs.Access]{}, logging: map[site]Logging{}}
		for _, page := range pages {
			namespace := page.Item.Namespaces[0]
			g.View.Tolerate(namespace, "access logs, and so who uses the site", page.Err)
			if page.Err == nil {
				s.add(namespace, page.Value)
			}
		}
		return s, nil
	})
	return survey
}

func (s *Survey) add(namespace string, page logs.Found[logs.Access]) {
	s.pages[namespace] = page
	bySite := map[site][]logs.Access{{namespace: namespace}: page.Records}
	for _, a := range page.Records {
		bySite[siteOf(a.Request)] = append(bySite[siteOf(a.Request)], a)
	}
	for site, records := range bySite {
		s.logging[site] = loggingOf(records)
	}
}

// withQuietSites returns a survey that also has the sites that busier ones have crowded out of this
// one, if their events name a forwarded client. Only their own records show whether they are proxied.
func (s *Survey) withQuietSites(ctx context.Context, g *evidence.Gatherer, window logs.Window, events []evidence.Sample[logs.Event]) *Survey {
	quiet := evidence.In(window)
	for _, sample := range events {
		e := sample.Record
		_, isSurveyed := s.logging[siteOf(e.Request)]
		if !isSurveyed && s.pages[e.Namespace].Sampled() && e.ForwardedFor().IsValid() {
			quiet = quiet.With(object.Ref{Namespace: e.Namespace, Name: e.LoadBalancer})
		}
	}
	wider := &Survey{pages: maps.Clone(s.pages), logging: maps.Clone(s.logging)}
	for namespace, extra := range SurveyOf(ctx, g, quiet).pages {
		records := filter(extra.Records, func(a logs.Access) bool { return quiet.Has(a.Namespace, a.LoadBalancer) })
		page := s.pages[namespace]
		page.Records = slices.Concat(page.Records, records)
		wider.add(namespace, page)
	}
	return wider
}

// loggingOf takes a site as proxied only if many of its addresses forward, and not just
// one that sends many forged headers.
func loggingOf(records []logs.Access) Logging {
	l := Logging{SampleRate: 1, Empty: len(records) == 0}
	addresses := set{}
	proxies := set{}
	forwarded := 0
	for _, a := range records {
		l.SampleRate = min(l.SampleRate, 1/a.Weight())
		addresses[a.IP] = true
		if a.ForwardedFor().IsValid() {
			proxies[a.IP] = true
			forwarded++
		}
	}
	mostRequestsAreForwarded := 2*forwarded > len(records)
	manyAddressesForward := len(proxies) >= many || 4*len(proxies) >= len(addresses)
	l.Proxied = mostRequestsAreForwarded && manyAddressesForward
	return l
}

// Logging returns what is known of a site's log. A site that is too quiet to be among the
// newest records is taken to be like the rest of its namespace.
func (s *Survey) Logging(namespace, loadBalancer string) Logging {
	if l, seen := s.logging[site{namespace, loadBalancer}]; seen {
		return l
	}
	if l, seen := s.logging[site{namespace: namespace}]; seen {
		return l
	}
	return Logging{SampleRate: 1, Empty: true}
}

// Records returns the requests that were read. Do not change them.
func (s *Survey) Records() []logs.Access {
	var records []logs.Access
	for _, namespace := range slices.Sorted(maps.Keys(s.pages)) {
		records = append(records, s.pages[namespace].Records...)
	}
	return records
}

// Sender returns the client that sent a request, which on a proxied site is the one behind the proxy.
func (s *Survey) Sender(r logs.Request) string {
	return senderOf(r, s.Logging(r.Namespace, r.LoadBalancer))
}

// senderOf returns the client that sent a request to a site with that logging.
func senderOf(r logs.Request, l Logging) string {
	behindProxy := r.ForwardedFor()
	if l.Proxied && behindProxy.IsValid() {
		return evidence.ClientOf(behindProxy.String())
	}
	return evidence.ClientOf(r.IP)
}
