// Package report turns the posture of a fleet into a verdict for a pipeline, and into
// a table, JSON, CSV, SARIF or a page for a manager. Every format says what could not
// be read. Findings are written one load balancer at a time, and never all held at once.
//
// A fleet is all the load balancers that were audited, and a site is one of them. A group is
// the sites of one team or namespace. A baseline is an earlier report, whose findings
// do not fail the pipeline.
package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// A Format is a way to write a report.
type Format string

// Formats lists every format. The first is the default.
var Formats = []Format{"table", "json", "csv", "sarif", "html"}

// writers has the function that writes each format. They may ignore write errors, since
// the buffer's Flush reports those.
var writers = map[Format]func(*Report, *bufio.Writer) error{
	"table": (*Report).table,
	"json":  (*Report).json,
	"csv":   (*Report).csv,
	"sarif": (*Report).sarif,
	"html":  (*Report).html,
}

// A Source is what a report is made from.
type Source struct {
	service.Fleet
	// Tenant is the tenant's host name, and Version is the program's version.
	Tenant, Version string
	// TeamLabel is the label whose value names a load balancer's team.
	TeamLabel string
	// Baseline is nil if there is none.
	Baseline Baseline
}

// A Report is a fleet's findings, counted.
type Report struct {
	Source
	overview
}

// New counts the findings.
func New(source Source) *Report {
	r := &Report{Source: source}
	r.overview = r.newOverview()
	return r
}

// Write writes all of the report.
func (r *Report) Write(out io.Writer, format Format) error {
	w := bufio.NewWriter(out)
	if err := writers[format](r, w); err != nil {
		return err
	}
	return w.Flush()
}

// Gate returns why a pipeline should fail, or nil. If failOn is empty, it fails only when
// something could not be read.
func (r *Report) Gate(failOn posture.Severity) error {
	var reasons []error
	failing := 0
	atOrAbove := posture.Severities[:slices.Index(posture.Severities, failOn)+1]
	for _, severity := range atOrAbove {
		failing += r.total.New[severity]
	}
	if failing > 0 {
		noun := "finding"
		if r.Baseline != nil {
			noun = "new finding"
		}
		reasons = append(reasons, fmt.Errorf("%s at or above %s", prose.Count(failing, noun), failOn))
	}
	//guard:gate-unreadable !r.complete() => false
	if !r.complete() {
		reasons = append(reasons, errors.New("the audit is incomplete: "+strings.Join(r.unreadLines(), "\n")))
	}
	return errors.Join(reasons...)
}

func (r *Report) complete() bool { return len(r.Incomplete) == 0 && r.total.Unknown == 0 }

// unreadLines says briefly what could not be read.
func (r *Report) unreadLines() (lines []string) {
	const maxGaps = 10
	for _, gap := range r.Incomplete[:min(len(r.Incomplete), maxGaps)] {
		lines = append(lines, describe(gap))
	}
	if more := len(r.Incomplete) - maxGaps; more > 0 {
		lines = append(lines, prose.Count(more, "more read")+" failed")
	}
	if first := r.firstUnknown; first != nil {
		where := " on "
		if r.total.Unknown > 1 {
			where = ", the first on "
		}
		lines = append(lines, count(r.total.Unknown, "check")+" could not be made"+where+first.site()+": "+first.What)
	}
	return lines
}

func describe(gap service.Gap) string {
	if gap.Namespace != "" {
		gap.What += " in " + gap.Namespace
	}
	return "could not read " + gap.What + " (" + gap.Reason + ")"
}

// A finding is one row of a report: a posture finding, with its load balancer.
type finding struct {
	Namespace    string `json:"namespace"`
	LoadBalancer string `json:"load_balancer"`
	Team         string `json:"team,omitempty"`
	posture.Finding
	InBaseline bool `json:"in_baseline,omitzero"`

	// earlierDuplicates counts the earlier findings that have the same identity.
	earlierDuplicates int
}

func (f finding) site() string { return f.Namespace + "/" + f.LoadBalancer }

func (f finding) unknown() bool { return f.Status == "unknown" }

func (r *Report) findingsOf(site service.SitePosture) []finding {
	findings := make([]finding, len(site.Findings))
	seen := map[identity]int{}
	for i, found := range site.Findings {
		f := finding{Namespace: site.Namespace, LoadBalancer: nameOf(site), Team: site.Team, Finding: found}
		id := f.identity()
		f.earlierDuplicates = seen[id]
		f.InBaseline = seen[id] < r.Baseline[id]
		findings[i] = f
		seen[id]++
	}
	return findings
}

// findings yields every finding by namespace, load balancer and then severity, so that two runs can be compared.
func (r *Report) findings() iter.Seq[finding] {
	return func(yield func(finding) bool) {
		for site := range r.Sites {
			for _, f := range r.findingsOf(site) {
				if !yield(f) {
					return
				}
			}
		}
	}
}
