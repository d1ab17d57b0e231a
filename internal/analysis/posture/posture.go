// Package posture judges how well HTTP load balancers are protected. It works on
// a [waap.Site] and reads nothing itself. What could not be read for the site is
// reported as unknown, and never as a pass.
package posture

import (
	"cmp"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Mode says what the WAF does to a load balancer's traffic.
type Mode string

// The modes.
const (
	// None means that no request is inspected: there is no firewall, or all skip it.
	None       Mode = "none"
	Monitoring Mode = "monitoring"
	Unknown    Mode = "unknown"
	// Partial means that some requests escape it, by a route or by a skip for every path.
	Partial  Mode = "partial"
	Blocking Mode = "blocking"
)

// Modes returns every mode, worst first.
func Modes() []Mode { return []Mode{None, Monitoring, Unknown, Partial, Blocking} }

// Severity says how soon a finding deserves attention.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
)

// Severities are all of them, gravest first.
var Severities = []Severity{Critical, High, Medium, Low}

// Evidence is a place in an object's spec, named as get_object takes it.
type Evidence struct {
	object.Ref
	Path string `json:"path"`
}

// A Finding is one place where a check failed, or could not be made.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	// Status is fail or unknown.
	Status   string   `json:"status"`
	What     string   `json:"what"`
	Evidence Evidence `json:"evidence"`
	Fix      string   `json:"fix"`
}

// A Report is the posture of one load balancer.
type Report struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Domains   []string `json:"domains"`
	// Idle is disabled or not_advertised for one that serves no traffic.
	Idle     string `json:"idle,omitempty"`
	WAF      Mode   `json:"waf"`
	Firewall string `json:"app_firewall,omitempty"`
	// Findings are in the order of [Checks].
	Findings []Finding `json:"findings"`
	// Omitted counts, for each check, the findings that there was no room for.
	Omitted map[string]int `json:"omitted_findings,omitempty"`
}

// Assess reports on a site, with at most perCheck findings from each check.
func Assess(site *waap.Site, now time.Time, perCheck int) Report {
	s := newSubject(site, now)
	r := Report{
		Namespace: s.Namespace, Name: s.Name, Domains: append([]string{}, s.Spec.Domains...),
		WAF: s.mode(), Findings: []Finding{}, Omitted: map[string]int{},
	}
	if s.Spec.Firewall != nil {
		r.Firewall = s.firewall.ref.ID()
	}
	if s.Disabled {
		r.Idle = "disabled"
	} else if s.Spec.NotAdvertised != nil {
		r.Idle = "not_advertised"
	}
	for _, check := range checks {
		if s.Err != nil && check.ID != wafUnknown {
			continue // an empty view would fail every check for the wrong reason
		}
		flaws := check.find(s)
		for _, flaw := range flaws[:min(len(flaws), perCheck)] {
			r.Findings = append(r.Findings, Finding{check.ID, check.Severity, check.status(), flaw.what(), flaw.at, cmp.Or(flaw.fix, check.Fix)})
		}
		if len(flaws) > perCheck {
			r.Omitted[check.ID] = len(flaws) - perCheck
		}
	}
	return r
}
