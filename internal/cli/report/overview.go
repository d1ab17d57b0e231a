package report

import (
	"cmp"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// A tally counts some load balancers and their findings.
type tally struct {
	LoadBalancers int                      `json:"load_balancers"`
	WAF           map[posture.Mode]int     `json:"waf"`
	Findings      map[posture.Severity]int `json:"findings"`
	// New are the findings that are not in the baseline.
	New     map[posture.Severity]int `json:"new_findings"`
	Unknown int                      `json:"unknown_findings"`
}

func newTally() *tally {
	t := &tally{WAF: posture.CountModes(nil), Findings: map[posture.Severity]int{}, New: map[posture.Severity]int{}}
	for _, severity := range posture.Severities {
		t.Findings[severity], t.New[severity] = 0, 0
	}
	return t
}

func (t *tally) add(mode posture.Mode, findings []finding) {
	t.LoadBalancers++
	t.WAF[mode]++
	for _, f := range findings {
		t.Findings[f.Severity]++
		if !f.InBaseline {
			t.New[f.Severity]++
		}
		if f.unknown() {
			t.Unknown++
		}
	}
}

// counts has the findings of each severity, gravest first.
func (t *tally) counts() []int {
	counts := make([]int, len(posture.Severities))
	for i, severity := range posture.Severities {
		counts[i] = t.Findings[severity]
	}
	return counts
}

// groups are tallies by name.
type groups map[string]*tally

func (g groups) of(name string) *tally {
	if g[name] == nil {
		g[name] = newTally()
	}
	return g[name]
}

// A siteRow is what is kept of one load balancer.
type siteRow struct {
	namespace, name, domain, team, idle string
	waf                                 posture.Mode
	// counts has its findings of each severity, gravest first.
	counts []int
	// gravest are its first few findings that are not low.
	gravest []string
}

const maxGravest = 3

func newSiteRow(site service.SitePosture, findings []finding) siteRow {
	row := siteRow{namespace: site.Namespace, name: site.Name, team: site.Team, idle: site.Idle, waf: site.WAF, counts: make([]int, len(posture.Severities))}
	if len(site.Domains) > 0 {
		row.domain = site.Domains[0]
	}
	for _, f := range findings {
		row.counts[slices.Index(posture.Severities, f.Severity)]++
		if f.Severity != posture.Low && len(row.gravest) < maxGravest {
			row.gravest = append(row.gravest, f.What)
		}
	}
	return row
}

// worstFirst is the order of [posture.WorstFirst].
func worstFirst(a, b siteRow) int {
	modes := posture.Modes()
	return cmp.Or(
		cmp.Compare(min(len(a.idle), 1), min(len(b.idle), 1)),
		cmp.Compare(slices.Index(modes, a.waf), slices.Index(modes, b.waf)),
		slices.Compare(b.counts, a.counts),
	)
}

// An overview is all that is known of a fleet without going through its findings again.
type overview struct {
	total               *tally
	byNamespace, byTeam groups
	// failing counts the load balancers that fail each check.
	failing map[string]int
	// rows are worst first.
	rows []siteRow
}

func (r *Report) survey() overview {
	o := overview{total: newTally(), byNamespace: groups{}, byTeam: groups{}, failing: map[string]int{}}
	for site := range r.Sites {
		findings := r.findingsOf(site)
		for _, t := range []*tally{o.total, o.byNamespace.of(site.Namespace), o.byTeam.of(site.Team)} {
			t.add(site.WAF, findings)
		}
		o.rows = append(o.rows, newSiteRow(site, findings))
		for _, f := range slices.CompactFunc(findings, func(a, b finding) bool { return a.ID == b.ID }) {
			o.failing[f.ID]++
		}
	}
	slices.SortStableFunc(o.rows, worstFirst)
	return o
}
