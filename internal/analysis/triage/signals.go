package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// A cause with falsePositivePoints or more is a likely false positive. A request that is
	// not one is a likely attack with attackPoints or fewer.
	falsePositivePoints = 5
	attackPoints        = -3

	// several clients or networks are more than chance, and many are a pattern.
	several = 3
	many    = 10

	// F5's violation ratings: 4 is probably an attack, and 5 most likely one.
	highRating    = 4
	highestRating = 5
)

// A signal is one piece of evidence about a T. It returns its points and the words for them,
// or 0 if it does not apply.
type signal[T any] func(T) (points int, words string)

// when gives the points only if the signal applies.
func when(applies bool, points int, format string, args ...any) (int, string) {
	if !applies {
		return 0, ""
	}
	return points, fmt.Sprintf(format, args...)
}

// causeSignals judge a cause by the clients whose requests are not suspect in themselves.
var causeSignals = []signal[*causeRecord]{
	func(c *causeRecord) (int, string) {
		users := c.crowd.users
		points := 1
		switch {
		case users >= several:
			points = 3
		case c.logging.Sampled(): // each one that the log shows stands for more
			points = 2
		}
		return when(c.enoughUsers() || users >= many, points, "the site is used by %d of its %s", users, prose.Count(c.crowd.clients, "client"))
	},
	func(c *causeRecord) (int, string) {
		return when(c.isRoutine(), 3, "the same clients send it day after day")
	},
	func(c *causeRecord) (int, string) {
		return when(c.hasOrdinarySibling, 2, "another detection in the same input is a likely false positive")
	},
	func(c *causeRecord) (int, string) {
		return when(c.crowd.most(c.crowd.accepted), 1, "it goes to pages that the site really has")
	},
	func(c *causeRecord) (int, string) {
		return when(c.crowd.most(c.crowd.quoted), 1, "the values hold no known exploit")
	},
	func(c *causeRecord) (int, string) {
		return when(c.crowd.lasts(), 1, "it has gone on for more than a day")
	},
	func(c *causeRecord) (int, string) {
		return when(len(c.crowd.networks) >= several, 1, "it comes from %d networks", len(c.crowd.networks))
	},
	func(c *causeRecord) (int, string) {
		rating := c.crowd.ratingOf(2)
		if rating == highestRating {
			points := -2
			if c.crowd.lasts() { // the firewall is as sure of a feed's XML every day
				points = -1
			}
			return points, "the WAF rates it 5 of 5"
		}
		return when(rating < highRating && c.crowd.clients > 0, 1, "the WAF rates it low")
	},
	func(c *causeRecord) (int, string) {
		if c.areStrangers() {
			return -3, "its clients do not use the site"
		}
		fewStrangers := c.crowd.users == 0 && c.crowd.lookedUp > 0 && c.logging.showsAbsence() && !c.isRoutine() && !c.locksOut()
		return when(fewStrangers, -1, "no client of it is seen to use the site")
	},
	func(c *causeRecord) (int, string) {
		return when(c.crowd.most(c.crowd.pageless), -3, "most of its clients reach nothing but the front page")
	},
	func(c *causeRecord) (int, string) {
		return when(c.crowd.most(c.crowd.failed), -2, "the origin answers most of its clients with an error")
	},
	func(c *causeRecord) (int, string) {
		return when(c.crowd.most(c.crowd.probing), -2, "its signature is one for scanners' probes")
	},
	func(c *causeRecord) (int, string) {
		return when(c.isLinkSpam(), -4, "its clients fetch one page and post links, as spam programs do")
	},
	func(c *causeRecord) (int, string) {
		return when(c.isCampaign(), -2, "%d clients that are not seen to use the site send the very same value", c.crowd.sameValue)
	},
	func(c *causeRecord) (int, string) {
		return when(c.hasHostileCompany(), -4, "most clients that trip it send exploits or probes")
	},
}

// isCampaign reports whether strangers send one value. From the site's users, one value is the site's own code.
func (c *causeRecord) isCampaign() bool {
	return c.crowd.sameValue >= 5 && c.crowd.most(c.crowd.sameValue) && !c.enoughUsers() && !c.isRoutine() && !c.locksOut()
}

// A hearing is one request with what is known around it. Its cause is nil until causes are judged.
type hearing struct {
	*request
	sender *sender
	cause  *causeRecord
}

// contentSignals need nothing but the request.
var contentSignals = []signal[hearing]{
	func(h hearing) (int, string) {
		return when(len(h.ThreatCampaigns) > 0, -8, "F5 recognised it as part of a threat campaign")
	},
	func(h hearing) (int, string) {
		return when(h.Bot.Malicious(), -3, "F5 classes the client as a malicious bot")
	},
	func(h hearing) (int, string) {
		return when(h.exploit, -3, "it holds text that exploits use")
	},
	func(h hearing) (int, string) {
		return when(h.rating() >= highRating, highRating-1-min(h.rating(), highestRating), "the WAF rates it %d of 5", h.rating())
	},
}

// ownSignals need the request and its client.
var ownSignals = slices.Concat(contentSignals, []signal[hearing]{
	func(h hearing) (int, string) {
		return when(h.isProbe(), -3, "it asks for something that scanners look for")
	},
	func(h hearing) (int, string) {
		return when(h.findsNoPage(), -2, "the origin answered %d, so it reached no page", h.Status)
	},
	func(h hearing) (int, string) {
		return when(h.isRefused(), -1, "the origin answered it with error %d", h.Status)
	},
	func(h hearing) (int, string) {
		return when(h.exploit && h.sender.exploits > 1, -2, "the client tried %d different exploits within an hour", h.sender.exploits)
	},
	func(h hearing) (int, string) {
		return when(h.triesManyThings(), -2, "the client tripped %d different sets of detections within an hour", h.sender.techniques)
	},
	func(h hearing) (int, string) {
		if h.sender.usesSite {
			return 1, "the client uses the site"
		}
		return when(h.sender.isStranger(), -1, "the client does not use the site")
	},
	func(h hearing) (int, string) {
		// An analyst's query may look like an exploit once in a while. A stranger's has no such excuse.
		return when(h.sender.hasHabit(h.request) && (!h.exploit || h.sender.usesSite), 3, "the client sends the like day after day")
	},
})

// requestSignals judge a request that is not a false positive.
var requestSignals = slices.Concat(ownSignals, []signal[hearing]{
	func(h hearing) (int, string) {
		return when(h.isFromAttacker(), -3, "the same client sent other requests that are attacks")
	},
	func(h hearing) (int, string) {
		return when(!h.isSuspect() && !h.probe && h.quotesValue(), 1, "its value holds no known exploit")
	},
	func(h hearing) (int, string) {
		return when(h.cause.ordinary && !h.sender.isStranger(), 1, "ordinary clients trip the same cause")
	},
	func(h hearing) (int, string) {
		return when(!h.isSuspect() && h.cause.isRoutine() && !h.sender.hasHabit(h.request), 2, "others send the like day after day")
	},
	func(h hearing) (int, string) {
		return when(h.sender.usesSite && h.cause.invitesExploits(), 3, "the site's users send such text there day after day")
	},
	func(h hearing) (int, string) {
		unvouched := h.probe && !h.isProbe() && h.cause.crowd.users == 0 && !h.cause.isRoutine()
		return when(unvouched, -2, "it asks for something that scanners look for, and no user of the site is seen to")
	},
	func(h hearing) (int, string) {
		aimless := h.answer == frontPage && !h.sender.usesSite && h.cause.crowd.most(h.cause.crowd.pageless)
		points := attackPoints
		if h.any(Cause.SentEverywhere) { // a visitor's cookie goes to the front page too
			points++
		}
		return when(aimless, points, "it and most others that trip the cause ask only for the front page")
	},
	func(h hearing) (int, string) {
		// An app may have no request but the one that trips, so this only adds to other signs.
		marked := h.isSuspect() || h.rating() == highestRating
		return when(marked && !h.sender.usesSite && h.cause.areStrangers(), -1, "the other clients that trip the cause do not use the site")
	},
	func(h hearing) (int, string) {
		return when(!h.sender.usesSite && h.cause.isCampaign(), -2, "%d clients sent the very same value", h.cause.crowd.sameValue)
	},
	func(h hearing) (int, string) {
		return when(h.isAmongAttackers(), -2, "most clients that trip the cause send exploits or probes")
	},
})

// pointsAlone returns what a request's content says, before anything is known of its client.
func (r *request) pointsAlone() int {
	points := weigh(contentSignals, hearing{request: r}).points
	if r.answer == noPage && r.probe {
		points += attackPoints
	}
	return points
}

// isSuspect reports whether the request has a mark that customers' requests do not have.
// A rating is no such mark: the firewall rates rich text and tokens highly too.
func (h hearing) isSuspect() bool {
	marked := len(h.ThreatCampaigns) > 0 || h.exploit || h.isProbe() || h.findsNoPage()
	return marked || h.Bot.Malicious() || h.isFromAttacker() || h.triesManyThings()
}

// isProbe spares a monitor of such a page. It also spares a download or a console that only a
// signature takes for a probe, if the page is there and the client may be one of the site's users.
func (h hearing) isProbe() bool {
	if !h.probe || h.answer == noPage {
		return h.probe
	}
	mayUseSite := h.sender.usesSite || (h.answer == accepted && !h.sender.isStranger() && h.sender.probedPaths < several)
	return !h.sender.hasHabit(h.request) && (h.scannedPath || !mayUseSite || !h.sender.findsPages)
}

// findsNoPage spares a client that follows a broken link now and then.
func (h hearing) findsNoPage() bool {
	carriedAlong := !h.any(func(c Cause) bool { return !c.SentEverywhere() }) && !h.probe && !scannedPath.MatchString(h.RawPath())
	return h.answer == noPage && !h.sender.findsPages && !carriedAlong
}

// triesManyThings allows a site's users more: one rich text trips other signatures with each save.
func (h hearing) triesManyThings() bool {
	const limit = 5
	if h.sender.hasHabit(h.request) {
		return false
	}
	return h.sender.techniques >= 2*limit || (h.sender.techniques >= limit && !h.sender.usesSite)
}

func (h hearing) isFromAttacker() bool { return h.sender.attackAgents[h.sender.agentOf(h.request)] }

// isAmongAttackers spares the customers to whose form a botnet has come, and the users who now and
// then, over days, happen to write what looks like an exploit.
func (h hearing) isAmongAttackers() bool {
	suspects := h.cause.suspects
	if suspects.clients < several || !h.cause.all.most(suspects.clients) || h.sender.hasHabit(h.request) || h.cause.invitesExploits() {
		return false
	}
	mild := h.rating() < highRating
	if h.isSuspect() {
		return !mild || !h.sender.usesSite || !suspects.lasts()
	}
	isCustomer := h.sender.usesSite && h.cause.ordinary
	return !isCustomer && (!mild || h.sender.isStranger())
}

// objection returns what keeps a request from sharing the judgement of its ordinary cause, or "".
func (h hearing) objection() string {
	if !h.cause.ordinary {
		return ""
	}
	crowd := h.cause.crowd
	known := h.sender.usesSite || h.sender.hasHabit(h.request)
	allowedRating := max(crowd.ratingOf(4), highRating-1)
	if known || !h.cause.isContested() {
		allowedRating++
	}
	switch {
	case h.isSuspect():
		return weigh(requestSignals, h).whyAgainst()
	case h.rating() > allowedRating:
		return fmt.Sprintf("the WAF rates this request %d of 5, above the others", h.rating())
	case h.sender.isStranger() && !known && h.cause.isContested():
		return "this client does not use the site, and attackers trip the cause too"
	case h.isAlone() && !h.cause.isScattered():
		return "this client is not seen to use the site, and nobody else trips the cause in that part of it"
	}
	return ""
}

func (h hearing) isAlone() bool {
	known := h.sender.usesSite || h.sender.hasHabit(h.request)
	return !known && !h.cause.SentEverywhere() && h.cause.hasNoNeighbour(h.request)
}

// isStray reports whether blocking an unclear request cannot take anything from a user of the
// site. The origin has no such page; or it is one of a few reads by the only client that trips
// the cause, which is known not to use the site.
func (h hearing) isStray() bool {
	const maxStrayRequests = 3
	if h.Status == 404 && h.Outcome != logs.Blocked {
		return true
	}
	crowd := h.cause.crowd
	alone := crowd.clients <= 1 && crowd.requests <= maxStrayRequests && !h.cause.hasOrdinarySibling
	return alone && h.onlyReads() && !h.cause.SentEverywhere() && h.sender.isStranger()
}

// A score is the signals that apply, added up.
type score struct {
	points int
	// ordinary and hostile have the words of the positive signals and of the negative ones.
	ordinary, hostile []string
}

func weigh[T any](signals []signal[T], subject T) score {
	var s score
	for _, applies := range signals {
		points, words := applies(subject)
		s.points += points
		if points > 0 {
			s.ordinary = append(s.ordinary, words)
		} else if points < 0 {
			s.hostile = append(s.hostile, words)
		}
	}
	return s
}

func (s score) why() string { return strings.Join(s.ordinary, "; ") }

func (s score) whyAgainst() string { return strings.Join(s.hostile, "; ") }

func (s score) whyUnclear() string {
	why := "too little evidence either way"
	if len(s.ordinary) > 0 {
		why += ". For ordinary use: " + s.why()
	}
	if len(s.hostile) > 0 {
		why += ". For an attack: " + s.whyAgainst()
	}
	return why
}
