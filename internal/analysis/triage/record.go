package triage

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A causeKey is a cause on one site. With no detection, it stands for all the causes in one input.
type causeKey struct {
	site
	Cause
}

// A causeRecord is what is known of one cause on one site.
//
// Attackers and customers can trip the same cause, as in a search box. So the requests that
// are suspect in themselves are set aside, and the cause is judged by the plausible ones.
type causeRecord struct {
	causeKey
	requests, plausible []*request
	logging             Logging

	// all are the senders of every request, and crowd those of the plausible ones.
	all, crowd tally
	// suspects are the senders that sent only suspect requests.
	suspects tally
	// aloneOnPath counts those of the crowd who trip it where nobody else does.
	aloneOnPath int
	// hasOrdinarySibling says that the same input has false positives, apart from this cause or with it.
	hasOrdinarySibling bool

	score score
	// ordinary says that the score makes it a likely false positive.
	ordinary bool
}

// A tally counts clients, each once however many requests it sent.
type tally struct {
	clients int
	// users use the site, regulars trip the cause as a habit, and lookedUp counts those of whom it is known.
	users, regulars, lookedUp int
	// failed got only errors, and probing tripped a signature for probes.
	failed, probing int
	// browsing have more than one request of use, and established have many.
	browsing, established int
	// linking post a link, and lockedOut are blocked on every request.
	linking, lockedOut int
	// writers counts those that send data, and do not only read.
	writers int
	// returning counts the users that trip it on more than one day.
	returning int
	// accepted got a real page, and pageless got none. For a blocked request, a page is real if others use it.
	accepted, pageless int
	// quoted counts those of whom XC quotes a value, and sameValue the most that sent one and the same.
	quoted, sameValue int
	// byRating counts them by the highest rating of their requests.
	byRating [highestRating + 1]int
	networks set
	// neighbourhoods counts them by what their paths start and end with.
	neighbourhoods map[string]int
	span           evidence.Span
	// deliveries counts the requests of programs that send data which the origin takes.
	deliveries, requests int
}

func (c *causeRecord) weigh(j *Judge) {
	c.logging = j.Logging(c.namespace, c.loadBalancer)
	c.plausible = nil
	all := map[*sender][]*request{}
	plausible := map[*sender][]*request{}
	for _, r := range c.requests {
		s := j.senderOf(r)
		all[s] = append(all[s], r)
		if !(subject{request: r, sender: s}).isSuspect() {
			c.plausible = append(c.plausible, r)
			plausible[s] = append(plausible[s], r)
		}
	}
	suspects := map[*sender][]*request{}
	for s, requests := range all {
		if plausible[s] == nil {
			suspects[s] = requests
		}
	}
	usedPaths := j.usage[c.namespace].paths
	c.all = c.count(all, usedPaths)
	c.crowd = c.count(plausible, usedPaths)
	c.suspects = c.count(suspects, usedPaths)
	c.aloneOnPath = 0
	for _, requests := range plausible {
		countIf(&c.aloneOnPath, c.hasNoNeighbour(requests[0]))
	}
	c.score = weigh(causeSignals, c)
	c.ordinary = c.crowd.clients > 0 && c.score.points >= falsePositivePoints
}

func (c *causeRecord) count(senders map[*sender][]*request, usedPaths set) tally {
	t := tally{clients: len(senders), networks: set{}, neighbourhoods: map[string]int{}}
	byValue := map[string]int{}
	for s, requests := range senders {
		has := func(holds func(*request) bool) bool { return slices.ContainsFunc(requests, holds) }
		isReal := func(r *request) bool {
			return r.answer == accepted || (r.answer == unanswered && usedPaths[r.pattern]) || (r.answer != noPage && s.hasHabit(r))
		}
		countIf(&t.writers, has(func(r *request) bool { return !r.onlyReads() }))
		countIf(&t.failed, !has(func(r *request) bool { return !r.isRefused() }))
		countIf(&t.probing, has(func(r *request) bool { return r.probe }))
		countIf(&t.browsing, s.useRecords > 1)
		countIf(&t.established, s.useRecords >= several && float64(s.useRecords) >= many*s.logging.SampleRate)
		countIf(&t.linking, has(func(r *request) bool { return !r.onlyReads() && link.MatchString(c.valueIn(r)) }))
		countIf(&t.lockedOut, s.lockedOut)
		countIf(&t.users, s.usesSite)
		countIf(&t.regulars, s.habits[c.Input])
		countIf(&t.lookedUp, s.lookedUp || s.usesSite)
		countIf(&t.accepted, has(isReal))
		countIf(&t.pageless, !has(func(r *request) bool { return isReal(r) || r.answer == unanswered }))
		t.networks[networkOf(s.client)] = true

		values := set{}
		neighbourhoods := set{}
		rating := 0
		var own evidence.Span
		for _, r := range requests {
			t.span.Add(r.Time)
			own.Add(r.Time)
			t.requests += r.count
			if r.answer == accepted && !r.onlyReads() && !isBrowser(r.UserAgent) {
				t.deliveries += r.count
			}
			values[c.valueIn(r)] = true
			for _, neighbourhood := range r.neighbourhoods() {
				neighbourhoods[neighbourhood] = true
			}
			rating = max(rating, min(r.rating(), highestRating))
		}
		countIf(&t.returning, s.usesSite && own.Length() >= logs.Day)
		delete(values, "")
		countIf(&t.quoted, len(values) > 0)
		t.byRating[rating]++
		for value := range values {
			byValue[value]++
			t.sameValue = max(t.sameValue, byValue[value])
		}
		for neighbourhood := range neighbourhoods {
			t.neighbourhoods[neighbourhood]++
		}
	}
	return t
}

func countIf(n *int, holds bool) {
	if holds {
		*n++
	}
}

func (c *causeRecord) valueIn(r *request) string {
	for _, h := range r.hits {
		if h.Cause == c.Cause || h.Input == c.Input && c.Detection == "" {
			return h.value
		}
	}
	return ""
}

// isMajority reports whether n is more than half of the clients.
func (t tally) isMajority(n int) bool { return 2*n > t.clients }

// spansADay reports whether the requests are spread over a day or more.
func (t tally) spansADay() bool { return t.span.Length() >= logs.Day }

// ratingOfOneIn returns the highest rating that at least one client in n reaches.
func (t tally) ratingOfOneIn(n int) int {
	reached := 0
	for rating := highestRating; rating > 0; rating-- {
		reached += t.byRating[rating]
		if reached > 0 && n*reached >= t.clients {
			return rating
		}
	}
	return 0
}

// enoughUsers reports whether as many of the clients use the site as the log would show of customers.
// Of any botnet, a few share an address with a customer.
func (c *causeRecord) enoughUsers() bool {
	const unsampledShare = 0.4
	return c.crowd.users > 0 && float64(c.crowd.users) >= min(unsampledShare, c.logging.SampleRate)*float64(c.crowd.lookedUp)
}

// areStrangers reports whether the log would have shown more of the clients using the site, if they did.
func (c *causeRecord) areStrangers() bool {
	// A visit is several requests, so it is likelier to be in a sampled log than any one of them.
	expected := float64(c.crowd.lookedUp) * min(1, 2*c.logging.SampleRate)
	return !c.logging.Empty && expected >= several && !c.enoughUsers() && c.crowd.users < many && !c.isRoutine() && !c.locksOut()
}

// locksOut reports whether the cause has most of its clients blocked on every request, so that
// none of them could be seen to use the site.
func (c *causeRecord) locksOut() bool { return c.crowd.isMajority(c.crowd.lockedOut) }

// isLinkSpam reports whether many clients post links and do nothing else. A browser also loads
// the page's images, and the page that follows the form.
func (c *causeRecord) isLinkSpam() bool {
	crowd := c.crowd
	return crowd.clients >= many && crowd.isMajority(crowd.linking) && c.logging.showsAbsence() && crowd.browsing == 0 && !c.isRoutine()
}

// isRoutine reports whether the cause is part of someone's daily work. A service that sends
// webhooks does so from many addresses, of which none need have a habit of its own.
func (c *causeRecord) isRoutine() bool {
	crowd := c.crowd
	oneService := crowd.deliveries >= 2*crowd.clients || several*len(crowd.networks) <= crowd.clients
	webhooks := oneService && crowd.deliveries >= many && 2*crowd.deliveries > crowd.requests && crowd.spansADay()
	return webhooks || crowd.regulars >= several || (crowd.regulars > 0 && 4*crowd.regulars >= crowd.clients)
}

// isContested reports whether attackers, or strangers, make up much of those who trip the cause.
func (c *causeRecord) isContested() bool {
	attacked := c.suspects.clients >= several && 4*c.suspects.clients >= c.all.clients
	return attacked || (c.crowd.users >= many && !c.enoughUsers())
}

// isMostlySuspect reports whether most of those who are like the crowd send suspect requests.
// The rest then probably send exploits that are not recognised.
func (c *causeRecord) isMostlySuspect() bool {
	if c.enoughUsers() || c.isRoutine() {
		return c.suspects.users >= several && c.suspects.users >= c.crowd.users
	}
	return c.suspects.clients >= several && c.suspects.clients >= c.crowd.clients
}

// hasNoNeighbour reports whether no other client trips the cause on a path like a request's.
func (c *causeRecord) hasNoNeighbour(r *request) bool {
	return !slices.ContainsFunc(r.neighbourhoods(), func(n string) bool { return c.crowd.neighbourhoods[n] > 1 })
}

// isScattered reports whether it is usual for the cause to be alone on its path, as a tracking parameter is.
func (c *causeRecord) isScattered() bool {
	return 2*c.aloneOnPath >= c.crowd.clients || len(c.crowd.neighbourhoods) > 2*many && c.crowd.writers == 0
}

// invitesExploits reports whether writing about exploits is what the input is for, as on a
// security course: several of the site's regular users do so, over days.
func (c *causeRecord) invitesExploits() bool {
	s := c.suspects
	regulars := max(s.returning, s.established)
	return c.inForm() && regulars >= several && s.isMajority(regulars) && s.isMajority(s.accepted) && s.spansADay()
}

// caveat says why the log may not show that an unclear cause's clients use the site.
func (c *causeRecord) caveat() string {
	switch {
	case c.crowd.users >= several:
		return ""
	case c.logging.Empty:
		return "; the access log has no ordinary request to compare with"
	case c.logging.Sampled():
		return fmt.Sprintf("; XC logs only 1 request in %.0f, so sampling may hide its clients' use of the site", 1/c.logging.SampleRate)
	}
	return ""
}
