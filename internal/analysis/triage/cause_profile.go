package triage

import (
	"fmt"
	"math"
	"slices"
)

// A causeOnSite names a cause on one site.
type causeOnSite struct {
	site
	Cause
}

// A causeProfile is the requests that have one cause on one site, and what they show together.
//
// Attackers and customers can trip the same cause, as in a search box. So the suspect requests
// are set aside, and the cause is scored by the clients of the plausible ones.
type causeProfile struct {
	causeOnSite
	logging                     Logging
	requests, plausibleRequests []sentRequest

	// everyone is all the clients that trip the cause. plausible is those that sent a plausible
	// request, and suspects is the rest.
	everyone, plausible, suspects population
	// aloneInArea counts the plausible clients that trip it in an area where nobody else does.
	aloneInArea int
	// inputIsOrdinary says that another cause in the same input is a likely false positive, or
	// that all the input's causes are when scored as one.
	inputIsOrdinary bool

	score score
}

// newCauseProfile scores a cause. usedEndpoints are those that the site's users get.
func newCauseProfile(key causeOnSite, requests []sentRequest, usedEndpoints set) *causeProfile {
	c := &causeProfile{causeOnSite: key, logging: requests[0].sender.logging, requests: requests}
	c.plausibleRequests = slices.DeleteFunc(slices.Clone(requests), sentRequest.isSuspect)

	plausible := membersOf(c.plausibleRequests)
	isPlausible := set{}
	for _, m := range plausible {
		isPlausible[m.address] = true
	}
	everyone := membersOf(requests)
	suspects := slices.DeleteFunc(slices.Clone(everyone), func(m member) bool { return isPlausible[m.address] })

	c.everyone = populationOf(c.Cause, everyone, usedEndpoints)
	c.plausible = populationOf(c.Cause, plausible, usedEndpoints)
	c.suspects = populationOf(c.Cause, suspects, usedEndpoints)
	c.aloneInArea = count(plausible, func(m member) bool { return c.isAloneInArea(m.tripping[0]) })
	c.score = scoreOf(causeSignals, c)
	return c
}

// membersOf sorts requests by their clients.
func membersOf(requests []sentRequest) []member {
	var members []member
	indexOf := map[string]int{}
	for _, r := range requests {
		i, listed := indexOf[r.client]
		if !listed {
			i = len(members)
			indexOf[r.client] = i
			members = append(members, member{clientProfile: r.sender})
		}
		members[i].tripping = append(members[i].tripping, r.request)
	}
	return members
}

// isFalsePositive reports whether the score makes the cause a likely false positive.
func (c *causeProfile) isFalsePositive() bool {
	return c.plausible.clients > 0 && c.score.points >= falsePositivePoints
}

// hasEnoughUsers reports whether as many of the clients use the site as the log would show of
// customers. Of any botnet, a few share an address with a customer.
func (c *causeProfile) hasEnoughUsers() bool {
	return c.areEnoughUsers(c.plausible.users, c.plausible.useIsKnown)
}

func (c *causeProfile) areEnoughUsers(users, clients int) bool {
	const shareIfUnsampled = 0.4
	return users > 0 && float64(users) >= min(shareIfUnsampled, c.logging.SampleRate)*float64(clients)
}

// absenceOfUseIsExplained reports whether there is a reason why the clients might do nothing else on the site.
func (c *causeProfile) absenceOfUseIsExplained() bool {
	return c.isRoutine() || c.locksClientsOut() || c.carriesIssuedTokens()
}

// comesFromStrangers reports whether the log would have shown more of the clients using the site, if they did.
func (c *causeProfile) comesFromStrangers() bool {
	// A visit is several requests, so it is likelier to be in a sampled log than any one of them.
	chanceOfBeingLogged := min(1, 2*c.logging.SampleRate)
	expectedUsers := float64(c.plausible.useIsKnown) * chanceOfBeingLogged
	logWouldShow := !c.logging.Empty && expectedUsers >= several
	return logWouldShow && !c.hasEnoughUsers() && c.plausible.users < many && !c.absenceOfUseIsExplained()
}

// locksClientsOut reports whether the cause has most of its clients blocked for something
// that they send with every request, so that they could not be seen to use the site.
func (c *causeProfile) locksClientsOut() bool { return c.plausible.isMajority(c.plausible.lockedOut) }

// fetchesOnePageEachTime reports whether the log shows about one request of use for each request
// that trips the cause. A sampled log must be expected to hold several of them.
func (c *causeProfile) fetchesOnePageEachTime() bool {
	p := &c.plausible
	expectedRecords := float64(p.requestsWithKnownUse) * c.logging.SampleRate
	return expectedRecords >= several && math.Round(float64(p.recordsOfUse)/expectedRecords) == 1
}

// isBrokenLink reports whether the site's own users keep asking for the same missing page.
func (c *causeProfile) isBrokenLink() bool {
	p := &c.plausible
	return p.users >= several && c.hasEnoughUsers() && p.probing == 0 && !c.isScattered()
}

// isRoutine reports whether the cause is part of someone's daily work.
func (c *causeProfile) isRoutine() bool {
	p := &c.plausible
	isHabitOfAQuarter := p.withHabit > 0 && 4*p.withHabit >= p.clients
	return p.withHabit >= several || isHabitOfAQuarter
}

// carriesIssuedTokens reports whether each client brings a token of its own, which the origin
// accepts. The site must have given it to them, as in the link of an e-mail.
func (c *causeProfile) carriesIssuedTokens() bool {
	p := &c.plausible
	eachHasItsOwn := p.clients >= several && p.isMajority(p.sendingTokens) && !p.isMajority(p.sameValue)
	return eachHasItsOwn && p.isMajority(p.onRealPages) && !p.isMajority(p.probing) && p.usualRating() < highRating
}

// hasUsersWithoutHabit reports whether the clients that have no habit use the site, as far as the log would show.
func (c *causeProfile) hasUsersWithoutHabit() bool {
	p := &c.plausible
	return c.areEnoughUsers(p.usersWithoutHabit, p.useIsKnown-p.withHabit)
}

// isCampaign reports whether strangers send one value. From the site's users, one value is the site's own code.
func (c *causeProfile) isCampaign() bool {
	const minClients = 5
	p := &c.plausible
	// If the path itself trips, all the readers of a real page send the same value.
	isOnePage := c.inURL() && p.isMajority(p.onRealPages)
	sendOneValue := p.sameValue >= minClients && p.isMajority(p.sameValue) && !isOnePage
	return sendOneValue && !c.hasEnoughUsers() && !c.absenceOfUseIsExplained()
}

// isContested reports whether attackers, or strangers, make up much of those who trip the cause.
func (c *causeProfile) isContested() bool {
	aQuarterAreSuspects := c.suspects.clients >= several && 4*c.suspects.clients >= c.everyone.clients
	usersAreOutnumbered := c.plausible.users >= many && !c.hasEnoughUsers()
	return aQuarterAreSuspects || usersAreOutnumbered
}

// isAloneInArea reports whether no other plausible client trips the cause in a request's areas of the site.
func (c *causeProfile) isAloneInArea(r *request) bool {
	return !slices.ContainsFunc(areasOf(r.endpoint), func(a area) bool { return c.plausible.byArea[a] > 1 })
}

// isScattered reports whether it is usual for the cause to trip anywhere, as a tracking parameter does.
func (c *causeProfile) isScattered() bool {
	isReadAllOver := len(c.plausible.byArea) > 2*many && c.plausible.sendingData == 0
	return 2*c.aloneInArea >= c.plausible.clients || isReadAllOver
}

// whyUnclear gives the cause's signals, and why the log may not show that its clients use the site.
func (c *causeProfile) whyUnclear() string {
	why := c.score.whyUnclear()
	switch {
	case c.plausible.users >= several:
		return why
	case c.logging.Empty:
		return why + "; the access log has no ordinary request to compare with"
	case c.logging.Sampled():
		return why + fmt.Sprintf("; XC logs only 1 request in %.0f, so sampling may hide its clients' use of the site", 1/c.logging.SampleRate)
	}
	return why
}
