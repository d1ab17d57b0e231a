package triage

import "slices"

// Some ordinary use scores as an attack does. Where a cause's clients together behave in one of
// these ways, their requests stay unclear, and it is for a person to say.

// doubt returns why a request that scores as an attack may be none, or "".
func (r requestInContext) doubt() string {
	switch {
	case r.mayBeAUsersText():
		return "the site's users send such text there over days, and do nothing else that is hostile"
	case r.mayBeACustomersOnlyCall():
		return "over days, clients have come for this alone, with no known exploit, and the origin has not turned them down"
	case r.mayBeTheSitesApp():
		return "over days, many clients of this program have read and written as an app does, and tripped nothing else"
	}
	return ""
}

// mayBeAUsersText reports whether an exploit's text may be what the input is for, or an accident of
// the users' language.
func (r requestInContext) mayBeAUsersText() bool {
	return r.cause.usersWriteSuchText() && len(r.ThreatCampaigns) == 0 && !r.sender.isStranger() && r.sender.onlyWrites
}

// usersWriteSuchText reports whether the cause's suspects are the site's own users, who fill in a
// form over days and do nothing else that is hostile, as on a security course.
func (c *causeProfile) usersWriteSuchText() bool {
	s := &c.suspects
	writers := s.browsing
	if c.logging.Sampled() {
		writers = s.users
	}
	areUsers := s.clients >= several && c.areEnoughUsers(writers, s.useIsKnown)
	onlyWrite := s.isMajority(s.onlyWriting) && !s.isMajority(s.postingLinks)
	// What the WAF is sure of in a link, as opposed to a form that is posted, is nobody's writing.
	isPlanted := !s.isMajority(s.sendingData) && s.usualRating() == highestRating
	return c.inForm() && areUsers && onlyWrite && !isPlanted && s.spansADay()
}

// mayBeACustomersOnlyCall reports whether the client and most of the others may just be using the
// one page that they need. That they do nothing else on the site is then no proof of an attack.
func (r requestInContext) mayBeACustomersOnlyCall() bool {
	// All who follow one link send the same value, but people do not fill in a form alike.
	isScripted := r.sendsData() && r.cause.isCampaign()
	return r.cause.mayBeOnASinglePageService() && r.sender.callsOneEndpoint && !r.isSuspect() && !isScripted
}

// mayBeOnASinglePageService reports whether the cause may be on a page that is all that its clients need of
// the site, such as one for tracking a parcel. Such clients are strangers, and yet customers.
func (c *causeProfile) mayBeOnASinglePageService() bool {
	e := &c.everyone
	return e.callingOneEndpoint >= several && e.isMajority(e.callingOneEndpoint) && e.spansADay()
}

// callsOneEndpoint reports whether a client behaves as someone does who follows a link from an
// e-mail, or signs in from an app.
func callsOneEndpoint(requests []*request) bool {
	isHostile := func(r *request) bool {
		return r.holdsExploit() || r.hasScannersPath || r.Bot.Malicious() || len(r.ThreatCampaigns) > 0
	}
	endpoints := distinct(requests, func(r *request) string { return r.endpoint })
	return endpoints == 1 && slices.ContainsFunc(requests, (*request).isAcceptable) && !slices.ContainsFunc(requests, isHostile)
}

// mayBeTheSitesApp reports whether a program that F5 classes as a malicious bot may be the site's own app.
func (r requestInContext) mayBeTheSitesApp() bool {
	e := &r.cause.everyone
	isWidespread := e.actingAsApps >= many && e.isMajority(e.actingAsApps) && e.spansADay()
	return isWidespread && r.everyCause(Cause.isBot) && r.isAcceptable()
}

// actsAsAnApp reports whether a client trips only bot detection, while the origin serves it several
// different calls, of which one writes. A scraper only reads, and a spam program needs just a form.
func actsAsAnApp(requests []*request) bool {
	doesMore := func(r *request) bool { return !r.everyCause(Cause.isBot) || !r.asksForOrdinaryPage() }
	if slices.ContainsFunc(requests, doesMore) {
		return false
	}
	served := filter(requests, (*request).wasServed)
	calls := distinct(served, func(r *request) string { return r.Method + " " + r.endpoint })
	writes := slices.ContainsFunc(served, func(r *request) bool { return r.sendsData() && !r.IsSignIn() })
	return calls >= several && writes
}
