package triage

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// persistent is how many requests make an unclear group worth waiting for: one
	// partner's integration is a single client that keeps coming back.
	persistent = 10
	// Fewer than leastTraffic requests prove nothing, and fewer than littleTraffic
	// have not exercised a site.
	leastTraffic, littleTraffic = 10, 100
)

// A Verdict says whether a firewall can go to blocking.
type Verdict string

// The verdicts.
const (
	Ready            Verdict = "ready"
	NotReady         Verdict = "not_ready"
	InsufficientData Verdict = "insufficient_data"
)

// A Trial is what was seen of a firewall over a window.
type Trial struct {
	// Stopped is the requests that it blocked, would have, or may have.
	Stopped []logs.Event
	// Users and Requests count the load balancers that use it and the traffic that met it.
	Users, Requests int
	// Unread says that some referrer, time or event was not seen.
	Unread bool
}

// Readiness is a verdict and all that it rests on.
type Readiness struct {
	Verdict        Verdict  `json:"verdict"`
	Reasons        []string `json:"reasons"`
	FalsePositives []Group  `json:"likely_false_positives"`
	Unclear        []Group  `json:"unclear"`
	Attacks        []Group  `json:"likely_attacks"`
}

// Assess gives Ready only on evidence: an absence of events proves nothing if
// there was no traffic, or if some of it went unread.
func Assess(t Trial) Readiness {
	groups := Weigh(t.Stopped).Groups()
	judged := func(j Judgement) []Group {
		return slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return g.Judgement != j })
	}
	r := Readiness{Verdict: Ready, FalsePositives: judged(FalsePositive), Unclear: judged(Unclear), Attacks: judged(Attack)}
	find := func(found bool, verdict Verdict, format string, args ...any) {
		if found {
			r.Reasons = append(r.Reasons, fmt.Sprintf(format, args...))
			if r.Verdict == Ready {
				r.Verdict = verdict
			}
		}
	}
	pressing := slices.DeleteFunc(slices.Clone(r.Unclear), func(g Group) bool { return g.Requests < persistent && g.Clients < manyClients })
	against := InsufficientData
	if slices.ContainsFunc(slices.Concat(r.FalsePositives, pressing), func(g Group) bool { return g.stopped }) {
		against = NotReady
	}

	find(len(r.FalsePositives) > 0, against, "%s could block customers: pass each example_request_id to explain_request, and exclude those that are legitimate",
		prose.Count(len(r.FalsePositives), "likely false positive"))
	find(len(pressing) > 0, against, "some unclear requests keep coming: decide whether they are legitimate")
	find(t.Unread, InsufficientData, "not everything could be read: see incomplete")
	find(t.Users == 0 && !t.Unread, InsufficientData, "no load balancer uses this firewall, so it has seen no traffic")
	find(t.Users > 0 && t.Requests == 0 && !t.Unread, InsufficientData, "no traffic is known to have met it in the window")
	find(t.Requests > 0 && t.Requests < leastTraffic && !t.Unread, InsufficientData, "only %s met it in the window", prose.Count(t.Requests, "logged request"))
	find(r.Verdict == Ready, Ready, "no likely false positive among %s", prose.Count(t.Requests, "logged request"))
	find(t.Requests >= leastTraffic && t.Requests < littleTraffic, Ready, "there was little traffic, so parts of the site may not have been used")
	find(slices.ContainsFunc(t.Stopped, func(e logs.Event) bool { return !e.Stops() }), Ready,
		"XC does not say whether it would block some requests that tripped it: they are in the groups, but not in would_block")
	find(len(r.Unclear) > 0, Ready, "%s could not be judged", prose.Count(len(r.Unclear), "group"))
	find(len(r.Attacks) > 0, Ready, "blocking stops %s of likely attacks", prose.Count(len(r.Attacks), "group"))
	return r
}
