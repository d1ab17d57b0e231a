package triage

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A clientOnSite names a client on one site. Profiles are kept for each site, so that a ruling
// does not depend on which other sites were asked about.
type clientOnSite struct {
	site
	address string
}

// A clientProfile is one client's detected requests on one site, and what they show together.
type clientProfile struct {
	clientOnSite
	requests []*request
	logging  Logging
	use      recordedUse

	// usesSite also holds for a client whose every request trips, by a cookie for instance.
	usesSite bool
	// findsPages says that at least half of its detected requests were for pages that exist.
	findsPages bool
	// isLockedOut says that it is blocked on ordinary pages, for something that it always sends.
	isLockedOut bool
	// habits has the inputs in which it has a habit.
	habits map[logs.Text]bool
	// techniquesPerHour is how many different sets of causes it trips in its busiest hour.
	techniquesPerHour int
	// exploitsPerHour is how many different exploits it sends in its busiest hour.
	exploitsPerHour int
	// probedEndpoints counts those for which its requests look like probes.
	probedEndpoints int
	// attackingAgents has the user agents with which it mostly attacks: see [clientProfile.agentOf].
	attackingAgents set
}

func newClientProfile(key clientOnSite, requests []*request, logging Logging, use recordedUse) *clientProfile {
	p := &clientProfile{clientOnSite: key, requests: requests, logging: logging, use: use}
	p.usesSite = use.records > 0 || browsesWhileTripping(requests)
	notFound := count(requests, func(r *request) bool { return r.result == noSuchPage })
	p.findsPages = 2*notFound <= len(requests)
	p.isLockedOut = slices.ContainsFunc(requests, (*request).locksClientOut)
	p.habits = p.findHabits()
	p.techniquesPerHour = mostKindsInAnHour(requests, techniqueOf)
	p.exploitsPerHour = mostKindsInAnHour(requests, exploitOf)

	probed := set{}
	for _, r := range requests {
		if r.looksLikeProbe {
			probed[r.endpoint] = true
		}
	}
	p.probedEndpoints = len(probed)

	// This scores each request, and so needs all of the above.
	p.attackingAgents = p.findAttackingAgents()
	return p
}

// isStranger reports whether the client is known not to use the site.
func (p *clientProfile) isStranger() bool {
	couldBeSeen := p.use.known && p.logging.showsAbsence() && !p.isLockedOut
	return couldBeSeen && !p.usesSite
}

// hasHabit reports whether the client has a habit in every input in which a request trips.
func (p *clientProfile) hasHabit(r *request) bool {
	return r.everyCause(func(c Cause) bool { return p.habits[c.Input] })
}

// browsesWhileTripping reports whether a client gets several pages while its cookie, its header
// or its way of speaking HTTP trips the firewall. Such a client has no request without a detection.
func browsesWhileTripping(requests []*request) bool {
	const minPages = 2
	pages := set{}
	for _, r := range requests {
		inPath := r.anyCause(Cause.inURL) && len(r.Signatures) > 0
		isIncidental := !r.anyCause(Cause.inForm) && !inPath
		isHarmless := r.contentPoints() > attackPoints && r.asksForOrdinaryPage() && !r.Bot.Malicious()
		if r.result == served && isIncidental && isHarmless {
			pages[r.RawPath()] = true
		}
	}
	return len(pages) >= minPages
}

func (p *clientProfile) findHabits() map[logs.Text]bool {
	byInput := map[logs.Text][]*request{}
	for _, r := range p.requests {
		for _, h := range r.hits {
			earlier := byInput[h.Input]
			isListed := len(earlier) > 0 && earlier[len(earlier)-1] == r
			if !isListed {
				byInput[h.Input] = append(earlier, r)
			}
		}
	}
	habits := map[logs.Text]bool{}
	for input, requests := range byInput {
		habits[input] = p.isHabit(requests)
	}
	return habits
}

// isHabit reports whether the client's requests with one input are its routine: many, over more
// than a day, and served. Scanners come back too, but for pages that are not there.
func (p *clientProfile) isHabit(requests []*request) bool {
	const (
		minRequests    = 5
		minOnFrontPage = 24
		maxEndpoints   = 3
	)
	var span evidence.Span
	endpoints := set{}
	var total, onFrontPage, hostile int
	for _, r := range requests {
		span.Add(r.Time)
		endpoints[r.endpoint] = true
		total += r.count
		if r.result == frontPageOnly {
			onFrontPage += r.count
		}
		if r.result == noSuchPage || r.holdsExploit {
			hostile += r.count
		}
	}
	isFrequent := total-onFrontPage >= minRequests || total >= minOnFrontPage
	// A user may edit many pages. Anyone else must keep to a few, as a program does.
	isFocused := len(endpoints) <= maxEndpoints || (p.usesSite && !requests[0].looksLikeProbe)
	return isFrequent && isFocused && span.Length() >= logs.Day && 2*hostile < total
}

// techniqueOf is the same for requests that trip the same causes.
func techniqueOf(r *request) string { return strings.Join(prose.Each(r.hits, hit.String), ",") }

// exploitOf is the same for requests that send the same exploit, and "" for one that holds none.
func exploitOf(r *request) string {
	if !r.holdsExploit {
		return ""
	}
	return r.endpoint + " " + r.hits[0].value
}

// mostKindsInAnHour returns how many different kinds of request the busiest hour has. "" is no kind.
func mostKindsInAnHour(requests []*request, kindOf func(*request) string) int {
	byHour := map[time.Time]set{}
	most := 0
	for _, r := range requests {
		kind := kindOf(r)
		if kind == "" {
			continue
		}
		hour := r.Time.Truncate(time.Hour)
		if byHour[hour] == nil {
			byHour[hour] = set{}
		}
		byHour[hour][kind] = true
		most = max(most, len(byHour[hour]))
	}
	return most
}

// findAttackingAgents returns the agents whose attacks cast suspicion on their other requests.
func (p *clientProfile) findAttackingAgents() set {
	byAgent := map[string][]*request{}
	for _, r := range p.requests {
		agent := p.agentOf(r)
		byAgent[agent] = append(byAgent[agent], r)
	}
	attacking := set{}
	for agent, requests := range byAgent {
		attacking[agent] = p.mostlyAttacks(requests)
	}
	return attacking
}

// mostlyAttacks reports whether enough of an agent's requests are attacks to speak against the
// rest: a third of a user's, or a tenth of anyone else's.
func (p *clientProfile) mostlyAttacks(requests []*request) bool {
	var plainAttacks, otherExploits int
	for _, r := range requests {
		own := sentRequest{r, p}.ownScore()
		switch {
		case own.points < attackPoints:
			plainAttacks++
		case r.holdsExploit:
			otherExploits++
		}
	}
	attacks := plainAttacks + otherExploits
	oneIn := 10
	if p.usesSite {
		oneIn = 3
	}
	isProven := plainAttacks > 0 || otherExploits > 1
	// Where all are attacks already, this would only count the same evidence twice.
	hasOtherRequests := attacks < len(requests)
	return isProven && hasOtherRequests && oneIn*attacks >= len(requests)
}

// agentOf tells apart the people behind a user's address, such as an office's, by their user agents.
// It is the same for all requests of any other client, since scanners vary theirs.
func (p *clientProfile) agentOf(r *request) string {
	if p.usesSite {
		return r.UserAgent
	}
	return ""
}

// count returns how many items pass a test.
func count[T any](items []T, passes func(T) bool) int {
	n := 0
	for _, item := range items {
		if passes(item) {
			n++
		}
	}
	return n
}
