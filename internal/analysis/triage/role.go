package triage

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// A Role says who a client is.
type Role string

// The roles.
const (
	// Visitor uses the site.
	Visitor Role = "visitor"
	// Partner is a program that uses the same few endpoints again and again.
	Partner Role = "partner"
	// Crawler is a bot that XC classes as benign.
	Crawler Role = "crawler"
	// Shared is many people behind one address: a CDN, an office, a carrier's NAT.
	Shared Role = "shared"
	// Attacker sends attacks that its use of the site does not explain, or more requests than a person can.
	Attacker Role = "attacker"
	// Unknown is a client of which the logs cannot tell.
	Unknown Role = "unknown"
)

// Ordinary reports whether stopping such a client would hurt the site's users.
func (r Role) Ordinary() bool { return r == Visitor || r == Partner || r == Crawler || r == Shared }

// A Client is one client's role, with the evidence for it.
type Client struct {
	// Address is an IPv4 address or an IPv6 /64.
	Address  string `json:"-"`
	Role     Role   `json:"role,omitempty"`
	Evidence string `json:"role_evidence,omitempty"`
	// Bot is a crawler's name.
	Bot string `json:"crawler,omitempty"`
	// Worst is the most severe ruling on its detections, and empty if it has none.
	Worst Ruling `json:"-"`
}

// roleTests are tried in order, and a client gets the role of the first that finds evidence.
var roleTests = []struct {
	role Role
	// evidence returns why the client has the role, or "" if it does not.
	evidence func(*activity) string
}{
	{Shared, forwardsForOthers},
	{Crawler, isClassedAsBenign},
	{Shared, carriesManyPeople},
	{Attacker, attacksOrFloods},
	{Partner, callsFewEndpoints},
	{Unknown, repeatsOnePath},
	{Visitor, usesTheSite},
}

// client returns the role that the activity shows.
func (a *activity) client(address string) Client {
	c := Client{
		Address:  address,
		Role:     Unknown,
		Evidence: "the logs show neither an attack from it, nor a successful request beyond the front page",
		Worst:    a.worst,
	}
	if a.worst.Judgement == Unclear {
		c.Evidence = "what the firewall detected from it is unclear, and the logs show no other successful request beyond the front page"
	}
	for _, test := range roleTests {
		found := test.evidence(a)
		if found != "" {
			c.Role = test.role
			c.Evidence = found
			break
		}
	}
	if c.Role != Attacker && a.failedSignIns >= many {
		c.Evidence += fmt.Sprintf("; it failed to sign in at least %d times", a.failedSignIns)
	}
	if c.Role == Crawler {
		c.Bot = a.botName
	}
	return c
}

// forwardsForOthers believes a header that anyone can forge, which here only makes the answer more careful.
func forwardsForOthers(a *activity) string {
	switch {
	case a.isSiteProxy:
		return "it is one of the proxies through which the site's visitors come"
	case len(a.forwardsFor) >= several:
		return fmt.Sprintf("it forwards the requests of %d other addresses that use the site", len(a.forwardsFor))
	}
	return ""
}

// isClassedAsBenign allows for the odd link that leads a crawler to what looks like a probe.
func isClassedAsBenign(a *activity) string {
	mostlyAttacks := a.attacks > 0 && a.attacks >= a.use
	if !a.isBenignBot || mostlyAttacks {
		return ""
	}
	return "XC classes it as a benign bot: " + cmp.Or(a.botName, "a crawler")
}

// carriesManyPeople finds an office or a carrier's NAT: by its many browsers, or by far more
// use of the site than an attacker would bother with.
func carriesManyPeople(a *activity) string {
	const (
		minBrowsers  = 5
		minUse       = 30
		usePerAttack = 20
	)
	// Every attack is logged, but use is sampled. So the two are compared with the sampling undone.
	use := a.use
	var browsers, useByOtherAgents int
	for agent, logged := range a.useByAgent {
		unlogged := a.unloggedUseByAgent[agent]
		use += unlogged
		if a.attackingAgents[agent] {
			continue
		}
		useByOtherAgents += logged + unlogged
		if isBrowser(agent) {
			browsers++
		}
	}
	if browsers >= minBrowsers && useByOtherAgents > a.attacks && !a.floods() {
		return fmt.Sprintf("%d different browsers use the site from it", browsers)
	}
	useDwarfsAttacks := use >= max(minUse, usePerAttack*a.attacks)
	othersOutweighAttacks := useByOtherAgents >= max(minUse, a.attacks)
	// One record of a heavily sampled log could be the attacker's own look at the site.
	isChance := a.use < several
	if a.attacks == 0 || isChance || (!useDwarfsAttacks && !othersOutweighAttacks) {
		return ""
	}
	howMany := strconv.Itoa(use)
	if use > a.use {
		howMany = "about " + howMany
	}
	return fmt.Sprintf("it sent %s, but also %s requests that use the site, as an office does", prose.Count(a.attacks, "attack"), howMany)
}

func attacksOrFloods(a *activity) string {
	probes := len(a.probedPaths)
	switch {
	case a.attacks > 0:
		return fmt.Sprintf("it sent %s: %s", prose.Count(a.attacks, "likely attack"), a.worst.Why)
	case probes >= several && probes > a.use:
		return fmt.Sprintf("it asked for %d paths that only scanners look for", probes)
	case a.guessesPasswords():
		return fmt.Sprintf("it failed to sign in at least %d times, did little else, and was not seen a day before", a.failedSignIns)
	case a.hammersOnePath():
		return fmt.Sprintf("it asked for one path at least %.0f times, %.0f in a minute, and was not seen a day before", a.requests(), a.peakRate())
	case a.floods():
		return fmt.Sprintf("it sent at least %.0f requests in a minute, which no person does, and was not seen a day before", a.peakRate())
	}
	return ""
}

// callsFewEndpoints finds a program that comes back to the same endpoints.
func callsFewEndpoints(a *activity) string {
	var requests, byPrograms int
	for agent, n := range a.useByAgent {
		requests += n
		if !isBrowser(agent) {
			byPrograms += n
		}
	}
	isProgram := byPrograms >= many && 2*byPrograms > requests
	comesBack := requests >= several*len(a.useByEndpoint)
	if !isProgram || !comesBack {
		return ""
	}
	return fmt.Sprintf("it is a program, with %d successful requests to %s", a.use, prose.Count(len(a.useByEndpoint), "endpoint"))
}

// repeatsOnePath keeps the bots of a flood, each too slow to stand out, from passing for visitors.
func repeatsOnePath(a *activity) string {
	const minPerHour = 20
	repeats := len(a.paths) == 1 && a.use+a.onFrontPage >= several && a.hourlyRate() >= minPerHour
	if !repeats || !a.isNew() || a.worst.Judgement == FalsePositive {
		return ""
	}
	return "it only asked for one path again and again, and was not seen a day before"
}

func usesTheSite(a *activity) string {
	const minReturns = 5
	keepsReturning := a.onFrontPage >= minReturns && a.span.Length() > time.Hour
	switch {
	case a.use > 0:
		return fmt.Sprintf("the logs have %s from it beyond the front page", prose.Count(a.use, "successful request"))
	case keepsReturning && len(a.probedPaths) == 0:
		return fmt.Sprintf("it came back to the front page %d times", a.onFrontPage)
	}
	return ""
}
