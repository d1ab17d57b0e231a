package triage

// A request that does not share a false positive's judgement is scored by the signals here.
// They are in three lists, by how much must be known before they can be looked for.

// contentSignals need nothing but the request.
var contentSignals = []func(*request) signal{
	partOfThreatCampaign,
	holdsExploitText,
	ratedHighly,
}

// clientSignals need the request and its client's profile.
var clientSignals = []func(sentRequest) signal{
	fromMaliciousBot,
	asksWhatScannersAsk,
	reachedNoPage,
	gotAnError,
	clientSendsSeveralExploits,
	clientTriesManyThings,
	clientProvokesErrors,
	clientsUseOfTheSite,
	clientHasTheHabit,
}

// contextSignals need the profile of the request's cause too, or the client's other requests scored.
var contextSignals = []func(requestInContext) signal{
	clientSendsOtherAttacks,
	valueIsHarmless,
	technicalTextIsAccepted,
	causeIsFalsePositive,
	othersHaveTheHabit,
	noUserAsksForIt,
	onlyAsksForFrontPage,
	othersReachNoPage,
	othersAreStrangers,
	othersSendTheSameValue,
	othersGetErrors,
	othersAreSuspects,
}

// contentPoints returns what a request's content says, before anything is known of its client.
func (r *request) contentPoints() int {
	points := scoreOf(contentSignals, r).points
	if r.result == noSuchPage && r.looksLikeProbe {
		points += attackPoints
	}
	return points
}

// ownScore is by the request and its client.
func (r sentRequest) ownScore() score {
	return scoreOf(contentSignals, r.request).plus(scoreOf(clientSignals, r))
}

// fullScore is by all the signals.
func (r requestInContext) fullScore() score {
	return r.ownScore().plus(scoreOf(contextSignals, r))
}

func partOfThreatCampaign(r *request) signal {
	return signalIf(len(r.ThreatCampaigns) > 0, -8, "F5 recognised it as part of a threat campaign")
}

func holdsExploitText(r *request) signal {
	if r.holdsExploit() {
		return signal{-3, "it holds text that exploits use"}
	}
	return signalIf(r.content == technicalContent, -2, "it holds text that both exploits and programmers use")
}

func ratedHighly(r *request) signal {
	points := -1
	if r.rating() == highestRating {
		points = -2
	}
	return signalIf(r.rating() >= highRating, points, "the WAF rates it %d of 5", r.rating())
}

func fromMaliciousBot(r sentRequest) signal {
	return signalIf(r.isMaliciousBot(), -3, "F5 classes the client as a malicious bot")
}

func asksWhatScannersAsk(r sentRequest) signal {
	return signalIf(r.isProbe(), -3, "it asks for something that scanners look for")
}

func reachedNoPage(r sentRequest) signal {
	return signalIf(r.findsNoPage(), -2, "the origin answered %d, so it reached no page", r.Status)
}

func gotAnError(r sentRequest) signal {
	return signalIf(r.failedAtOrigin(), -1, "the origin answered it with error %d", r.Status)
}

func clientSendsSeveralExploits(r sentRequest) signal {
	exploits := r.sender.exploitsPerHour
	return signalIf(r.holdsExploit() && exploits > 1, -2, "the client tried %d different exploits within an hour", exploits)
}

func clientTriesManyThings(r sentRequest) signal {
	return signalIf(r.senderTriesManyThings(), -2, "the client tripped %d different sets of detections within an hour", r.sender.techniquesPerHour)
}

func clientProvokesErrors(r sentRequest) signal {
	return signalIf(r.senderProvokesErrors(), -3, "the origin turned down %d different attempts of the client within an hour", r.sender.failedAttemptsPerHour)
}

func clientsUseOfTheSite(r sentRequest) signal {
	if r.sender.isStranger() {
		return signal{-1, "the client does not use the site"}
	}
	return signalIf(r.sender.usesSite && !r.sender.barelyUsesSite(), 1, "the client uses the site")
}

func clientHasTheHabit(r sentRequest) signal {
	// An analyst's query may look like an exploit once in a while. A stranger's has no such excuse.
	excuses := !r.holdsExploit() || r.sender.usesSite
	return signalIf(r.isHabit() && excuses, 3, "the client sends the like day after day")
}

func clientSendsOtherAttacks(r requestInContext) signal {
	return signalIf(r.senderAttacks(), -3, "the same client sent other requests that are attacks")
}

func valueIsHarmless(r requestInContext) signal {
	isHarmless := r.content == tokenContent || r.content == plainContent
	return signalIf(isHarmless && !r.isSuspect() && !r.looksLikeProbe, 1, "its value holds no known exploit")
}

// technicalTextIsAccepted keeps technical text, and the high rating that it brings, from making an attack by themselves.
func technicalTextIsAccepted(r requestInContext) signal {
	isOnlySign := r.content == technicalContent && r.wasServed() && !r.isSuspect()
	mayBeUser := !r.sender.isStranger() && !r.cause.comesFromStrangers() && r.cause.suspects.clients < several
	return signalIf(isOnlySign && mayBeUser, 2, "the origin accepted it, and the client shows no other sign of an attack")
}

func causeIsFalsePositive(r requestInContext) signal {
	return signalIf(r.cause.isFalsePositive() && !r.sender.isStranger() && !r.isUnexplainedProbe(), 1, "ordinary clients trip the same cause")
}

func othersHaveTheHabit(r requestInContext) signal {
	return signalIf(r.cause.isRoutine() && !r.isHabit() && !r.isSuspect() && !r.isUnexplainedProbe(), 2, "others send the like day after day")
}

func noUserAsksForIt(r requestInContext) signal {
	points := -2
	if r.hasScannersPath {
		points = -3
	}
	return signalIf(r.isUnexplainedProbe(), points, "it asks for something that scanners look for, and no user of the site is seen to")
}

// isUnexplainedProbe reports whether the request looks like a probe that [sentRequest.isProbe]
// left to the cause's other clients to explain, and too few of those use the site.
func (r requestInContext) isUnexplainedProbe() bool {
	if !r.looksLikeProbe || r.isProbe() || r.senderIsKnown() {
		return false
	}
	// Where the page is not seen to be there, a user or two is no explanation.
	needsMoreUsers := r.hasScannersPath && !r.wasServed() && !r.cause.isFalsePositive()
	return needsMoreUsers || !r.cause.hasUsersWithoutHabit()
}

func onlyAsksForFrontPage(r requestInContext) signal {
	points := -3
	if r.anyCause(Cause.SentEverywhere) { // a visitor's cookie goes to the front page too
		points = -2
	}
	likeTheOthers := r.cause.plausible.isMajority(r.cause.plausible.onNoPage)
	applies := r.result == frontPageOnly && !r.sender.usesSite && likeTheOthers
	return signalIf(applies, points, "it and most others that trip the cause ask only for the front page")
}

func othersReachNoPage(r requestInContext) signal {
	others := &r.cause.plausible
	likeTheOthers := others.onNoPage >= several && others.isMajority(others.onNoPage) && !r.cause.hasEnoughUsers()
	return signalIf(r.findsNoPage() && likeTheOthers, -2, "the other clients that trip the cause reach no page either")
}

// othersAreStrangers only adds to other signs, since an app may have no request but the one that trips.
func othersAreStrangers(r requestInContext) signal {
	hasOtherSign := r.isSuspect() || r.rating() == highestRating || r.failedAtOrigin() || r.content == technicalContent
	applies := hasOtherSign && !r.sender.usesSite && r.cause.comesFromStrangers()
	return signalIf(applies, -1, "the other clients that trip the cause do not use the site")
}

func othersSendTheSameValue(r requestInContext) signal {
	return signalIf(!r.sender.usesSite && r.cause.isCampaign(), -2, "%d clients sent the very same value", r.cause.plausible.sameValue)
}

func othersGetErrors(r requestInContext) signal {
	others := &r.cause.plausible
	allFail := others.onlyErrors >= several && others.isMajority(others.onlyErrors) && r.failedAtOrigin()
	return signalIf(allFail && !r.senderIsKnown() && !r.cause.hasEnoughUsers(), -2, "the origin turns down most of the clients that trip the cause")
}

func othersAreSuspects(r requestInContext) signal {
	suspects := r.cause.suspects.clients
	mostAreSuspects := suspects >= several && r.cause.everyone.isMajority(suspects)
	return signalIf(mostAreSuspects && !r.standsApartFromSuspects(), -2, "most clients that trip the cause show a sign of an attack")
}

// standsApartFromSuspects reports whether the client is unlike the attackers that trip the same cause.
func (r requestInContext) standsApartFromSuspects() bool {
	isRatedLow := r.rating() < highRating
	switch {
	case r.isHabit():
		return true
	case r.isSuspect(): // users now and then, over days, happen to write what looks like an exploit
		suspects := &r.cause.suspects
		areWriters := suspects.spansADay() && !suspects.isMajority(suspects.postingLinks)
		return isRatedLow && r.sender.usesSite && !r.sender.barelyUsesSite() && areWriters
	case r.sender.usesSite && r.cause.isFalsePositive(): // a customer of a form that a botnet also uses
		return true
	}
	return isRatedLow && !r.sender.isStranger() && r.content != technicalContent
}
