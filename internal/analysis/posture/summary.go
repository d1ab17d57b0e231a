package posture

import (
	"cmp"
	"slices"
	"time"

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
	failed   []int
	exposure Exposure
}

// Summarize names the checks that a site fails.
func Summarize(site *waap.Site, now time.Time) Summary {
	r := Assess(site, now, 1)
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
}

// CountFindings tallies the findings that occur, gravest first.
func CountFindings(all []Summary) []Tally {
	counts := make([]int, len(checks))
	for _, s := range all {
		for _, i := range s.failed {
			counts[i]++
		}
	}
	var tallies []Tally
	for i, c := range checks {
		if counts[i] > 0 {
			tallies = append(tallies, Tally{c.ID, c.Severity, counts[i], c.Fix})
		}
	}
	return tallies
}
