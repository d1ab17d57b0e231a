package triage

// causeSignals score a cause, by the clients that trip it with plausible requests.
var causeSignals = []func(*causeProfile) signal{
	clientsUseTheSite,
	sentDayAfterDay,
	sentInBulkByAUser,
	inputHasFalsePositives,
	locksManyClientsOut,
	goesToRealPages,
	whatTheValuesHold,
	lastsOverADay,
	comesFromSeveralNetworks,
	usualRating,
	clientsDoNotUseTheSite,
	reachesNoPage,
	originAnswersWithErrors,
	signatureIsForProbes,
	clientsOnlyPostLinks,
	strangersSendOneValue,
	similarClientsAreSuspects,
}

func clientsUseTheSite(c *causeProfile) signal {
	users := c.plausible.users
	points := 1
	switch {
	case users >= several:
		points = 3
	case c.logging.Sampled() && c.plausible.clients > users: // some of the others will be users too
		points = 2
	}
	if c.plausible.clients == 1 {
		return signalIf(users == 1, points, "its only client uses the site")
	}
	return signalIf(c.hasEnoughUsers() || users >= many, points, "the site is used by %d of its %d clients", users, c.plausible.clients)
}

// sentDayAfterDay needs the origin to accept some of it. A webhook that always fails looks just like a patient attacker.
func sentDayAfterDay(c *causeProfile) signal {
	alwaysFails := c.plausible.isMajority(c.plausible.onlyErrors)
	return signalIf(c.isRoutine() && !alwaysFails, 3, "the same clients send it day after day")
}

// sentInBulkByAUser is for a batch job or an editor's one long sitting, which is too short for a habit.
func sentInBulkByAUser(c *causeProfile) signal {
	p := &c.plausible
	isBulk := p.requests >= max(2*many, 5*p.clients) && p.sendingData == p.clients && p.onRealPages == p.clients
	return signalIf(isBulk && c.hasEnoughUsers() && !c.isRoutine(), 2, "the origin has accepted it many times from the same users")
}

func inputHasFalsePositives(c *causeProfile) signal {
	return signalIf(c.inputIsOrdinary, 3, "the same input has other likely false positives")
}

// locksManyClientsOut stands in for their use of the site, which the blocking prevents.
func locksManyClientsOut(c *causeProfile) signal {
	applies := c.plausible.lockedOut >= many && c.locksClientsOut() && !c.hasEnoughUsers()
	return signalIf(applies, 2, "it has %d clients blocked on ordinary pages, for something that they always send", c.plausible.lockedOut)
}

func goesToRealPages(c *causeProfile) signal {
	return signalIf(c.plausible.isMajority(c.plausible.onRealPages), 1, "it goes to pages that the site really has")
}

func whatTheValuesHold(c *causeProfile) signal {
	p := &c.plausible
	switch {
	case c.carriesIssuedTokens():
		return signal{2, "each client brings a token of its own, which the origin accepts"}
	case p.isMajority(p.sendingTechnicalText):
		return signal{-1, "the values hold text that both exploits and programmers use"}
	}
	return signalIf(p.isMajority(p.quoted), 1, "the values hold no known exploit")
}

func lastsOverADay(c *causeProfile) signal {
	return signalIf(c.plausible.spansADay(), 1, "it has gone on for more than a day")
}

func comesFromSeveralNetworks(c *causeProfile) signal {
	return signalIf(c.plausible.networks >= several, 1, "it comes from %d networks", c.plausible.networks)
}

func usualRating(c *causeProfile) signal {
	rating := c.plausible.usualRating()
	switch {
	case rating < highRating:
		return signalIf(c.plausible.clients > 0, 1, "the WAF rates it low")
	case rating == highRating:
		return signal{}
	case c.plausible.spansADay(): // some ordinary data, such as a feed's XML, is rated 5 every day
		return signal{-1, "the WAF rates it 5 of 5"}
	}
	return signal{-2, "the WAF rates it 5 of 5"}
}

func clientsDoNotUseTheSite(c *causeProfile) signal {
	if c.comesFromStrangers() {
		return signal{-3, "its clients do not use the site"}
	}
	// One or two strangers say less.
	logWouldShow := c.plausible.useIsKnown > 0 && c.logging.showsAbsence()
	return signalIf(logWouldShow && c.plausible.users == 0 && !c.absenceOfUseIsExplained(), -2, "no client of it is seen to use the site")
}

func reachesNoPage(c *causeProfile) signal {
	return signalIf(c.plausible.isMajority(c.plausible.onNoPage) && !c.isBrokenLink(), -3, "most of its clients reach nothing but the front page")
}

func originAnswersWithErrors(c *causeProfile) signal {
	return signalIf(c.plausible.isMajority(c.plausible.onlyErrors), -2, "the origin answers most of its clients with an error")
}

func signatureIsForProbes(c *causeProfile) signal {
	return signalIf(c.plausible.isMajority(c.plausible.probing), -2, "its signature is one for scanners' probes")
}

// clientsOnlyPostLinks finds spam programs, which fetch the form's page once for each post. A
// browser also loads the page's images and the page that follows, and an editor saves many times.
// The points outweigh those for users and for a habit, both of which such a program seems to have.
func clientsOnlyPostLinks(c *causeProfile) signal {
	p := &c.plausible
	postLinks := p.clients >= many && p.isMajority(p.postingLinks)
	return signalIf(postLinks && c.fetchesOnePageEachTime(), -8, "its clients fetch one page for each link that they post, as spam programs do")
}

func strangersSendOneValue(c *causeProfile) signal {
	return signalIf(c.isCampaign(), -2, "%d clients that are not seen to use the site send the very same value", c.plausible.sameValue)
}

// similarClientsAreSuspects applies if the suspects are at least as many as the plausible clients,
// which then probably send exploits that are not recognised. Where the cause comes from users or
// is routine, only the users on each side are compared.
func similarClientsAreSuspects(c *causeProfile) signal {
	suspects := c.suspects.clients
	plausible := c.plausible.clients
	if c.hasEnoughUsers() || c.isRoutine() {
		suspects = c.suspects.users
		plausible = c.plausible.users
	}
	return signalIf(suspects >= several && suspects >= plausible, -4, "most clients that trip it show a sign of an attack")
}
