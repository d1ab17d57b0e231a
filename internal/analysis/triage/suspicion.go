package triage

// A sentRequest is a request together with the profile of the client that sent it.
type sentRequest struct {
	*request
	sender *clientProfile
}

// isSuspect reports whether the request shows a sign of an attack that customers' requests do
// not show. A high rating is no such sign: the firewall rates rich text and tokens highly too.
func (r sentRequest) isSuspect() bool {
	return len(r.ThreatCampaigns) > 0 ||
		r.isMaliciousBot() ||
		r.holdsExploit() ||
		r.isProbe() ||
		r.guessesPaths() ||
		r.senderAttacks() ||
		r.senderTriesManyThings() ||
		r.senderProvokesErrors()
}

// isHabit reports whether the client sends the like day after day.
func (r sentRequest) isHabit() bool { return r.sender.hasHabit(r.request) }

// senderIsKnown reports whether the client uses the site, or sends such requests as a habit.
func (r sentRequest) senderIsKnown() bool { return r.sender.usesSite || r.isHabit() }

// isMaliciousBot reports whether F5 classes the client as one, and it does not behave as a monitor
// or a feed reader does. Those only read, day after day, and trip nothing else.
func (r sentRequest) isMaliciousBot() bool {
	isMonitor := r.sender.onlyChecksPages && r.isHabit()
	return r.Bot.Malicious() && !isMonitor
}

// isProbe reports whether the request looks for something that scanners try, with no better explanation.
// The site may really have that console or file. If the client may be one of its users, the
// cause's other clients decide.
func (r sentRequest) isProbe() bool {
	switch {
	case !r.looksLikeProbe:
		return false
	case r.result == noSuchPage, r.holdsExploit():
		return true
	case r.isHabit(): // such as a monitor that reads a health page
		return false
	case !r.sender.findsPages, r.sender.probesWidely():
		return true
	case !r.hasScannersPath: // only a signature takes it for a probe, and it may be a download
		return false
	case r.sender.readsAgainAndAgain(r.RawPath()): // a scanner needs to look only once
		return false
	case r.sender.isStranger():
		return true
	case r.sendsData(), isDeep(r.RawPath()):
		return false
	case r.sender.usesSite: // a site that answers every path makes any scanner a user, but not one who browses
		return r.sender.barelyUsesSite()
	}
	return !isBrowser(r.UserAgent)
}

// findsNoPage reports whether the request reached no page, as most of its client's do.
// So a client that follows a broken link now and then does not count. Nor does a cookie or
// a header that was merely carried along to an ordinary path.
// Nor does a redirect that may be what the client came for, as from a download counter.
func (r sentRequest) findsNoPage() bool {
	isCarriedAlong := r.everyCause(Cause.SentEverywhere) && r.asksForOrdinaryPage()
	mayBeWhatItCameFor := r.Status/100 == 3 && r.asksForOrdinaryPage() && !r.holdsExploit() && r.sender.missingEndpoints < several
	return r.result == noSuchPage && !r.sender.findsPages && !isCarriedAlong && !mayBeWhatItCameFor
}

// guessesPaths is [sentRequest.findsNoPage] where no broken link of the site's own explains it.
func (r sentRequest) guessesPaths() bool {
	return r.findsNoPage() && (r.sender.isStranger() || r.sender.missingEndpoints >= several)
}

// senderAttacks reports whether the client often attacks with the request's user agent.
func (r sentRequest) senderAttacks() bool {
	return r.sender.attackingAgents[r.sender.agentOf(r.request)]
}

// senderTriesManyThings reports whether the client trips many different sets of causes in an hour.
// A user is allowed more, since one rich text trips other signatures with each save.
func (r sentRequest) senderTriesManyThings() bool {
	limit := 5
	if r.sender.usesSite {
		limit = 10
	}
	return r.sender.techniquesPerHour >= limit && !r.isHabit()
}

// senderProvokesErrors reports whether the client tries one thing after another, of which the
// origin turns several down. People make mistakes in forms too, and correct them. So it takes many
// for ordinary text, or if the origin accepts most of what the client sends.
func (r sentRequest) senderProvokesErrors() bool {
	limit := several
	if r.anyCause(Cause.inForm) && (r.content < technicalContent || r.sender.isMostlyServed) {
		limit = many
	}
	return r.sender.failedAttemptsPerHour >= limit && !r.isHabit()
}
