// Package recurrence finds where else on a site a false positive occurs. It never
// takes a request that is judged an attack for one, nor follows a suspect one to a new place.
package recurrence

import (
	"context"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Others is the requests that the same exclusions would let through, outside a scope.
type Others struct {
	// Samples hold visitors' own paths, which must not reach a result.
	Samples  []waap.Request
	Requests float64
	// Attacks counts those that are left out, since they are attacks or may be.
	Attacks float64
	// Complete is false if the figures are "at least".
	Complete bool
}

// Find returns the requests of some traffic that the site's WAF still stops, or would
// if it blocked, for nothing but what one request tripped.
func Find(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic, site *waap.Site, tripped waap.Control, outside waap.Scope) (Others, error) {
	set, err := g.WAFEvents(ctx, t, signatureFilter(tripped)...)
	if err != nil {
		return Others{}, err
	}
	var alike []evidence.Sample[logs.Event]
	for _, s := range set.Samples {
		own, err := logs.Control(s.Record)
		if err != nil || len(own.Without(tripped).All()) > 0 {
			continue
		}
		request := trace.FromEvents(s.Record)
		if !site.InScope(outside, request) && Nameable(site, request) && site.Decide(request, g.View.Now).WAF.WouldBlock != waap.Passes {
			alike = append(alike, s)
		}
	}
	others := Others{Complete: set.Complete()}
	if len(alike) == 0 {
		return others, nil
	}
	judge, err := triage.Gather(ctx, g, t)
	if err != nil {
		return Others{}, err
	}
	for _, s := range alike {
		ruling := judge.Request(s.Record)
		//guard:widen-attacks ruling.Judgement == triage.Attack || ruling.Suspect || s.Record.Rating >= 4 => false && ruling.Suspect
		if ruling.Judgement == triage.Attack || ruling.Suspect || s.Record.Rating >= 4 {
			others.Attacks += s.Requests()
		} else {
			others.Samples, others.Requests = append(others.Samples, s.Record.Asked()), others.Requests+s.Requests()
		}
	}
	return others, nil
}

// Nameable reports whether a rule can name a logged request's domain, method and path
// without taking in more. Whoever sent the request chose them.
func Nameable(site *waap.Site, r waap.Request) bool {
	domain := waap.Hostname(r.Domain)
	//guard:event-domain waap.Fit(site.Spec.Domains, domain) > 0 => true
	served := waap.Fit(site.Spec.Domains, domain) > 0 && !strings.Contains(domain, "*")
	return served && strings.HasPrefix(r.Path, "/") && r.Method != "" && r.Method != "ANY"
}

// signatureFilter keeps the search to the events that could be alike.
func signatureFilter(tripped waap.Control) []logs.Filter {
	const maxIDs = 20
	if len(tripped.Signatures) < len(tripped.All()) || len(tripped.Signatures) > maxIDs {
		return nil
	}
	return []logs.Filter{logs.AnyOf("signature_id", prose.Each(tripped.Signatures, func(d waap.Detection) string { return fmt.Sprint(d.SignatureID) })...)}
}
