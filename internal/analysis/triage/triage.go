// Package triage judges traffic: who a client is, and whether what a firewall detected is an
// attack or a false positive. Every tool and plan asks it, so that no two disagree.
//
// # Terms
//
//   - A client is an IPv4 address or an IPv6 /64. On a site behind a proxy, it is the one
//     that the proxy forwards for. A client has one [Role].
//   - A site is one load balancer, and its origin is the server behind it.
//   - The front page is "/", and the files that anyone asks for, such as /robots.txt.
//   - An endpoint is a path with {id} in place of each ID. An area is the endpoints that
//     share their first segment, or their last.
//   - A client uses the site if the origin answers it successfully beyond the front page,
//     there or on another site of the namespace. Such a client is a user.
//   - A stranger is a client that is known not to be a user.
//   - A detection is a signature, a violation, a threat campaign or a blocked bot. A bot
//     that XC only reports is none.
//   - An input is the part of a request in which something was detected, such as one cookie.
//   - A [Cause] is one detection in one input, on whatever path and from whatever client.
//   - A client trips a cause if one of its requests has that detection in that input.
//   - A client has a habit in an input if it trips the firewall there day after day, on
//     pages that exist and with no exploit.
//   - A known client is a user, or one with a habit.
//   - A probe is a request that looks for a well-known weak spot, such as a console.
//   - A request is suspect if it shows a sign of an attack that nothing explains, and
//     otherwise plausible.
//   - A signal is one named piece of evidence, with points. Positive points speak for
//     ordinary use, and negative ones for an attack.
//
// # How a request is judged
//
//  1. [Gather] reads the firewall's events, and asks XC which of their clients use the site
//     (judge.go, usage.go).
//  2. Each client's events are summed up in a profile (client_profile.go).
//  3. Attackers and customers can trip the same cause, so the suspect requests are set aside
//     (suspicion.go).
//  4. Each cause is scored by the clients that remain (cause_profile.go, cause_signals.go).
//     With enough points, it is a likely false positive.
//  5. A request shares that judgement, unless something about it objects (ruling.go). Any other
//     request is scored by itself (request_signals.go), and is a likely attack or unclear. It
//     stays unclear where ordinary use could look the same (doubt.go).
//
// A client's role follows from its judged requests and its access log records (role.go).
// docs/JUDGEMENT.md explains it all with examples.
package triage

// A Judgement says what a request, or a cause, is.
type Judgement string

// The judgements.
const (
	FalsePositive Judgement = "likely_false_positive"
	Attack        Judgement = "likely_attack"
	Unclear       Judgement = "unclear"
)

const (
	// several is the fewest clients, networks or requests that are not taken for chance.
	several = 3
	// many is the fewest that are taken for a pattern.
	many = 10
)

// A set holds strings, such as addresses or paths.
type set map[string]bool
