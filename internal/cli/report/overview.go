package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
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
		t.Findings[severity] = 0
		t.New[severity] = 0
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

// counts has the findings of each severity, most severe first.
func (t *tally) counts() []int {
	counts := make([]int, len(posture.Severities))
	for i, severity := range posture.Severities {
		counts[i] = t.Findings[severity]
	}
	return counts
}

// groups holds a tally for each team, or for each namespace.
type groups map[string]*tally

// of returns a group's tally, and starts one if there is none yet.
func (g groups) of(name string) *tally {
	if g[name] == nil {
		g[name] = newTally()
	}
	return g[name]
}

// worstFirst returns the groups' names, those with the most severe findings first.
func (g groups) worstFirst() []string {
	return slices.SortedFunc(maps.Keys(g), func(a, b string) int {
		return cmp.Or(slices.Compare(g[b].counts(), g[a].counts()), cmp.Compare(a, b))
	})
}

// A siteRow is what the page shows of one load balancer.
type siteRow struct {
	namespace, name, team string
	domains               []string
	// idle says why it serves no traffic, if it does not.
	idle     string
	exposure posture.Exposure
	// findings are the first few of a severity above low, and moreFindings counts the others above low.
	findings     []briefFinding
	moreFindings int
	// lowFindings counts the findings of low severity, and lowChecks describes the checks that made them.
	lowFindings int
	lowChecks   []string
}

type briefFinding struct {
	severity posture.Severity
	what     string
}

// maxRowFindings bounds what a site with hundreds of broad exclusions takes of the page, and of memory.
const maxRowFindings = 12

func newSiteRow(site service.SitePosture) siteRow {
	row := siteRow{
		namespace: site.Namespace,
		name:      nameOf(site),
		team:      site.Team,
		domains:   site.Domains,
		idle:      site.Idle,
		exposure:  site.Exposure(),
	}
	for _, f := range site.Findings {
		switch {
		case f.Severity == posture.Low:
			row.lowFindings++
		case len(row.findings) < maxRowFindings:
			row.findings = append(row.findings, briefFinding{f.Severity, f.What})
		default:
			row.moreFindings++
		}
	}
	for _, check := range posture.Checks() {
		failed := slices.ContainsFunc(site.Findings, func(f posture.Finding) bool { return f.ID == check.ID })
		if failed && check.Severity == posture.Low {
			row.lowChecks = append(row.lowChecks, check.Finds)
		}
	}
	return row
}

// nameOf returns a load balancer's name as the tools take it, which tells a CDN load
// balancer from an HTTP one of the same name.
func nameOf(site service.SitePosture) string {
	id := object.Ref{Kind: site.Kind, Namespace: site.Namespace, Name: site.Name}.ID()
	return strings.TrimPrefix(id, site.Namespace+"/")
}

// An overview has the counts and rows that one pass over a fleet's findings gives.
type overview struct {
	total               *tally
	byNamespace, byTeam groups
	// failing counts the load balancers that fail each check.
	failing map[string]int
	// firstUnknown is the first finding whose check could not be made, if there is one.
	firstUnknown *finding
	// rows are worst first.
	rows []siteRow
}

// newOverview goes through the findings once, and counts them.
func (r *Report) newOverview() overview {
	o := overview{total: newTally(), byNamespace: groups{}, byTeam: groups{}, failing: map[string]int{}}
	for site := range r.Sites {
		findings := r.findingsOf(site)
		for _, t := range []*tally{o.total, o.byNamespace.of(site.Namespace), o.byTeam.of(site.Team)} {
			t.add(site.WAF, findings)
		}
		o.rows = append(o.rows, newSiteRow(site))
		failed := map[string]bool{}
		for _, f := range findings {
			failed[f.ID] = true
			if f.unknown() && o.firstUnknown == nil {
				o.firstUnknown = &f
			}
		}
		for check := range failed {
			o.failing[check]++
		}
	}
	slices.SortStableFunc(o.rows, func(a, b siteRow) int { return a.exposure.Compare(b.exposure) })
	return o
}
