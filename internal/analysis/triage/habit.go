package triage

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A client has a habit in an input if it trips the firewall there day after day, on pages that exist.
// Scanners come back too, but for pages that are not there, or with exploits.

// findHabits returns the inputs in which the client has a habit.
func (p *clientProfile) findHabits() map[logs.Text]bool {
	byInput := map[logs.Text][]*request{}
	for _, r := range p.requests {
		for _, input := range r.inputs() {
			byInput[input] = append(byInput[input], r)
		}
	}
	habits := map[logs.Text]bool{}
	for input, requests := range byInput {
		isFromService := slices.ContainsFunc(requests, func(r *request) bool { return r.isFromService })
		habits[input] = isFromService || (p.comesBack(requests) && p.isFocused(requests) && areMostlyAccepted(requests))
	}
	return habits
}

// comesBack reports whether the client sends some requests often, over more than a day.
func (p *clientProfile) comesBack(requests []*request) bool {
	const (
		minRequests    = 5
		minOnFrontPage = 24
	)
	days := map[time.Time]bool{}
	for _, r := range requests {
		days[r.Time.Truncate(logs.Day)] = true
	}
	all := total(requests, anyRequest)
	onFrontPage := total(requests, func(r *request) bool { return r.result == frontPageOnly })
	isFrequent := all-onFrontPage >= minRequests || all >= minOnFrontPage
	isUsersDailyWork := p.usesSite && len(days) >= several
	return isUsersDailyWork || (isFrequent && spanOf(requests).Length() >= logs.Day)
}

// isFocused reports whether some requests keep to one task. A user may edit many pages, and a
// link checker asks whether each is there. Anyone else must keep to a few endpoints, as a
// program does, or send data to a few sections of the site.
func (p *clientProfile) isFocused(requests []*request) bool {
	const few = 3
	endpoints := distinct(requests, func(r *request) string { return r.endpoint })
	sections := distinct(requests, func(r *request) string { return areasOf(r.endpoint)[0].firstSegment })
	sendsData := slices.ContainsFunc(requests, (*request).sendsData)
	switch {
	case p.probesWidely():
		return false
	case requests[0].looksLikeProbe && !sendsData && !slices.ContainsFunc(requests, (*request).wasServed):
		// Nothing shows that the pages are there, so other names may be other guesses.
		return distinct(requests, (*request).RawPath) == 1
	case p.usesSite, !slices.ContainsFunc(requests, (*request).fetchesContent):
		return true
	case sendsData && requests[0].hasScannersPath && endpoints < few:
		// Whoever signs in to a console goes on to its other pages. This is guessing passwords.
		return false
	}
	return endpoints <= few || (sendsData && sections <= few)
}

// areMostlyAccepted reports whether most of some requests reach a page, and hold no exploit.
// A monitor may keep asking for one ordinary path, whatever the answer.
func areMostlyAccepted(requests []*request) bool {
	asksForOnePage := distinct(requests, (*request).RawPath) == 1 && requests[0].asksForOrdinaryPage()
	hostile := total(requests, func(r *request) bool { return r.holdsExploit() || (r.result == noSuchPage && !asksForOnePage) })
	return 2*hostile < total(requests, anyRequest)
}

// markServices finds the requests that come from a service, such as a sender of webhooks or a
// fleet of devices. That is one program which keeps calling one endpoint from many addresses. They
// have the habit together, though none need come back by itself.
func markServices(requests []*request) {
	type call struct {
		site
		program, endpoint string
	}
	calls := map[call][]*request{}
	for _, r := range requests {
		if !isBrowser(r.UserAgent) && !r.Bot.Malicious() {
			program, _, _ := strings.Cut(r.UserAgent, "/")
			key := call{siteOf(r.Request), program, r.endpoint}
			calls[key] = append(calls[key], r)
		}
	}
	for _, sameCall := range calls {
		if isService(sameCall) {
			for _, r := range sameCall {
				r.isFromService = true
			}
		}
	}
}

// isService tells a service from a botnet that runs one script.
func isService(requests []*request) bool {
	accepted := total(requests, (*request).isAcceptable)
	if accepted < many || 2*accepted <= total(requests, anyRequest) {
		return false
	}
	clients := distinct(requests, func(r *request) string { return r.client })
	networks := distinct(requests, func(r *request) netip.Prefix { return networkOf(r.client) })
	lastsADay := spanOf(requests).Length() >= logs.Day
	newest := requests[0]
	if !newest.sendsData() { // a scanner reads a page once or twice
		return lastsADay && accepted >= many*clients
	}
	addressesComeBack := accepted >= 2*clients
	addressesShareNetworks := clients >= several*networks
	// An app or a device gives a name of its own, which XC does not know as a library's or a tool's.
	hasOwnName := len(newest.UserAgent) > len("-") && newest.Bot.Class == ""
	isFleet := hasOwnName && clients >= many && newest.rating() < highRating && !newest.looksLikeProbe
	return isFleet || (lastsADay && (addressesComeBack || addressesShareNetworks))
}

// isAcceptable reports whether a request holds no exploit, and the origin served it or, for all
// that is known, would have.
func (r *request) isAcceptable() bool {
	wasBlockedOnOrdinaryPage := r.Outcome == logs.Blocked && r.result == inconclusive && r.asksForOrdinaryPage()
	isToolThatReads := r.Bot.Class != "" && !r.sendsData()
	return !r.holdsExploit() && (r.wasServed() || (wasBlockedOnOrdinaryPage && !isToolThatReads))
}

func spanOf(requests []*request) evidence.Span {
	var span evidence.Span
	for _, r := range requests {
		span.Add(r.Time)
	}
	return span
}
