package triage

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A senderKey is a client on one site, so that a ruling does not depend on which other
// sites were asked about.
type senderKey struct {
	site
	client string
}

// A sender is one client's detections on one site, and what follows from them together.
type sender struct {
	senderKey
	requests []*request
	logging  Logging
	// useRecords counts its requests that use the site and raised no detection. lookedUp
	// says that XC was asked, so that 0 means that the log has none.
	useRecords int
	lookedUp   bool

	// usesSite also holds for a client whose every request trips, by a cookie for instance.
	usesSite bool
	// findsPages says that the origin accepted at least half of its detected requests.
	findsPages bool
	// habits has the inputs in which it trips the firewall day after day, with success.
	habits map[logs.Text]bool
	// attackAgents has the user agents with which it mostly attacks.
	attackAgents set
	// techniques is how many different sets of detections it trips in its busiest hour.
	techniques int
	// exploits is the same for different exploits, and probedPaths counts the paths that it probes.
	exploits, probedPaths int
	// lockedOut says that it is blocked on real pages for something that it sends with every request.
	lockedOut bool
}

func newSender(key senderKey) *sender {
	return &sender{senderKey: key, habits: map[logs.Text]bool{}, attackAgents: set{}}
}

func (s *sender) add(r *request) { s.requests = append(s.requests, r) }

// isStranger reports whether the client is known not to use the site.
func (s *sender) isStranger() bool {
	return !s.usesSite && !s.lockedOut && s.lookedUp && s.logging.showsAbsence()
}

func (s *sender) hasHabit(r *request) bool {
	return !r.any(func(c Cause) bool { return !s.habits[c.Input] })
}

func (s *sender) weigh() {
	s.usesSite = s.useRecords > 0 || s.browses()
	found := 0
	byInput := map[logs.Text][]*request{}
	for _, r := range s.requests {
		if r.answer != noPage {
			found++
		}
		for _, h := range r.hits {
			if !slices.Contains(byInput[h.Input], r) {
				byInput[h.Input] = append(byInput[h.Input], r)
			}
		}
	}
	s.findsPages = 2*found >= len(s.requests)
	for input, requests := range byInput {
		s.habits[input] = s.isHabit(requests)
	}
	s.techniques = mostInAnHour(s.requests, func(r *request) string { return strings.Join(prose.Each(r.hits, hit.String), ",") })
	s.exploits = mostInAnHour(s.requests, (*request).exploitText)
	probed := set{}
	for _, r := range s.requests {
		if r.probe {
			probed[r.pattern] = true
		}
		s.lockedOut = s.lockedOut || r.locksOut()
	}
	s.probedPaths = len(probed)
	s.findAttackAgents()
}

// browses reports whether the client gets several pages while its cookie, its header or its
// way of speaking HTTP trips the firewall. Such a client has no request without a detection.
func (s *sender) browses() bool {
	pages := set{}
	for _, r := range s.requests {
		aimed := r.any(Cause.inForm) || (r.any(Cause.inURL) && len(r.Signatures) > 0)
		if r.answer == accepted && !aimed && r.contentPoints() > attackPoints && !r.probe && !r.Bot.Malicious() && !scannedPath.MatchString(r.RawPath()) {
			pages[r.RawPath()] = true
		}
	}
	return len(pages) >= 2
}

// isHabit reports whether a client's requests with one input are its routine: many, over more
// than a day, and taken by the origin. Scanners come back too, but for pages that are not there.
func (s *sender) isHabit(requests []*request) bool {
	const minRequests = 5
	const minOnFrontPage = 24
	const maxEndpoints = 3
	var span evidence.Span
	endpoints := set{}
	var total, onFrontPage, failed int
	for _, r := range requests {
		span.Add(r.Time)
		endpoints[r.pattern] = true
		total += r.count
		if r.answer == frontPage {
			onFrontPage += r.count
		}
		if r.answer == noPage || r.exploit {
			failed += r.count
		}
	}
	often := total-onFrontPage >= minRequests || total >= minOnFrontPage
	aimed := len(endpoints) <= maxEndpoints || (s.usesSite && !requests[0].probe)
	return often && aimed && span.Length() >= logs.Day && 2*failed < total
}

// mostInAnHour returns how many different kinds of request the busiest hour has. "" is no kind.
func mostInAnHour(requests []*request, kindOf func(*request) string) int {
	byHour := map[time.Time]set{}
	most := 0
	for _, r := range requests {
		kind := kindOf(r)
		if kind == "" {
			continue
		}
		hour := r.Time.Truncate(time.Hour)
		if byHour[hour] == nil {
			byHour[hour] = set{}
		}
		byHour[hour][kind] = true
		most = max(most, len(byHour[hour]))
	}
	return most
}

// findAttackAgents goes by user agent, since an office's address carries many people. One of a
// site's own users attacks only if a third of its detections are plain attacks.
func (s *sender) findAttackAgents() {
	attacks := map[string]int{}
	all := map[string]int{}
	weight := map[string]int{}
	for _, r := range s.requests {
		agent := s.agentOf(r)
		all[agent]++
		// Two exploits from one client are as telling as one that is plain beyond doubt.
		points := weigh(ownSignals, subject{request: r, sender: s}).points
		switch {
		case points < attackPoints:
			weight[agent] += 2
			attacks[agent]++
		case r.exploit:
			weight[agent]++
			attacks[agent]++
		}
	}
	for agent, n := range attacks {
		much := 3*n >= all[agent] || (!s.usesSite && 10*n >= all[agent])
		if much && n < all[agent] && weight[agent] >= 2 { // there are other requests for the attacks to speak against
			s.attackAgents[agent] = true
		}
	}
}

// agentOf is the same for all requests of a client that does not use the site: scanners vary theirs.
func (s *sender) agentOf(r *request) string {
	if s.usesSite {
		return r.UserAgent
	}
	return ""
}
