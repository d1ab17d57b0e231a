package triage

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A member is one client that trips a cause, with some of the requests in which it does.
type member struct {
	*clientProfile
	// tripping are those requests. The profile has all of the client's.
	tripping []*request
}

func (m member) any(passes func(*request) bool) bool { return slices.ContainsFunc(m.tripping, passes) }

func (m member) every(passes func(*request) bool) bool {
	return count(m.tripping, passes) == len(m.tripping)
}

// A population sums up some of the clients that trip a cause. Unless a field says otherwise, it
// counts clients, each once however many requests it sent.
type population struct {
	clients int

	// users use the site, and useIsKnown counts those of whom the log says whether they do.
	users, useIsKnown int
	// browsing have more than one request that uses the site.
	browsing int
	// onlyWriting trip the firewall only in forms that the origin accepts.
	onlyWriting int
	// callingOneEndpoint trip the firewall at a single endpoint, which accepts them.
	callingOneEndpoint int
	// actingAsApps trip only bot detection, and read and write as an app does.
	actingAsApps int
	// withHabit have a habit in the cause's input, and usersWithoutHabit are the users that have none.
	withHabit, usersWithoutHabit int
	// lockedOut are blocked on ordinary pages, for something that they always send.
	lockedOut int

	// onRealPages reach a page that the site has, and onNoPage reach at most its front page.
	onRealPages, onNoPage int
	// onlyErrors get nothing but errors from the origin.
	onlyErrors int
	// probing send a request that looks like a probe.
	probing int
	// sendingData do more than read, and postingLinks put a link to another site in the input.
	sendingData, postingLinks int

	// quoted counts those of whom XC quotes a value, and sameValue the most that sent one and the same.
	quoted, sameValue int
	// sendingTokens send only tokens, and sendingTechnicalText send technical text at least once.
	sendingTokens, sendingTechnicalText int
	// Known clients are users, and those with a habit. valuesOfKnownClients has what they send, as
	// [request.whatWasSent] gives it, and endpointsOfKnownClients where they send it.
	valuesOfKnownClients, endpointsOfKnownClients set
	// byRating counts them by the highest rating of their requests.
	byRating [highestRating + 1]int
	// byArea counts them in each area of the site in which they trip the cause.
	byArea map[area]int
	// networks counts their different /24 and /48 networks.
	networks int

	// requests counts their requests.
	requests int
	// requestsWithKnownUse counts the requests of those that XC was asked about, and recordsOfUse
	// the records in which the same clients use the site.
	requestsWithKnownUse, recordsOfUse int
	// span is from their first request to their last.
	span evidence.Span
}

// populationOf sums up the members of a cause. usedEndpoints are those that the site's users get.
func populationOf(cause Cause, members []member, usedEndpoints set) population {
	p := population{clients: len(members), byArea: map[area]int{}}
	p.countUse(cause, members)
	p.countResults(members, usedEndpoints)
	p.countValues(cause, members)
	p.countRequests(members)
	p.listWhatKnownClientsSend(cause, members)
	return p
}

func (p *population) countUse(cause Cause, members []member) {
	p.users = count(members, func(m member) bool { return m.usesSite })
	p.useIsKnown = count(members, func(m member) bool { return m.usesSite || m.use.known })
	p.browsing = count(members, func(m member) bool { return m.use.records > 1 })
	p.onlyWriting = count(members, func(m member) bool { return m.onlyWrites })
	p.callingOneEndpoint = count(members, func(m member) bool { return m.callsOneEndpoint })
	p.actingAsApps = count(members, func(m member) bool { return m.actsAsAnApp })
	p.withHabit = count(members, func(m member) bool { return m.habits[cause.Input] })
	p.usersWithoutHabit = count(members, func(m member) bool { return m.usesSite && !m.habits[cause.Input] })
	p.lockedOut = count(members, func(m member) bool { return m.isLockedOut })
}

func (p *population) countResults(members []member, usedEndpoints set) {
	for _, m := range members {
		// The origin never saw a blocked request, but its page is real if others use it.
		isOnRealPage := func(r *request) bool {
			return r.result == served ||
				(r.result == inconclusive && usedEndpoints[r.endpoint]) ||
				(r.result != noSuchPage && m.hasHabit(r) && !r.looksLikeProbe)
		}
		switch {
		case m.any(isOnRealPage):
			p.onRealPages++
		case m.every(func(r *request) bool { return r.result != inconclusive }):
			p.onNoPage++
		}
	}
	p.onlyErrors = count(members, func(m member) bool { return m.every((*request).failedAtOrigin) })
	p.probing = count(members, func(m member) bool {
		return m.any(func(r *request) bool { return r.looksLikeProbe })
	})
}

func (p *population) countValues(cause Cause, members []member) {
	clientsByValue := map[string]int{}
	for _, m := range members {
		values := set{}
		for _, r := range m.tripping {
			values[r.valueOf(cause)] = true
		}
		delete(values, "")
		if len(values) > 0 {
			p.quoted++
		}
		for value := range values {
			clientsByValue[value]++
			p.sameValue = max(p.sameValue, clientsByValue[value])
		}
	}
	p.sendingTokens = count(members, func(m member) bool {
		return m.every(func(r *request) bool { return r.content == tokenContent })
	})
	p.sendingTechnicalText = count(members, func(m member) bool {
		return m.any(func(r *request) bool { return r.content == technicalContent })
	})
	p.sendingData = count(members, func(m member) bool { return m.any((*request).sendsData) })
	p.postingLinks = count(members, func(m member) bool {
		return m.any(func(r *request) bool { return r.sendsData() && link.MatchString(r.valueOf(cause)) })
	})
}

func (p *population) countRequests(members []member) {
	networks := map[netip.Prefix]bool{}
	for _, m := range members {
		networks[networkOf(m.address)] = true
		areas := map[area]bool{}
		highest := 0
		for _, r := range m.tripping {
			p.span.Add(r.Time)
			p.requests += r.count
			for _, a := range areasOf(r.endpoint) {
				areas[a] = true
			}
			highest = max(highest, r.rating())
		}
		p.byRating[highest]++
		if m.use.known {
			p.requestsWithKnownUse += total(m.tripping, anyRequest)
			p.recordsOfUse += m.use.records
		}
		for a := range areas {
			p.byArea[a]++
		}
	}
	p.networks = len(networks)
}

func (p *population) listWhatKnownClientsSend(cause Cause, members []member) {
	p.valuesOfKnownClients = set{}
	p.endpointsOfKnownClients = set{}
	for _, m := range members {
		for _, r := range m.tripping {
			if m.usesSite || m.hasHabit(r) {
				p.valuesOfKnownClients[r.whatWasSent(cause)] = true
				p.endpointsOfKnownClients[r.endpoint] = true
			}
		}
	}
	delete(p.valuesOfKnownClients, "")
}

// isMajority reports whether n is more than half of the clients.
func (p *population) isMajority(n int) bool { return 2*n > p.clients }

// spansADay reports whether the requests are spread over a day or more.
func (p *population) spansADay() bool { return p.span.Length() >= logs.Day }

// usualRating returns the highest rating that at least half of the clients reach.
func (p *population) usualRating() int {
	const half = 0.5
	return p.ratingReachedBy(half)
}

// ratingReachedBy returns the highest rating that at least a share of the clients reach.
func (p *population) ratingReachedBy(share float64) int {
	reached := 0
	for rating := highestRating; rating > 0; rating-- {
		reached += p.byRating[rating]
		if reached > 0 && float64(reached) >= share*float64(p.clients) {
			return rating
		}
	}
	return 0
}

// networkOf returns the /24 or /48 of a client, or the zero prefix for a record with no address.
func networkOf(client string) netip.Prefix {
	address, _, _ := strings.Cut(client, "/")
	addr, _ := netip.ParseAddr(address)
	bits := 48
	if addr.Is4() {
		bits = 24
	}
	prefix, _ := addr.Prefix(bits)
	return prefix
}
