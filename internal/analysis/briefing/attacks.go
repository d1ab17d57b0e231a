package briefing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// decide asks the model what the site does with the request today.
func (s *suspect) decide(site *waap.Site, now time.Time) {
	request := trace.FromRecord(*s.Request)
	if s.event != nil {
		request = trace.FromEvents(*s.event)
	}
	decision := site.Decide(request, now)
	s.waf = decision.WAF.Mode
	s.blockedNow = decision.Verdict == waap.Blocked
}

// isUninspected reports whether no firewall looked at the request.
func (s *suspect) isUninspected() bool {
	return s.event == nil && (s.waf == waap.WAFNone || s.waf == waap.WAFSkipped)
}

// isAttack reports whether the request is an attack.
func (s *suspect) isAttack(judge *triage.Judge) bool {
	switch {
	case s.AsksForPrivateFile():
		return true
	case s.event != nil:
		// A scanner's plain request is no attack, though XC reports the bot.
		return triage.IsDetection(*s.event) && judge.Request(*s.event).Judgement == triage.Attack
	}
	// The role decides, so that one attacker behind an office or a CDN does not make all its requests attacks.
	return s.isUninspected() && judge.Role(s.IP).Role == triage.Attacker
}

// mayHaveLeaked reports whether the origin answered a request for a private file.
func (s *suspect) mayHaveLeaked() bool { return s.Status/100 == 2 && s.AsksForPrivateFile() }

// findings gives a finding for each site that an attack reached.
func (all suspects) findings(judge *triage.Judge) (findings []Finding) {
	for site, list := range all {
		attacks := slices.DeleteFunc(list, func(s *suspect) bool { return !s.isAttack(judge) })
		if len(attacks) > 0 {
			findings = append(findings, attackFinding(site, attacks))
		}
	}
	return findings
}

// danger orders the attacks on one site. A possible leak outweighs the other two signs together.
func (s *suspect) danger() int {
	points := 0
	if s.mayHaveLeaked() {
		points += 4
	}
	if !s.blockedNow {
		points += 2
	}
	if s.Status/100 != 4 {
		points++
	}
	return points
}

// attackFinding describes the attacks that reached one site's origin.
func attackFinding(site object.Ref, attacks []*suspect) Finding {
	worst := slices.MaxFunc(attacks, func(a, b *suspect) int { return cmp.Or(a.danger()-b.danger(), a.Time.Compare(b.Time)) })
	var requests float64
	clients := map[string]float64{}
	leaks := map[string]float64{}
	for _, s := range attacks {
		requests += s.requests
		clients[s.IP] += s.requests
		if s.mayHaveLeaked() {
			leaks[s.Path.String()] += s.requests
		}
	}
	total := int(math.Round(requests))
	f := Finding{Severity: posture.High, Kind: GotThrough, About: site, Client: worst.IP, RequestID: worst.ID, rank: total}
	if worst.isUninspected() {
		f.Kind = Unprotected
	}
	f.What = fmt.Sprintf("%s sent %s that reached the origin of %s%s.", prose.Few(largestFirst(clients)), prose.Count(total, "request"), site.ID(), worst.whyNotStopped())
	allStopped := !slices.ContainsFunc(attacks, func(s *suspect) bool { return !s.blockedNow })
	if len(leaks) > 0 {
		f.Severity = posture.Critical
		f.What += fmt.Sprintf(" It answered %d to %s: check what that gave away.", worst.Status, prose.Few(largestFirst(leaks)))
	} else {
		f.What += fmt.Sprintf(" One was %s %s%s, answered %d.", worst.Method, worst.Path, worst.whatItTripped(), worst.Status)
		if allStopped || worst.Status/100 == 4 {
			f.Severity = posture.Medium
		}
	}
	if allStopped {
		f.What += " Today's configuration blocks them all."
	}
	return f
}

// whyNotStopped says why nothing stopped the request, where that is known.
func (s *suspect) whyNotStopped() string {
	switch {
	case s.isUninspected() && s.waf == waap.WAFSkipped:
		return ", where a rule skips the WAF"
	case s.isUninspected():
		return ", where no WAF inspects them"
	case s.waf == waap.WAFMonitoring:
		return ", whose WAF only monitors"
	}
	return ""
}

// whatItTripped names the type of the request's first signature, such as " (sql injection)", or gives "".
func (s *suspect) whatItTripped() string {
	if s.event == nil || len(s.event.Signatures) == 0 {
		return ""
	}
	attackType, isNamed := strings.CutPrefix(s.event.Signatures[0].AttackType, "ATTACK_TYPE_")
	if !isNamed {
		return ""
	}
	return " (" + strings.ToLower(strings.ReplaceAll(attackType, "_", " ")) + ")"
}
