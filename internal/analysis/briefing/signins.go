package briefing

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// minAttempts is the fewest sign-ins, failed or repeated, that are worth a finding.
	minAttempts = 200
	// minSignInRecords is the fewest records that may stand for so many, once sampled.
	minSignInRecords = 10
	// attemptsOfAProgram is more sign-ins for each address, on average, than people make.
	attemptsOfAProgram = 20
	// maxSignInSites is how many of a namespace's sites are looked into.
	maxSignInSites = 3
)

// failedSignIn has the statuses with which origins refuse a sign-in.
var failedSignIn = []logs.Text{"400", "401", "403", "422", "423", "429"}

// signInFindings gives one for each site of a namespace where passwords are being guessed.
//
// One count of the window and the period before shows whether to look closer: whether many
// sign-ins fail, or their number has jumped.
func (b *briefer) signInFindings(ctx context.Context, namespace string) ([]Finding, error) {
	both := logs.Window{Start: b.before.Start, End: b.window.End}
	if !b.retains(logs.AccessLogs.Source) {
		both = b.window
	}
	const periods = 100
	breakdown := logs.Breakdown{By: []string{"status"}, Step: both.Step(periods)}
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
	failures := countFailures(all.Groups["status"])
	manyFail := failures >= max(minSignInRecords, all.Total/5)
	jumped := inWindow >= minSignInRecords && inWindow >= 2*(all.Total-inWindow)
	if !manyFail && !jumped {
		return nil, nil
	}

	bySite, err := b.view.CountRequests(ctx, b.signIns(namespace, b.window), logs.Breakdown{By: []string{"load_balancer"}})
	sites := bySite.Groups["load_balancer"]
	var findings []Finding
	for _, site := range sites[:min(len(sites), maxSignInSites)] {
		if site.Count >= minAttempts {
			found, err := b.signInAbuse(ctx, namespace, site.Value.String())
			b.view.Tolerate(namespace, "the sign-ins of "+site.Value.String(), err)
			findings = append(findings, found...)
		}
	}
	return findings, err
}

// signIns returns the sign-ins that an origin answered.
func (b *briefer) signIns(namespace string, window logs.Window) logs.Scope {
	return b.scope(namespace, window).Where(logs.ForSignIns()...).Where(logs.Is("details", "via_upstream"))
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

// signInAbuse gives a finding if most of a site's sign-ins fail. Many forms answer a wrong
// password with 200, so it also gives one if few addresses sign in far more than before.
func (b *briefer) signInAbuse(ctx context.Context, namespace, site string) ([]Finding, error) {
	onSite := logs.Is("load_balancer", site)
	attempts, err := b.view.CountRequests(ctx, b.signIns(namespace, b.window).Where(onSite), logs.Breakdown{By: []string{"status", "path", "src_ip"}})
	paths := attempts.Groups["path"]
	clients := attempts.Groups["src_ip"]
	if err != nil || len(paths) == 0 || len(clients) == 0 {
		return nil, err
	}
	f := Finding{Severity: posture.High, Kind: LoginAbuse, About: siteRef(namespace, site), Client: clients[0].Value.String(), weight: attempts.Total}
	f.What = fmt.Sprintf("%s had about %d sign-ins from %s, most at %s.", f.About.ID(), attempts.Total, prose.Count(attempts.Clients, "client"), paths[0].Value)

	f.SignInPath = paths[0].Value
	f.ByManyClients = attempts.Total < attemptsOfAProgram*attempts.Clients

	failures := countFailures(attempts.Groups["status"])
	if failures >= minAttempts && 2*failures >= attempts.Total {
		f.What += fmt.Sprintf(" About %d failed.", failures)
		return []Finding{f}, nil
	}
	if f.ByManyClients || !b.retains(logs.AccessLogs.Source) {
		return nil, nil
	}
	before, err := b.view.CountRequests(ctx, b.signIns(namespace, b.before).Where(onSite), logs.Breakdown{})
	if err != nil || attempts.Total < sharpRise*before.Total {
		return nil, err
	}
	f.Severity = posture.Medium
	f.What += fmt.Sprintf(" The period before had %d. The origin's answers do not show how many failed.", before.Total)
	return []Finding{f}, nil
}
