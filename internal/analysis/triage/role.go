package triage

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Role says who a client is.
type Role string

// The roles.
const (
	// Visitor uses the site.
	Visitor Role = "visitor"
	// Partner is a program that uses the same few endpoints again and again.
	Partner Role = "partner"
	// Crawler is a bot that XC classes as benign.
	Crawler Role = "crawler"
	// Shared is many people behind one address: a CDN, an office, a carrier's NAT.
	Shared Role = "shared"
	// Attacker sends attacks that its use of the site does not explain, or more requests than a person can.
	Attacker Role = "attacker"
	// Unknown is a client of which the logs cannot tell.
	Unknown Role = "unknown"
)

// Ordinary reports whether stopping such a client would hurt the site's users.
func (r Role) Ordinary() bool { return r == Visitor || r == Partner || r == Crawler || r == Shared }

// A Client is one client's role, with the evidence for it.
type Client struct {
	// Address is an IPv4 address or an IPv6 /64.
	Address  string `json:"-"`
	Role     Role   `json:"role,omitempty"`
	Evidence string `json:"role_evidence,omitempty"`
	// Bot is a crawler's name.
	Bot string `json:"crawler,omitempty"`
	// Worst is the most severe ruling on its detections, and empty if it has none.
	Worst Ruling `json:"-"`
}

// activity is all that is known of what one client did.
type activity struct {
	// use counts its requests that use the site, as far as the log has them.
	use int
	// onFrontPage counts its other successful requests.
	onFrontPage int
	// endpoints and agents count those that were read, by path and by user agent.
	endpoints, agents map[string]int
	// behind are the clients for which it forwards such requests, and proxy says that the site is proxied.
	behind set
	proxy  bool

	// attacks counts its requests that are judged one, and attackAgents has their user agents.
	attacks      int
	attackAgents set
	ruling       Ruling
	// probes are the paths that it asked for in vain, and that only scanners ask for.
	probes set

	crawler bool
	bot     string

	// perMinute counts its records, and requestsPerMinute the requests that they stand for.
	perMinute         map[time.Time]int
	requestsPerMinute map[time.Time]float64
	// countedRate is a lower bound of its requests in its busiest minute, from XC's counts.
	countedRate float64
	paths       set
	span        evidence.Span
}

func newActivity() *activity {
	return &activity{
		endpoints: map[string]int{}, agents: map[string]int{}, behind: set{}, attackAgents: set{}, probes: set{},
		perMinute: map[time.Time]int{}, requestsPerMinute: map[time.Time]float64{}, paths: set{},
	}
}

func (a *activity) addUse(r logs.Request, count int) {
	a.use += count
	a.endpoints[pathPattern(r.RawPath())] += count
	a.agents[r.UserAgent] += count
}

func (a *activity) addBot(bot logs.Bot) {
	if bot.Benign() {
		a.crawler = true
		a.bot = cmp.Or(a.bot, bot.Name)
	}
}

// addRecord takes a record of the access log. detected says that a firewall found something
// in some of the client's requests, so that one with an event need not be use.
func (a *activity) addRecord(record logs.Access, detected bool) {
	a.addBot(record.Bot)
	a.span.Add(record.Time)
	a.paths[record.RawPath()] = true
	minute := record.Time.Truncate(time.Minute)
	a.perMinute[minute]++
	a.requestsPerMinute[minute] += record.Weight()

	scanned := record.Status == 404 && scannedPath.MatchString(record.RawPath())
	switch {
	case record.HasEvent && detected: // its event is judged
	case record.AsksForPrivateFile() || scanned:
		a.probes[record.RawPath()] = true
	case isServed(record) && isUse(record.Request):
		a.addUse(record.Request, 1)
	case isServed(record) && isSuccess(record.Status):
		a.onFrontPage++
	}
}

// addDetection takes a judged request. A false positive that the origin accepted, or would have, counts as use of the site.
func (a *activity) addDetection(r *request, ruling Ruling) {
	a.addBot(r.Bot)
	switch {
	case ruling.Judgement == Attack:
		a.attacks += r.count
		a.attackAgents[r.UserAgent] = true
	case ruling.Judgement == FalsePositive && r.answer != noPage:
		a.addUse(r.Request, r.count)
	}
	severityRank := map[Judgement]int{FalsePositive: 1, Unclear: 2, Attack: 3}
	if severityRank[ruling.Judgement] > severityRank[a.ruling.Judgement] {
		a.ruling = ruling
	}
}

// client gives the first role that fits.
func (a *activity) client(address string) Client {
	c := Client{Address: address, Worst: a.ruling}
	for _, candidate := range []struct {
		role     Role
		evidence func() string
	}{
		{Shared, a.asProxy},
		{Crawler, a.asCrawler},
		{Shared, a.asShared},
		{Attacker, a.asAttacker},
		{Partner, a.asPartner},
		{Unknown, a.asRepeater},
		{Visitor, a.asVisitor},
	} {
		c.Role = candidate.role
		c.Evidence = candidate.evidence()
		if c.Evidence != "" {
			if c.Role == Crawler {
				c.Bot = a.bot
			}
			return c
		}
	}
	c.Role = Unknown
	c.Evidence = "the logs show neither an attack from it, nor a successful request beyond the front page"
	return c
}

// asProxy believes a header that anyone can forge, which here only makes the answer more careful.
func (a *activity) asProxy() string {
	switch {
	case a.proxy:
		return "it is one of the proxies through which the site's visitors come"
	case len(a.behind) >= several:
		return fmt.Sprintf("it forwards the requests of %d other addresses that use the site", len(a.behind))
	}
	return ""
}

// asCrawler allows for the odd link that leads a crawler to what looks like a probe.
func (a *activity) asCrawler() string {
	if !a.crawler || (a.attacks > 0 && a.attacks >= a.use) {
		return ""
	}
	return "XC classes it as a benign bot: " + cmp.Or(a.bot, "a crawler")
}

func (a *activity) asShared() string {
	const minBrowsers = 5
	const minUse = 30
	const usePerAttack = 20
	browsers := 0
	useByOthers := 0
	for agent, requests := range a.agents {
		if !a.attackAgents[agent] {
			useByOthers += requests
			countIf(&browsers, isBrowser(agent))
		}
	}
	switch {
	case browsers >= minBrowsers && useByOthers > a.attacks && !a.floods():
		return fmt.Sprintf("%d different browsers use the site from it", browsers)
	case a.attacks == 0 || a.use < minUse:
		return ""
	case a.use >= usePerAttack*a.attacks || useByOthers >= max(minUse, a.attacks):
		return fmt.Sprintf("it sent %s, but also %d requests that use the site, as an office does", prose.Count(a.attacks, "attack"), a.use)
	}
	return ""
}

func (a *activity) asAttacker() string {
	switch {
	case a.attacks > 0:
		return fmt.Sprintf("it sent %s: %s", prose.Count(a.attacks, "likely attack"), a.ruling.Why)
	case len(a.probes) >= several && len(a.probes) > a.use:
		return fmt.Sprintf("it asked for %d paths that only scanners look for", len(a.probes))
	case a.floods():
		return fmt.Sprintf("it sent at least %.0f requests in a minute, which no person does, and was not seen a day before", a.rate())
	}
	return ""
}

// floodRate is the requests in a minute that no person reaches. A reader of a page with many
// images sends about a hundred.
const floodRate = 300

// floods reports whether the client is new, and faster than a person.
func (a *activity) floods() bool { return a.rate() >= floodRate && a.span.Length() < logs.Day }

// rate returns the requests of its busiest minute. A few sampled records say too little of that.
func (a *activity) rate() float64 {
	rate := a.countedRate
	for minute, records := range a.perMinute {
		if records >= many {
			rate = max(rate, a.requestsPerMinute[minute])
		}
	}
	return math.Floor(rate)
}

// asRepeater keeps the bots of a flood, each too slow to stand out, from passing for visitors.
func (a *activity) asRepeater() string {
	const minRepeatsPerHour = 20
	var requests float64
	for _, inMinute := range a.requestsPerMinute {
		requests += inMinute
	}
	isFrequent := max(requests, float64(a.use)) >= minRepeatsPerHour*max(1, a.span.Length().Hours())
	isNew := a.span.Length() < logs.Day
	if a.use+a.onFrontPage < several || len(a.paths) != 1 || !isFrequent || !isNew || a.ruling.Judgement == FalsePositive {
		return ""
	}
	return "it only asked for one path again and again, and was not seen a day before"
}

func (a *activity) asPartner() string {
	var read, byPrograms int
	for agent, requests := range a.agents {
		read += requests
		if !isBrowser(agent) {
			byPrograms += requests
		}
	}
	if byPrograms < many || 2*byPrograms <= read || read < several*len(a.endpoints) {
		return ""
	}
	return fmt.Sprintf("it is a program, with %d successful requests to %s", a.use, prose.Count(len(a.endpoints), "endpoint"))
}

func (a *activity) asVisitor() string {
	const minReturns = 5
	switch {
	case a.use > 0:
		return fmt.Sprintf("the logs have %s from it beyond the front page", prose.Count(a.use, "successful request"))
	case a.onFrontPage >= minReturns && a.span.Length() > time.Hour && len(a.probes) == 0:
		return fmt.Sprintf("it came back to the front page %d times", a.onFrontPage)
	}
	return ""
}
