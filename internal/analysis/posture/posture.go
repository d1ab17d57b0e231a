// Package posture judges how well load balancers are protected. It works on a [waap.Site]
// and reads nothing itself. What could not be read for the site is reported as unknown, and
// never as a pass.
//
// A check is one thing that can be wrong, and checks.go lists them all. A flaw is a place
// where a site fails a check. A finding is a flaw as it is reported, with its severity and fix.
package posture

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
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

// Severities are all of them, most severe first.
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
	// Obstacle says why the check's repair cannot be made here, and what to do instead.
	Obstacle string `json:"-"`
}

// A Report is the posture of one load balancer.
type Report struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Kind is empty for an HTTP load balancer.
	Kind    catalog.Kind `json:"kind,omitempty"`
	Domains []string     `json:"domains"`
	// Idle is disabled or not_advertised for one that serves no traffic.
	Idle     string `json:"idle,omitempty"`
	WAF      Mode   `json:"waf"`
	Firewall string `json:"app_firewall,omitempty"`
	// Findings are in the order of [Checks].
	Findings []Finding `json:"findings"`
	// Omitted counts, for each check, the findings that there was no room for.
	Omitted map[string]int `json:"omitted_findings,omitempty"`

	// repairable has the IDs of the checks with a flaw that a plan can fix. Omitted findings count too.
	repairable []string
}

// Assess reports on a site, with at most perCheck findings from each check.
func Assess(site *waap.Site, now time.Time, perCheck int) Report {
	s := newSubject(site, now)
	r := Report{
		Namespace: site.Namespace,
		Name:      site.Name,
		Domains:   append([]string{}, site.Spec.Domains...),
		Idle:      whyIdle(site),
		WAF:       s.mode(),
		Findings:  []Finding{},
		Omitted:   map[string]int{},
	}
	if site.Kind != catalog.HTTPLoadBalancer {
		r.Kind = site.Kind
	}
	if site.Spec.Firewall != nil {
		r.Firewall = s.firewall.ref.ID()
	}
	for _, check := range checks {
		if site.Err != nil && check.ID != wafUnknown {
			continue // its spec is empty, and would fail every check for the wrong reason
		}
		flaws := check.find(s)
		if check.Repairable() && slices.ContainsFunc(flaws, flaw.canBeRepaired) {
			r.repairable = append(r.repairable, check.ID)
		}
		if len(flaws) > perCheck {
			r.Omitted[check.ID] = len(flaws) - perCheck
			flaws = flaws[:perCheck]
		}
		for _, f := range flaws {
			r.Findings = append(r.Findings, check.finding(f))
		}
	}
	return r
}

func whyIdle(site *waap.Site) string {
	switch {
	case site.Disabled:
		return "disabled"
	case site.Spec.NotAdvertised != nil:
		return "not_advertised"
	}
	return ""
}

func (c Check) finding(f flaw) Finding {
	finding := Finding{
		ID:       c.ID,
		Severity: c.Severity,
		Status:   c.status(),
		What:     fmt.Sprintf(f.format, f.args...),
		Evidence: f.at,
		Fix:      cmp.Or(f.fix, c.Fix),
	}
	if c.Repairable() && !f.canBeRepaired() {
		stop := f.obstacleToRepair()
		finding.Obstacle = fmt.Sprintf("No plan can fix it, because %s: %s.", stop.why, stop.wayOut)
	}
	return finding
}

// wafPhrases say what each mode means for a site.
var wafPhrases = map[Mode]string{
	None:       "no WAF inspects its requests",
	Monitoring: "its WAF only monitors",
	Unknown:    "whether its WAF blocks is unknown",
	Partial:    "its WAF blocks, but some requests escape it",
	Blocking:   "its WAF blocks",
}

// Conclusion says in two sentences what the WAF does and how much was found.
func (r Report) Conclusion() string {
	counts := map[Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	for id, omitted := range r.Omitted {
		check, _ := FindCheck(id) // it is the ID of a check
		counts[check.Severity] += omitted
	}
	id := object.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.ID()
	return fmt.Sprintf("%s: %s. Findings: %s.", id, wafPhrases[r.WAF], cmp.Or(prose.Tallies(counts, Severities), "none"))
}
