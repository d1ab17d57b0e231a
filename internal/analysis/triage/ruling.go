package triage

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Ruling is the judgement of one request, with the evidence for it.
type Ruling struct {
	Judgement Judgement `json:"judgement,omitempty"`
	Why       string    `json:"why,omitempty"`
	// Cause is the ID of the request's cause, or of the one that decided if it has several.
	Cause string `json:"cause,omitempty"`
	// Suspect says that the request shows a sign of an attack, whatever the judgement.
	Suspect bool `json:"-"`
	// Alone says that its client is not seen to use the site, and that nobody else trips its cause on a like path.
	Alone bool `json:"-"`
	// Stray says that the request is unclear, but that blocking it harms no user: the origin has no
	// such page, or it is one of a few reads by one client that is known not to use the site.
	Stray bool `json:"-"`
}

// A requestInContext is a request with the profiles of its client and of its cause. If it has
// several causes, that is the one that looks least like a false positive: an attack must not
// hide behind one.
type requestInContext struct {
	sentRequest
	cause *causeProfile
}

// Request rules on the request that raised a firewall's event. The ruling is empty if the
// event is no detection.
func (j *Judge) Request(e logs.Event) Ruling {
	if !IsDetection(e) {
		return Ruling{}
	}
	return j.rule(j.requestOf(&e, 1, contentCache{}))
}

// rule gives a request the judgement of its causes, unless something about it objects.
func (j *Judge) rule(detected *request) Ruling {
	r := requestInContext{sentRequest: j.withSender(detected)}
	causes := slices.DeleteFunc(j.causeProfilesOf(r.sentRequest), func(c *causeProfile) bool { return r.echoesQuery(c.Cause) })
	r.cause = slices.MinFunc(causes, func(a, b *causeProfile) int {
		return a.score.points - b.score.points
	})
	ruling := Ruling{Judgement: Unclear, Cause: r.cause.ID(), Suspect: r.isSuspect(), Alone: r.isAlone()}

	var objection string
	if r.cause.isFalsePositive() {
		objection = r.objection()
	}
	//guard:judge-objection objection == "" => true
	if r.cause.isFalsePositive() && objection == "" {
		ruling.Judgement = FalsePositive
		ruling.Why = r.cause.score.whyFalsePositive()
		return ruling
	}

	own := r.fullScore()
	doubt := r.doubt()
	switch {
	case own.points <= attackPoints && doubt != "":
		ruling.Why = doubt + ". But " + own.whyAttack()
	case own.points <= attackPoints:
		ruling.Judgement = Attack
		ruling.Why = own.whyAttack()
	case objection != "":
		ruling.Why = "its cause is a likely false positive, but " + objection
	case ruling.Suspect:
		ruling.Why = own.whyUnclear()
	default:
		ruling.Why = r.cause.whyUnclear()
	}
	ruling.Stray = ruling.Judgement == Unclear && r.isStray()
	return ruling
}

// objection returns what keeps a request from being a false positive like its cause, or "".
func (r requestInContext) objection() string {
	switch {
	case r.isSuspect(), r.isUnexplainedProbe():
		return r.fullScore().whyAttack()
	case r.mayBeAGuess() && !r.senderIsKnown() && !r.cause.plausible.endpointsOfKnownClients[r.endpoint]:
		return "scanners try this path, and no user of the site is seen to ask for it"
	case r.findsNoPage() && !r.senderIsKnown() && !r.cause.isBrokenLink():
		return fmt.Sprintf("the origin answered this request with %d, and its client is not seen to use the site", r.Status)
	case r.content == technicalContent && !r.isHabit() && 4*r.cause.plausible.sendingTechnicalText < r.cause.plausible.clients:
		return "unlike most of the others, it holds text that exploits use too"
	case r.rating() > r.highestPlausibleRating():
		return fmt.Sprintf("the WAF rates this request %d of 5, above the others", r.rating())
	case r.sender.isStranger() && !r.isHabit() && r.cause.isContested() && !r.sendsWhatUsersSend():
		return "this client does not use the site, and attackers trip the cause too"
	case r.isAlone() && !r.cause.isScattered():
		return "this client is not seen to use the site, and nobody else trips the cause in that part of it"
	}
	return ""
}

// highestPlausibleRating is the one that a quarter of the cause's clients reach, and at least 3.
// It is one more for a known client, and where no attackers trip the cause.
func (r requestInContext) highestPlausibleRating() int {
	const quarter = 0.25
	rating := max(r.cause.plausible.ratingReachedBy(quarter), highRating-1)
	if r.senderIsKnown() || !r.cause.isContested() {
		rating++
	}
	return rating
}

// sendsWhatUsersSend reports whether a known client has sent the very same thing for the cause.
func (r requestInContext) sendsWhatUsersSend() bool {
	return r.cause.plausible.valuesOfKnownClients[r.whatWasSent(r.cause.Cause)]
}

// isAlone reports whether a client that is no user and has no habit trips the cause where nobody else does.
func (r requestInContext) isAlone() bool {
	return !r.senderIsKnown() && !r.cause.SentEverywhere() && r.cause.isAloneInArea(r.request)
}

// isStray reports whether blocking an unclear request cannot take anything from a user of the
// site. The origin has no such page; or it is one of a few reads by the only client that trips
// the cause, which is known not to use the site.
func (r requestInContext) isStray() bool {
	const maxRequests = 3
	if r.gotNotFound() {
		return true
	}
	others := &r.cause.plausible
	isOnlyClient := others.clients <= 1 && others.requests <= maxRequests && !r.cause.inputIsOrdinary
	if !isOnlyClient || r.sendsData() || r.cause.SentEverywhere() || !r.sender.isStranger() {
		return false
	}
	// A client's suspect requests are not among the plausible ones, but may be its daily work.
	mayBeItsWork := func(other *request) bool {
		return other.wasServed() && !other.holdsExploit() && other.endpoint == r.endpoint
	}
	return total(r.sender.requests, mayBeItsWork) <= maxRequests
}

// MayHideCustomers reports whether the unread records that a sample stands for could hold
// ordinary use that no sample shows.
func (j *Judge) MayHideCustomers(s evidence.Sample[logs.Event]) bool {
	if s.Flood == nil || !IsDetection(s.Record) {
		return false
	}
	r := j.requestOf(&s.Record, s.Count, contentCache{})
	if r.gotNotFound() {
		return false
	}
	isAttack := j.rule(r).Judgement == Attack
	if s.Flood.Client != "" {
		mayBeCustomer := j.withSender(r).sender.usesSite || !isAttack
		return mayBeCustomer && !s.Flood.Representative
	}
	// In a form, only the rating tells a botnet's events from those of the customers among them.
	return isAttack && r.anyCause(Cause.inForm) && r.rating() < highRating
}
