// Package triage judges traffic: who a client is, and whether what a firewall detected is an
// attack or a false positive. Every tool and plan asks it, so that no two disagree.
//
// Its terms:
//
//   - A client is an IPv4 address or an IPv6 /64. On a site behind a proxy, it is the one
//     that the proxy forwards for. A client has one [Role].
//   - A client uses the site if the origin answers it successfully beyond the front page.
//   - A detection is a signature, a violation, a threat campaign or a blocked bot. A bot
//     that XC only reports is none.
//   - An input is the part of a request in which something was detected, such as one cookie.
//   - A [Cause] is one detection in one input, on whatever path and from whatever client.
//   - A client trips a cause if one of its requests has that detection in that input.
//   - A stranger is a client that is known not to use the site.
//   - A request is suspect if it has a sign of an attack in itself, and otherwise plausible.
//   - A cause's crowd is the clients that trip it with plausible requests.
//   - A cause is ordinary if its crowd shows it to be a likely false positive.
//   - A habit is an input in which one client trips the firewall day after day, and is served.
//   - A signal is one named piece of evidence, with points. Positive points speak for ordinary
//     use and negative ones for an attack. They are all in signals.go.
//
// A judgement is definite only when enough points add up, and comes with the signals behind it.
// docs/JUDGEMENT.md explains it all with examples.
package triage

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Judgement says what a request, or a cause, is.
type Judgement string

// The judgements.
const (
	FalsePositive Judgement = "likely_false_positive"
	Attack        Judgement = "likely_attack"
	Unclear       Judgement = "unclear"
)

// A Ruling is a judgement with the evidence for it.
type Ruling struct {
	Judgement Judgement `json:"judgement,omitempty"`
	Why       string    `json:"why,omitempty"`
	// Cause is the ID of the request's cause, or of the one that decided if it has several.
	Cause string `json:"cause,omitempty"`
	// Suspect says that the request has a mark of an attack in itself, whatever the judgement.
	Suspect bool `json:"-"`
	// Alone says that its client is not seen to use the site, and that nobody else trips its cause on a like path.
	Alone bool `json:"-"`
	// Stray says of an unclear request that it cannot be anyone's use of the site.
	Stray bool `json:"-"`
}

// IsDetection reports whether a firewall found something in the request that raised an event.
func IsDetection(e logs.Event) bool {
	found := len(e.Signatures)+len(e.Violations)+len(e.ThreatCampaigns) > 0
	return e.Type == logs.TypeWAF && (found || e.Bot.Malicious() || e.Stops())
}

// Decisive returns the event, of one request's, that says most about its fate.
func Decisive(events []logs.Event) logs.Event {
	rank := func(e logs.Event) int {
		return slices.Index([]logs.Outcome{logs.Allowed, logs.MayBlock, logs.WouldBlock, logs.Blocked}, e.Outcome)
	}
	return slices.MaxFunc(events, func(a, b logs.Event) int { return rank(a) - rank(b) })
}

type set map[string]bool
