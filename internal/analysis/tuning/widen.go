package tuning

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// The argument widen of plan_add_waf_exclusion_rule makes one request's exclusion also cover
// the recurrences of its causes.

// A Recurrence is the other requests that have only the causes of one request, and that its
// own exclusion leaves blocked.
type Recurrence struct {
	// Requests counts those that a wider exclusion covers.
	Requests int
	// Doubtful counts those that it is not widened for: attacks, suspected attacks, and those of
	// a single unknown client in another part of the site.
	Doubtful int
	// Complete is false if the figures are lower bounds.
	Complete bool

	site   *waap.Site
	causes []causeToExclude
}

// Recurrences looks through some traffic for a request's causes, outside the scope of its own exclusion.
func Recurrences(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic, site *waap.Site, event logs.Event, own waap.Scope) (Recurrence, error) {
	judge, err := triage.Gather(ctx, g, t)
	if err != nil {
		return Recurrence{}, err
	}
	r := Recurrence{Complete: judge.Events.Complete(), site: site}
	causes := judge.Causes(event)
	for _, cause := range causes {
		r.causes = append(r.causes, causeToExclude{cause, []*evidence.Sample[logs.Event]{{Record: event, Count: 1}}})
	}
	for i := range judge.Events.Samples {
		s := &judge.Events.Samples[i]
		itsCauses := judge.Causes(s.Record)
		if slices.ContainsFunc(itsCauses, func(c triage.Cause) bool { return !slices.Contains(causes, c) }) {
			continue
		}
		request := trace.FromEvents(s.Record)
		isItself := s.Record.ID == event.ID && s.Record.IP == event.IP
		if isItself || !RuleCanName(site, request) || site.Decide(request, g.View.Now).WAF.WouldBlock == waap.Passes {
			continue
		}
		// The same path with another name for the input stays blocked too.
		staysBlocked := !site.InScope(own, request) || !haveSameInputs(s.Record, event)
		//guard:widen-attacks isDoubtful(judge.Request(s.Record)) => false
		if isDoubtful(judge.Request(s.Record)) {
			if staysBlocked {
				r.Doubtful += s.Count
			}
			continue
		}
		if staysBlocked {
			r.Requests += s.Count
		}
		for _, cause := range itsCauses {
			c := &r.causes[slices.Index(causes, cause)]
			c.samples = append(c.samples, s)
		}
	}
	return r, nil
}

// isDoubtful reports whether an exclusion must not be widened to a request, though a person vouches for its cause.
// Anyone can send a harmless value to a path that they want opened.
func isDoubtful(ruling triage.Ruling) bool {
	//guard:widen-suspects ruling.Suspect || ruling.Alone => false
	return ruling.Judgement == triage.Attack || (ruling.Judgement == triage.Unclear && (ruling.Suspect || ruling.Alone))
}

func haveSameInputs(e, other logs.Event) bool {
	return !slices.ContainsFunc(e.Causes(), func(f logs.Finding) bool {
		return !slices.ContainsFunc(other.Causes(), func(o logs.Finding) bool { return o.RawContext() == f.RawContext() })
	})
}

// Exclusions returns those that cover the request and its recurrences, in the order in which to add them.
func (r Recurrence) Exclusions() ([]Exclusion, error) {
	exclusions, refused := exclusionsFor(r.site, r.causes)
	for _, c := range r.causes {
		if err := refused[c.cause]; err != nil {
			return nil, err
		}
	}
	return narrowestFirst(exclusions), nil
}
