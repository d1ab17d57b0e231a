package triage

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// floodRate is the requests in a minute that no person reaches. A reader of a page with many
// images sends about a hundred.
const floodRate = 300

// An activity is all that both logs show of one client. Its role follows from it.
type activity struct {
	// use counts its requests that use the site, as far as the log has them.
	use int
	// useByEndpoint and useByAgent count those of them that were read, by path and by user agent.
	useByEndpoint, useByAgent map[string]int
	// unloggedUseByAgent estimates how many more of them XC's sampling has left out of the log.
	unloggedUseByAgent map[string]int
	// onFrontPage counts its other successful requests.
	onFrontPage int

	// isSiteProxy says that it is one of the proxies in front of a proxied site.
	isSiteProxy bool
	// forwardsFor are the addresses for which it forwards requests that use the site.
	forwardsFor set

	// attacks counts its requests that are judged one, and attackingAgents has their user agents.
	attacks         int
	attackingAgents set
	// worst is the most severe ruling on its detections.
	worst Ruling
	// probedPaths are those that only scanners ask for, and that raised no detection.
	probedPaths set
	// failedSignIns counts its records of sign-ins that the origin refused.
	failedSignIns int

	isBenignBot bool
	botName     string

	// paths are all that it asked for, and span is when it was active.
	paths set
	span  evidence.Span
	// minutes has what the access log holds of each minute in which it was active.
	minutes map[time.Time]minuteOfActivity
	// countedRate is a lower bound of its requests in its busiest minute, from XC's counts.
	countedRate float64
}

type minuteOfActivity struct {
	records int
	// requests is how many the records stand for, with XC's sampling undone.
	requests float64
}

func newActivity() *activity {
	return &activity{
		useByEndpoint:      map[string]int{},
		useByAgent:         map[string]int{},
		unloggedUseByAgent: map[string]int{},
		forwardsFor:        set{},
		attackingAgents:    set{},
		probedPaths:        set{},
		paths:              set{},
		minutes:            map[time.Time]minuteOfActivity{},
	}
}

func (a *activity) addUse(r logs.Request, count int) {
	a.use += count
	a.useByEndpoint[endpointOf(r.RawPath())] += count
	a.useByAgent[r.UserAgent] += count
}

func (a *activity) addBot(bot logs.Bot) {
	if bot.Benign() {
		a.isBenignBot = true
		a.botName = cmp.Or(a.botName, bot.Name)
	}
}

// addPresence takes from a record of the access log when the client was active, and where.
func (a *activity) addPresence(record logs.Access) {
	a.addBot(record.Bot)
	a.span.Add(record.Time)
	a.paths[record.RawPath()] = true
	start := record.Time.Truncate(time.Minute)
	minute := a.minutes[start]
	minute.records++
	minute.requests += record.Weight()
	a.minutes[start] = minute
}

// addResult counts a record of the access log as a probe, a failed sign-in, use, or a visit to the front page.
func (a *activity) addResult(record logs.Access) {
	scannedInVain := record.Status == 404 && isScannersPath(record.RawPath())
	switch {
	case record.AsksForPrivateFile() || scannedInVain:
		a.probedPaths[record.RawPath()] = true
	case originAnswered(record) && record.IsSignIn() && (record.Status == 401 || record.Status == 403):
		a.failedSignIns++
	case originAnswered(record) && isUse(record.Request):
		a.addUse(record.Request, 1)
		a.unloggedUseByAgent[record.UserAgent] += int(math.Round(record.Weight())) - 1
	case originAnswered(record) && isSuccess(record.Status):
		a.onFrontPage++
	}
}

// addForwarded takes a record of a request that the client forwarded for someone else.
func (a *activity) addForwarded(record logs.Access, l Logging) {
	a.isSiteProxy = a.isSiteProxy || senderOf(record.Request, l) != evidence.ClientOf(record.IP)
	if originAnswered(record) && isUse(record.Request) && !record.HasEvent {
		a.forwardsFor[record.ForwardedFor().String()] = true
	}
}

// addDetection takes a judged request. A false positive that the origin accepted, or would have, counts as use of the site.
func (a *activity) addDetection(r *request, ruling Ruling) {
	a.addBot(r.Bot)
	switch {
	case ruling.Judgement == Attack:
		a.attacks += r.count
		a.attackingAgents[r.UserAgent] = true
	case ruling.Judgement == FalsePositive && r.result != noSuchPage:
		a.addUse(r.Request, r.count)
	}
	mildestFirst := []Judgement{FalsePositive, Unclear, Attack}
	if slices.Index(mildestFirst, ruling.Judgement) > slices.Index(mildestFirst, a.worst.Judgement) {
		a.worst = ruling
	}
}

// isNew reports whether all of the client's activity lies within one day.
func (a *activity) isNew() bool { return a.span.Length() < logs.Day }

// floods reports whether the client is new, and faster than a person.
func (a *activity) floods() bool { return a.isNew() && a.peakRate() >= floodRate }

// hammersOnePath reports whether the client is new, and has asked for one path a thousand times,
// faster than anyone reloads a page.
func (a *activity) hammersOnePath() bool {
	const minRequests = 1000
	const minPerMinute = 100
	return a.isNew() && len(a.paths) == 1 && a.requests() >= minRequests && a.peakRate() >= minPerMinute
}

// guessesPasswords reports whether the client is new, fails to sign in more often than anyone who
// has forgotten a password, and does little else than load the form. A program with an expired
// password fails as often, but has been there for longer.
func (a *activity) guessesPasswords() bool {
	const minFailures = 30
	const maxPagesOfAForm = 2
	return a.isNew() && a.failedSignIns >= minFailures && a.use <= a.failedSignIns && len(a.useByEndpoint) <= maxPagesOfAForm
}

// peakRate returns the requests of its busiest minute. A few sampled records say too little of that.
func (a *activity) peakRate() float64 {
	rate := a.countedRate
	for _, minute := range a.minutes {
		if minute.records >= many {
			rate = max(rate, minute.requests)
		}
	}
	return math.Floor(rate)
}

// requests returns a lower bound of all its requests.
func (a *activity) requests() float64 {
	var requests float64
	for _, minute := range a.minutes {
		requests += minute.requests
	}
	return max(requests, float64(a.use))
}

// hourlyRate returns its requests in an hour, on average while it was active.
func (a *activity) hourlyRate() float64 { return a.requests() / max(1, a.span.Length().Hours()) }
