package briefing

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// minErrors is the fewest 5xx answers that are worth a finding. One sampled record may stand for ten.
const minErrors = 25

// errorCounts are the 5xx answers of a namespace. Either is nil if it is not known.
type errorCounts struct{ now, before *logs.Requests }

// serverErrors gives a finding for each site whose 5xx answers have risen sharply, and their total.
func (b *briefer) serverErrors(ctx context.Context) ([]Finding, Trend) {
	results := fanout.Map(b.fleet.Namespaces, func(namespace string) (errorCounts, error) { return b.countErrors(ctx, namespace), nil })
	var findings []Finding
	var now, before []*logs.Requests
	for _, result := range results {
		counts := result.Value
		now = append(now, counts.now)
		before = append(before, counts.before)
		findings = append(findings, b.errorFindings(result.Item, counts)...)
	}
	isLowerBound := func(counts *logs.Requests) bool { return counts != nil && counts.AtLeast }
	return findings, Trend{Now: sumOf(now), Before: sumOf(before), AtLeast: slices.ContainsFunc(slices.Concat(now, before), isLowerBound)}
}

// sumOf adds up some counts, or returns nil unless all are complete.
func sumOf(all []*logs.Requests) *int {
	sum := 0
	for _, counts := range all {
		if !isComplete(counts) {
			return nil
		}
		sum += counts.Total
	}
	return &sum
}

func isComplete(counts *logs.Requests) bool { return counts != nil && len(counts.Gaps) == 0 }

// countErrors reads the 5xx answers of both periods with one request. If they are more than
// a page, it has XC count each period.
func (b *briefer) countErrors(ctx context.Context, namespace string) errorCounts {
	errorsIn := func(period logs.Window) logs.Scope {
		return b.fleet.Scope(namespace, period).Where(logs.Is("status", "5xx"))
	}
	page, err := logs.AccessLogs.Read(ctx, b.view.XC, errorsIn(b.withPeriodBefore(logs.AccessLogs.Source)), logs.PageSize)
	pageHasAll := err == nil && len(page.Gaps) == 0 && !page.Sampled()

	now, before := inBothPeriods(b, logs.AccessLogs.Source, func(period logs.Window) *logs.Requests {
		if pageHasAll {
			return requestsBySite(page.Records, period)
		}
		counts, err := b.view.CountRequests(ctx, errorsIn(period), logs.Breakdown{By: []string{"load_balancer"}})
		if err != nil {
			b.view.Missed(namespace, "access logs", err)
			return nil
		}
		return &counts
	})
	return errorCounts{now: now, before: before}
}

// requestsBySite counts the requests that the records of a period stand for.
func requestsBySite(records []logs.Access, period logs.Window) *logs.Requests {
	bySite := map[string]float64{}
	for i := range records {
		if within(period, records[i].Time) {
			bySite[records[i].LoadBalancer] += records[i].Weight()
		}
	}
	var counts logs.Requests
	var groups []logs.Group
	for _, site := range largestFirst(bySite) {
		requests := int(math.Round(bySite[site]))
		groups = append(groups, logs.Group{Value: logs.Text(site), Count: requests})
		counts.Total += requests
	}
	counts.Groups = map[string][]logs.Group{"load_balancer": groups[:min(len(groups), logs.MaxGroups)]}
	return &counts
}

// errorFindings gives a finding for each site of a namespace whose 5xx answers have risen sharply.
func (b *briefer) errorFindings(namespace string, counts errorCounts) []Finding {
	if counts.now == nil {
		return nil
	}
	sites := counts.now.Groups["load_balancer"]
	if len(sites) >= logs.MaxGroups && sites[len(sites)-1].Count >= minErrors {
		tooMany := fault.New(fault.ResponseTooLarge, "XC counts errors for only %d load balancers", logs.MaxGroups).Then("ask about a shorter window")
		b.view.Missed(namespace, "some error spikes", tooMany)
	}
	precision := "about"
	if counts.now.AtLeast {
		precision = "at least"
	}
	var findings []Finding
	for _, site := range sites {
		f := Finding{Severity: posture.Medium, Kind: ServerErrors, About: siteRef(namespace, site.Value.String()), rank: site.Count}
		comparison := "The period before is not known."
		earlier := 0
		if isComplete(counts.before) {
			var bound string
			earlier, bound = countOf(counts.before.Groups["load_balancer"], site.Value)
			if counts.before.AtLeast {
				bound = "at least "
			}
			f.Severity = posture.High
			comparison = fmt.Sprintf("The period before had %s%d.", bound, earlier)
		}
		if site.Count >= max(minErrors, sharpRise*earlier) {
			f.What = fmt.Sprintf("%s answered %s %d requests with 5xx. %s", f.About.ID(), precision, site.Count, comparison)
			findings = append(findings, f)
		}
	}
	return findings
}
