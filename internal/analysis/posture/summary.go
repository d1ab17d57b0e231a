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

// A Summary is the posture of one load balancer among thousands, and holds on to
// nothing of its Site.
type Summary struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Kind is empty for an HTTP load balancer.
	Kind   catalog.Kind `json:"kind,omitempty"`
	Domain string       `json:"domain,omitempty"`
	Idle   string       `json:"idle,omitempty"`
	WAF    Mode         `json:"waf"`
	// Findings are the ids of all but the low ones, which are only counted.
	Findings []string `json:"findings"`
	Low      int      `json:"low_findings"`

	// failed holds, for every finding, the index of its check.
	failed []int
	// repairable holds those that a plan can fix, in at least one place.
	repairable []int
	exposure   Exposure
}

// Summarize names the checks that a site fails.
func Summarize(site *waap.Site, now time.Time) Summary {
	const findingsPerCheck = 1 // enough to know that the check fails
	r := Assess(site, now, findingsPerCheck)
	s := Summary{
		Namespace: r.Namespace,
		Name:      r.Name,
		Kind:      r.Kind,
		Idle:      r.Idle,
		WAF:       r.WAF,
		Findings:  []string{},
		failed:    make([]int, len(r.Findings)),
		exposure:  r.Exposure(),
	}
	if len(r.Domains) > 0 {
		s.Domain = r.Domains[0]
	}
	for i, f := range r.Findings {
		s.failed[i] = slices.IndexFunc(checks, func(c Check) bool { return c.ID == f.ID })
		if slices.Contains(r.repairable, f.ID) {
			s.repairable = append(s.repairable, s.failed[i])
		}
		if f.Severity == Low {
			s.Low++
		} else {
			s.Findings = append(s.Findings, f.ID)
		}
	}
	return s
}

// ID tells the load balancer from all others, and is how the tools take it.
func (s Summary) ID() string {
	return object.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.ID()
}

// Has reports whether the load balancer has the finding with that id.
func (s Summary) Has(id string) bool {
	return slices.ContainsFunc(s.failed, func(i int) bool { return checks[i].ID == id })
}

// WorstFirst orders load balancers by their [Exposure], and then by name.
func WorstFirst(a, b Summary) int {
	return cmp.Or(
		a.exposure.Compare(b.exposure),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Kind, b.Kind),
	)
}

// RowKey is equal for two load balancers if their summaries differ only in name and domain.
func (s Summary) RowKey() string { return fmt.Sprint([]any{s.Idle, s.WAF, s.Findings, s.Low}) }

// Conclude sums up an audit whose load balancers are worst first. finding is the one that they
// were chosen by, if any, and complete says that everything could be read.
func Conclude(all []Summary, finding string, complete bool) string {
	text := prose.Count(len(all), "load balancer")
	if finding != "" {
		text += " with " + finding
	}
	if !complete {
		text += ", as far as could be read"
	}
	if len(all) == 0 {
		return text + "."
	}
	text += ". By what the WAF does: " + prose.Tallies(CountModes(all), Modes()) + "."
	if worst := all[0]; len(worst.Findings) > 0 {
		text += fmt.Sprintf(" The worst is %s, with %s.", worst.ID(), prose.Few(worst.Findings))
	}
	return text
}

// CountModes counts the load balancers in each mode, also where there are none.
func CountModes(all []Summary) map[Mode]int {
	counts := map[Mode]int{}
	for _, mode := range Modes() {
		counts[mode] = 0
	}
	for _, s := range all {
		counts[s.WAF]++
	}
	return counts
}

// A Tally says how many load balancers have one finding.
type Tally struct {
	ID            string   `json:"id"`
	Severity      Severity `json:"severity"`
	LoadBalancers int      `json:"load_balancers"`
	Fix           string   `json:"fix"`
	// Manual is [Check.Manual]. Repairable counts the load balancers on which a plan can fix the
	// finding, and WorstSite is the ID of the first that has it.
	Manual     string `json:"-"`
	Repairable int    `json:"-"`
	WorstSite  string `json:"-"`
}

// CountFindings tallies the findings that occur, most severe first. The load balancers are worst first.
func CountFindings(all []Summary) []Tally {
	tallies := make([]Tally, len(checks))
	for i, c := range checks {
		tallies[i] = Tally{ID: c.ID, Severity: c.Severity, Fix: c.Fix, Manual: c.Manual}
	}
	for _, s := range all {
		for _, i := range s.failed {
			if tallies[i].LoadBalancers == 0 {
				tallies[i].WorstSite = s.ID()
			}
			tallies[i].LoadBalancers++
		}
		for _, i := range s.repairable {
			tallies[i].Repairable++
		}
	}
	return slices.DeleteFunc(tallies, func(t Tally) bool { return t.LoadBalancers == 0 })
}
