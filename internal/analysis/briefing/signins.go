package briefing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// minAttempts is the fewest sign-ins, failed or repeated, that are worth a finding.
	minAttempts = 200
	// minSignInRecords is the fewest records that can stand for minAttempts in a sampled log.
	minSignInRecords = 10
	// attemptsOfAProgram is more sign-ins from one address than people make.
	attemptsOfAProgram = 20
	// maxSignInSites is how many of a namespace's sites are looked into.
	maxSignInSites = 3
)

// failedSignIn has the statuses with which origins refuse a sign-in.
var failedSignIn = []logs.Text{"400", "401", "403", "422", "423", "429"}

// SignInAbuse says where passwords are being guessed, and what would slow that down.
type SignInAbuse struct {
	Path logs.Text
	// Limit is zero if the clients are too many, too slow or behind a proxy, so that a rate limit would not stop them.
	Limit RateLimit
	// FailuresShow says that the origin's answers tell a failed sign-in from a successful one.
	// Otherwise no log tells the guessers from customers.
	FailuresShow bool
}

// A RateLimit is how many requests each client may send in a minute or an hour.
type RateLimit struct {
	Requests int
	Per      time.Duration
}

// signInFindings gives a finding for each site of a namespace where passwords are being guessed.
func (b *briefer) signInFindings(ctx context.Context, namespace string) ([]Finding, error) {
	sites, err := b.sitesWithOddSignIns(ctx, namespace)
	var findings []Finding
	for _, site := range sites {
		found, err := b.examineSignIns(ctx, siteRef(namespace, site))
		b.view.Tolerate(namespace, "the sign-ins of "+site, err)
		findings = append(findings, found...)
	}
	return findings, err
}

// sitesWithOddSignIns returns the sites that are worth a closer look. One count of the window and
// the period before shows whether there are any: whether many sign-ins fail, or their number has jumped.
func (b *briefer) sitesWithOddSignIns(ctx context.Context, namespace string) ([]string, error) {
	const periods = 100
	both := b.withPeriodBefore(logs.AccessLogs.Source)
	breakdown := logs.Breakdown{By: []string{"status", "load_balancer"}, Step: both.Step(periods)}
	all, err := b.view.Count(ctx, logs.AccessLogs.Source, b.signIns(namespace, both), breakdown)
	if err != nil {
		return nil, err
	}
	inWindow := 0
	for _, period := range all.Timeline {
		if period.Start.Add(all.Step).After(b.window.Start) {
			inWindow += period.Count
		}
	}
	manyFail := countFailures(all.Groups["status"]) >= max(minSignInRecords, all.Total/5)
	jumped := inWindow >= minSignInRecords && inWindow >= 2*(all.Total-inWindow)
	if !manyFail && !jumped {
		return nil, nil
	}

	sites := slices.DeleteFunc(all.Groups["load_balancer"], func(site logs.Group) bool { return site.Count < minSignInRecords })
	if len(sites) > 1 {
		// Those were records of both periods. What ranks the sites is their requests in the window.
		var bySite logs.Requests
		bySite, err = b.view.CountRequests(ctx, b.signIns(namespace, b.window), logs.Breakdown{By: []string{"load_balancer"}})
		sites = slices.DeleteFunc(bySite.Groups["load_balancer"], func(site logs.Group) bool { return site.Count < minAttempts })
	}
	return prose.Each(sites[:min(len(sites), maxSignInSites)], func(site logs.Group) string { return site.Value.String() }), err
}

// signIns returns the sign-ins that an origin answered.
func (b *briefer) signIns(namespace string, window logs.Window) logs.Scope {
	return b.fleet.Scope(namespace, window).Where(logs.ForSignIns()...).Where(logs.Is("details", "via_upstream"))
}

func countFailures(byStatus []logs.Group) int {
	failures := 0
	for _, status := range byStatus {
		if slices.Contains(failedSignIn, status.Value) {
			failures += status.Count
		}
	}
	return failures
}

// examineSignIns gives a finding if most of a site's sign-ins fail. Many forms answer a wrong
// password with 200, so it also gives one if few addresses sign in far more than before.
func (b *briefer) examineSignIns(ctx context.Context, site object.Ref) ([]Finding, error) {
	onSite := logs.Is("load_balancer", site.Name)
	breakdown := logs.Breakdown{By: []string{"status", "path", "src_ip"}, Step: time.Minute}
	attempts, err := b.view.CountRequests(ctx, b.signIns(site.Namespace, b.window).Where(onSite), breakdown)
	paths := attempts.Groups["path"]
	clients := attempts.Groups["src_ip"]
	if err != nil || attempts.Total < minAttempts || len(paths) == 0 || len(clients) == 0 {
		return nil, err
	}
	failures := countFailures(attempts.Groups["status"])
	mostFail := failures >= minAttempts && 2*failures >= attempts.Total
	meanWeight := float64(attempts.Total) / float64(max(1, attempts.Records))
	byFewClients := attempts.Total >= attemptsOfAProgram*attempts.Clients || 2*sentByPrograms(clients, meanWeight) >= attempts.Total
	f := Finding{
		Kind:    LoginAbuse,
		About:   site,
		Client:  clients[0].Value.String(),
		What:    fmt.Sprintf("%s had about %d sign-ins from %s, most at %s.", site.ID(), attempts.Total, prose.Count(attempts.Clients, "client"), paths[0].Value),
		SignIns: &SignInAbuse{Path: paths[0].Value, FailuresShow: mostFail},
		rank:    attempts.Total,
	}
	switch {
	case mostFail:
		f.Severity = posture.High
		f.What += fmt.Sprintf(" About %d failed.", failures)
	case byFewClients && b.keepsPeriodBefore(logs.AccessLogs.Source):
		before, err := b.view.CountRequests(ctx, b.signIns(site.Namespace, b.before).Where(onSite), logs.Breakdown{})
		if err != nil || attempts.Total < sharpRise*before.Total {
			return nil, err
		}
		f.Severity = posture.Medium
		f.What += fmt.Sprintf(" The period before had %d. The origin's answers do not show how many failed.", before.Total)
	default:
		return nil, nil
	}
	survey := triage.SurveyOf(ctx, b.gatherer, evidence.On(b.view.Recent(evidence.Lookback), site))
	logging := survey.Logging(site.Namespace, site.Name)
	switch {
	case logging.Proxied:
		f.Client = ""
		f.What += " They came through a proxy, so those clients are its addresses, and a block or a limit by address belongs there."
	case byFewClients:
		f.SignIns.Limit = chooseSignInLimit(attempts.Counts, max(meanWeight, 1/logging.SampleRate))
	}
	return []Finding{f}, nil
}

// sentByPrograms adds up the sign-ins of the clients that make more than people do. Unlike an
// average, it does not fall as more customers sign in. Each record stands for weight requests.
func sentByPrograms(clients []logs.Group, weight float64) int {
	// Fewer records than this could be one customer's few sign-ins, scaled up.
	const minRecords = 5
	sent := 0
	for _, client := range clients {
		if client.Count >= max(attemptsOfAProgram, int(minRecords*weight)) {
			sent += client.Count
		}
	}
	return sent
}

// chooseSignInLimit returns a limit that the largest client goes over, or zero. It is one whose
// impact a plan can measure, where each record stands for weight requests. A sampled log cannot
// show ten requests in a minute, but it can show a hundred in an hour.
func chooseSignInLimit(attempts logs.Counts, weight float64) RateLimit {
	const (
		perMinute  = 10
		minPerHour = 100
	)
	lowest := replay.LowestMeasurableLimit(weight)
	candidates := []RateLimit{{Requests: perMinute, Per: time.Minute}, {Requests: max(minPerHour, lowest), Per: time.Hour}}
	shareOfLargest := float64(attempts.Groups["src_ip"][0].Count) / float64(attempts.Total)
	for _, limit := range candidates {
		if limit.Requests >= lowest && shareOfLargest*peakPer(limit.Per, attempts) > float64(limit.Requests) {
			return limit
		}
	}
	return RateLimit{}
}

// peakPer returns the most requests that a timeline has within some length of time. Where its own
// periods are longer than that, their requests are taken to be spread evenly.
func peakPer(length time.Duration, counts logs.Counts) float64 {
	peak := 0
	sum := 0
	oldest := 0
	for _, period := range counts.Timeline {
		sum += period.Count
		for period.Start.Sub(counts.Timeline[oldest].Start) >= length {
			sum -= counts.Timeline[oldest].Count
			oldest++
		}
		peak = max(peak, sum)
	}
	return float64(peak) * length.Seconds() / max(length, counts.Step).Seconds()
}
