package triage

import (
	"slices"
	"strings"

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
	// isMostlyServed says that the origin accepted two thirds of its detected requests, and none held an exploit.
	isMostlyServed bool
	// missingEndpoints counts those of its detected requests that the site does not have.
	missingEndpoints int
	// reads counts, by path, its detected GET and HEAD requests that were served or blocked.
	reads map[string]int
	// onlyChecksPages says that it trips nothing but bot detection, and takes no content beyond a few pages.
	onlyChecksPages bool
	// onlyWrites says that all its detections are in forms that the origin did not turn down, and
	// that it does not try one exploit after another.
	onlyWrites bool
	// callsOneEndpoint says that all its detected requests go to one endpoint, which accepts some of
	// them, and that none is hostile by itself.
	callsOneEndpoint bool
	// actsAsAnApp says that it trips only bot detection, and that the origin serves its reads and writes.
	actsAsAnApp bool
	// isLockedOut says that it is blocked on ordinary pages, for something that it always sends.
	isLockedOut bool
	// habits has the inputs in which it has a habit.
	habits map[logs.Text]bool
	// techniquesPerHour is how many different sets of causes it trips in its busiest hour.
	techniquesPerHour int
	// exploitsPerHour is how many different exploits it sends in its busiest hour.
	exploitsPerHour int
	// probesPerHour is the same for the products that it probes for.
	probesPerHour int
	// failedAttemptsPerHour is the same for the different attempts that the origin turns down.
	failedAttemptsPerHour int
	// attackingAgents has the user agents with which it often attacks: see [clientProfile.agentOf].
	attackingAgents set
}

func newClientProfile(key clientOnSite, requests []*request, logging Logging, use recordedUse) *clientProfile {
	p := &clientProfile{clientOnSite: key, requests: requests, logging: logging, use: use}
	p.usesSite = use.records > 0 || browsesWhileTripping(requests) || worksInConsole(requests)
	notFound := filter(requests, func(r *request) bool { return r.result == noSuchPage })
	p.findsPages = 2*len(notFound) <= len(requests)
	p.isMostlyServed = 3*count(requests, (*request).wasServed) >= 2*len(requests) && !slices.ContainsFunc(requests, (*request).holdsExploit)
	p.missingEndpoints = distinct(notFound, func(r *request) string { return r.endpoint })
	p.reads = map[string]int{}
	for _, r := range requests {
		if !r.sendsData() && (r.wasServed() || r.Outcome == logs.Blocked) {
			p.reads[r.RawPath()] += r.count
		}
	}
	p.onlyChecksPages = onlyChecksPages(requests)
	p.callsOneEndpoint = callsOneEndpoint(requests)
	p.actsAsAnApp = actsAsAnApp(requests)
	p.isLockedOut = slices.ContainsFunc(requests, (*request).locksClientOut)
	p.techniquesPerHour = mostInAnHour(requests, techniqueOf)
	p.exploitsPerHour = mostInAnHour(requests, exploitOf)
	p.probesPerHour = mostInAnHour(requests, probeOf)
	p.failedAttemptsPerHour = mostInAnHour(requests, failedAttemptOf)
	isHostile := func(r *request) bool {
		return !r.anyCause(Cause.inForm) || r.result == noSuchPage || r.failedAtOrigin() || r.Bot.Malicious()
	}
	p.onlyWrites = p.exploitsPerHour <= 1 && !slices.ContainsFunc(requests, isHostile)

	// Each of these needs all that is above it.
	p.habits = p.findHabits()
	p.attackingAgents = p.findAttackingAgents()
	return p
}

// isStranger reports whether the client is known not to use the site.
func (p *clientProfile) isStranger() bool {
	couldBeSeen := p.use.known && p.logging.showsAbsence() && !p.isLockedOut
	return couldBeSeen && !p.usesSite
}

// barelyUsesSite reports whether the client is known to have had just one successful request. A
// spam program has that much when it fetches the form.
func (p *clientProfile) barelyUsesSite() bool {
	return p.logging.showsAbsence() && p.use.known && p.use.records == 1
}

// probesWidely reports whether the client looks for several products at once, as nobody's own work does.
func (p *clientProfile) probesWidely() bool { return p.probesPerHour >= several }

// readsAgainAndAgain reports whether the client has read one path several times, and it may be there.
func (p *clientProfile) readsAgainAndAgain(path string) bool {
	return p.reads[path] >= several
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

// worksInConsole reports whether a client signs in to a console that scanners look for, and goes
// on to its other pages. The redirect after the form shows that the password was right.
func worksInConsole(requests []*request) bool {
	accepted := filter(requests, func(r *request) bool { return r.result == served && !r.holdsExploit() })
	signsIn := slices.ContainsFunc(accepted, func(r *request) bool { return r.IsSignIn() && r.Status/100 == 3 })
	pages := distinct(filter(accepted, func(r *request) bool { return isSuccess(r.Status) }), (*request).RawPath)
	return signsIn && pages >= several && len(accepted) == len(requests)
}

// onlyChecksPages reports whether a client behaves as a monitor does: it sends many requests that
// trip only bot detection, sends no data, and fetches a few pages at most.
func onlyChecksPages(requests []*request) bool {
	const maxPages = 3
	doesMore := func(r *request) bool { return r.sendsData() || !r.everyCause(Cause.isBot) }
	pages := distinct(filter(requests, (*request).fetchesContent), (*request).RawPath)
	return total(requests, anyRequest) >= many && pages <= maxPages && !slices.ContainsFunc(requests, doesMore)
}

// techniqueOf returns a key that requests share if they trip the same causes.
func techniqueOf(r *request) string { return strings.Join(prose.Each(r.hits, hit.String), ",") }

// exploitOf returns a key that requests share if they send the same exploit, or "" for no exploit.
func exploitOf(r *request) string {
	if !r.holdsExploit() {
		return ""
	}
	return r.endpoint + " " + exploitIn(r.hits[0].value)
}

// probeOf returns a key that probes of the same product share, or "" for no probe.
func probeOf(r *request) string {
	if !r.looksLikeProbe {
		return ""
	}
	return techniqueOf(r)
}

// failedAttemptOf returns a key that requests share if they fail in the same way, or "" for no failure.
func failedAttemptOf(r *request) string {
	switch {
	case r.failedAtOrigin():
		return techniqueOf(r) + " " + r.hits[0].value
	case r.result == noSuchPage && !r.everyCause(Cause.SentEverywhere):
		return techniqueOf(r)
	}
	return ""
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
		attacking[agent] = p.attacksOften(requests)
	}
	return attacking
}

// attacksOften reports whether enough of an agent's requests are attacks to speak against the
// rest: a third of a user's, or a tenth of anyone else's.
func (p *clientProfile) attacksOften(requests []*request) bool {
	var clearAttacks, otherExploits int
	for _, r := range requests {
		own := sentRequest{r, p}.ownScore()
		switch {
		case own.points < attackPoints: // more than the one sign that an accident can give
			clearAttacks++
		case r.holdsExploit():
			otherExploits++
		}
	}
	attacks := clearAttacks + otherExploits
	oneIn := 10
	if p.usesSite {
		oneIn = 3
	}
	isProven := clearAttacks > 0 || otherExploits > 1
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
