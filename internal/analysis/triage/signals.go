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

// pointsIf gives the points only if the signal applies.
func pointsIf(applies bool, points int, format string, args ...any) (int, string) {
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
		return pointsIf(c.enoughUsers() || users >= many, points, "the site is used by %d of its %s", users, prose.Count(c.crowd.clients, "client"))
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.isRoutine(), 3, "the same clients send it day after day")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.hasOrdinarySibling, 2, "the same input has other likely false positives")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.crowd.isMajority(c.crowd.accepted), 1, "it goes to pages that the site really has")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.crowd.isMajority(c.crowd.quoted), 1, "the values hold no known exploit")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.crowd.spansADay(), 1, "it has gone on for more than a day")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(len(c.crowd.networks) >= several, 1, "it comes from %d networks", len(c.crowd.networks))
	},
	func(c *causeRecord) (int, string) {
		rating := c.crowd.ratingOfOneIn(2)
		if rating == highestRating {
			points := -2
			if c.crowd.spansADay() { // the firewall is as sure of a feed's XML every day
				points = -1
			}
			return points, "the WAF rates it 5 of 5"
		}
		return pointsIf(rating < highRating && c.crowd.clients > 0, 1, "the WAF rates it low")
	},
	func(c *causeRecord) (int, string) {
		if c.areStrangers() {
			return -3, "its clients do not use the site"
		}
		fewStrangers := c.crowd.users == 0 && c.crowd.lookedUp > 0 && c.logging.showsAbsence() && !c.isRoutine() && !c.locksOut()
		return pointsIf(fewStrangers, -1, "no client of it is seen to use the site")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.crowd.isMajority(c.crowd.pageless), -3, "most of its clients reach nothing but the front page")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.crowd.isMajority(c.crowd.failed), -2, "the origin answers most of its clients with an error")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.crowd.isMajority(c.crowd.probing), -2, "its signature is one for scanners' probes")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.isLinkSpam(), -4, "its clients fetch one page and post links, as spam programs do")
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.isCampaign(), -2, "%d clients that are not seen to use the site send the very same value", c.crowd.sameValue)
	},
	func(c *causeRecord) (int, string) {
		return pointsIf(c.isMostlySuspect(), -4, "most clients that trip it send exploits or probes")
	},
}

// isCampaign reports whether strangers send one value. From the site's users, one value is the site's own code.
func (c *causeRecord) isCampaign() bool {
	return c.crowd.sameValue >= 5 && c.crowd.isMajority(c.crowd.sameValue) && !c.enoughUsers() && !c.isRoutine() && !c.locksOut()
}

// A subject is the request that is being judged, with what is known around it. Its cause is nil until causes are judged.
type subject struct {
	*request
	sender *sender
	cause  *causeRecord
}

// contentSignals need nothing but the request.
var contentSignals = []signal[subject]{
	func(q subject) (int, string) {
		return pointsIf(len(q.ThreatCampaigns) > 0, -8, "F5 recognised it as part of a threat campaign")
	},
	func(q subject) (int, string) {
		return pointsIf(q.Bot.Malicious(), -3, "F5 classes the client as a malicious bot")
	},
	func(q subject) (int, string) {
		return pointsIf(q.exploit, -3, "it holds text that exploits use")
	},
	func(q subject) (int, string) {
		points := highRating - 1 - min(q.rating(), highestRating) // -1 for a rating of 4, and -2 for 5
		return pointsIf(q.rating() >= highRating, points, "the WAF rates it %d of 5", q.rating())
	},
}

// ownSignals need the request and its client.
var ownSignals = slices.Concat(contentSignals, []signal[subject]{
	func(q subject) (int, string) {
		return pointsIf(q.isProbe(), -3, "it asks for something that scanners look for")
	},
	func(q subject) (int, string) {
		return pointsIf(q.findsNoPage(), -2, "the origin answered %d, so it reached no page", q.Status)
	},
	func(q subject) (int, string) {
		return pointsIf(q.isRefused(), -1, "the origin answered it with error %d", q.Status)
	},
	func(q subject) (int, string) {
		return pointsIf(q.exploit && q.sender.exploits > 1, -2, "the client tried %d different exploits within an hour", q.sender.exploits)
	},
	func(q subject) (int, string) {
		return pointsIf(q.triesManyThings(), -2, "the client tripped %d different sets of detections within an hour", q.sender.techniques)
	},
	func(q subject) (int, string) {
		if q.sender.usesSite {
			return 1, "the client uses the site"
		}
		return pointsIf(q.sender.isStranger(), -1, "the client does not use the site")
	},
	func(q subject) (int, string) {
		// An analyst's query may look like an exploit once in a while. A stranger's has no such excuse.
		return pointsIf(q.sender.hasHabit(q.request) && (!q.exploit || q.sender.usesSite), 3, "the client sends the like day after day")
	},
})

// requestSignals judge a request that is not a false positive.
var requestSignals = slices.Concat(ownSignals, []signal[subject]{
	func(q subject) (int, string) {
		return pointsIf(q.isFromAttacker(), -3, "the same client sent other requests that are attacks")
	},
	func(q subject) (int, string) {
		return pointsIf(!q.isSuspect() && !q.probe && q.quotesValue(), 1, "its value holds no known exploit")
	},
	func(q subject) (int, string) {
		return pointsIf(q.cause.ordinary && !q.sender.isStranger(), 1, "ordinary clients trip the same cause")
	},
	func(q subject) (int, string) {
		return pointsIf(!q.isSuspect() && q.cause.isRoutine() && !q.sender.hasHabit(q.request), 2, "others send the like day after day")
	},
	func(q subject) (int, string) {
		return pointsIf(q.sender.usesSite && q.cause.invitesExploits(), 3, "the site's users send such text there day after day")
	},
	func(q subject) (int, string) {
		probeByNoUser := q.probe && !q.isProbe() && q.cause.crowd.users == 0 && !q.cause.isRoutine()
		return pointsIf(probeByNoUser, -2, "it asks for something that scanners look for, and no user of the site is seen to")
	},
	func(q subject) (int, string) {
		onlyFrontPage := q.answer == frontPage && !q.sender.usesSite && q.cause.crowd.isMajority(q.cause.crowd.pageless)
		points := attackPoints
		if q.any(Cause.SentEverywhere) { // a visitor's cookie goes to the front page too
			points++
		}
		return pointsIf(onlyFrontPage, points, "it and most others that trip the cause ask only for the front page")
	},
	func(q subject) (int, string) {
		// An app may have no request but the one that trips, so this only adds to other signs.
		marked := q.isSuspect() || q.rating() == highestRating
		return pointsIf(marked && !q.sender.usesSite && q.cause.areStrangers(), -1, "the other clients that trip the cause do not use the site")
	},
	func(q subject) (int, string) {
		return pointsIf(!q.sender.usesSite && q.cause.isCampaign(), -2, "%d clients sent the very same value", q.cause.crowd.sameValue)
	},
	func(q subject) (int, string) {
		return pointsIf(q.isAmongAttackers(), -2, "most clients that trip the cause send exploits or probes")
	},
})

// contentPoints returns what a request's content says, before anything is known of its client.
func (r *request) contentPoints() int {
	points := weigh(contentSignals, subject{request: r}).points
	if r.answer == noPage && r.probe {
		points += attackPoints
	}
	return points
}

// isSuspect reports whether the request has a mark that customers' requests do not have.
// A rating is no such mark: the firewall rates rich text and tokens highly too.
func (q subject) isSuspect() bool {
	marked := len(q.ThreatCampaigns) > 0 || q.exploit || q.isProbe() || q.findsNoPage()
	return marked || q.Bot.Malicious() || q.isFromAttacker() || q.triesManyThings()
}

// isProbe reports whether the request looks for something that scanners try. A monitor that
// fetches such a page as a habit does not count. Nor does a download or a console that only a
// signature takes for a probe, if the page is there and the client may be one of the site's users.
func (q subject) isProbe() bool {
	if !q.probe || q.answer == noPage {
		return q.probe
	}
	mayUseSite := q.sender.usesSite || (q.answer == accepted && !q.sender.isStranger() && q.sender.probedPaths < several)
	return !q.sender.hasHabit(q.request) && (q.scannedPath || !mayUseSite || !q.sender.findsPages)
}

// findsNoPage reports whether the request reached no page, as most of its client's do.
// So a client that follows a broken link now and then does not count.
func (q subject) findsNoPage() bool {
	allSentEverywhere := !q.any(func(c Cause) bool { return !c.SentEverywhere() })
	carriedAlong := allSentEverywhere && !q.probe && !scannedPath.MatchString(q.RawPath())
	return q.answer == noPage && !q.sender.findsPages && !carriedAlong
}

// triesManyThings reports whether the client trips many different sets of detections in an hour.
// A site's users are allowed more, since one rich text trips other signatures with each save.
func (q subject) triesManyThings() bool {
	const limit = 5
	if q.sender.hasHabit(q.request) {
		return false
	}
	return q.sender.techniques >= 2*limit || (q.sender.techniques >= limit && !q.sender.usesSite)
}

func (q subject) isFromAttacker() bool { return q.sender.attackAgents[q.sender.agentOf(q.request)] }

// isAmongAttackers reports whether most clients that trip the cause are suspects, and this one
// is like them. It is false for the customers of a form that a botnet also uses, and for users
// who now and then, over days, happen to write what looks like an exploit.
func (q subject) isAmongAttackers() bool {
	suspects := q.cause.suspects
	if suspects.clients < several || !q.cause.all.isMajority(suspects.clients) || q.sender.hasHabit(q.request) || q.cause.invitesExploits() {
		return false
	}
	mild := q.rating() < highRating
	if q.isSuspect() {
		return !mild || !q.sender.usesSite || !suspects.spansADay()
	}
	isCustomer := q.sender.usesSite && q.cause.ordinary
	return !isCustomer && (!mild || q.sender.isStranger())
}

// objection returns what keeps a request from sharing the judgement of its ordinary cause, or "".
func (q subject) objection() string {
	if !q.cause.ordinary {
		return ""
	}
	crowd := q.cause.crowd
	known := q.sender.usesSite || q.sender.hasHabit(q.request)
	allowedRating := max(crowd.ratingOfOneIn(4), highRating-1)
	if known || !q.cause.isContested() {
		allowedRating++
	}
	switch {
	case q.isSuspect():
		return weigh(requestSignals, q).whyAgainst()
	case q.rating() > allowedRating:
		return fmt.Sprintf("the WAF rates this request %d of 5, above the others", q.rating())
	case q.sender.isStranger() && !known && q.cause.isContested():
		return "this client does not use the site, and attackers trip the cause too"
	case q.isAlone() && !q.cause.isScattered():
		return "this client is not seen to use the site, and nobody else trips the cause in that part of it"
	}
	return ""
}

func (q subject) isAlone() bool {
	known := q.sender.usesSite || q.sender.hasHabit(q.request)
	return !known && !q.cause.SentEverywhere() && q.cause.hasNoNeighbour(q.request)
}

// isStray reports whether blocking an unclear request cannot take anything from a user of the
// site. The origin has no such page; or it is one of a few reads by the only client that trips
// the cause, which is known not to use the site.
func (q subject) isStray() bool {
	const maxStrayRequests = 3
	if q.Status == 404 && q.Outcome != logs.Blocked {
		return true
	}
	crowd := q.cause.crowd
	alone := crowd.clients <= 1 && crowd.requests <= maxStrayRequests && !q.cause.hasOrdinarySibling
	return alone && q.onlyReads() && !q.cause.SentEverywhere() && q.sender.isStranger()
}

// A score is the signals that apply, added up.
type score struct {
	points int
	// ordinary and hostile have the words of the positive signals and of the negative ones.
	ordinary, hostile []string
}

func weigh[T any](signals []signal[T], about T) score {
	var s score
	for _, applies := range signals {
		points, words := applies(about)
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
