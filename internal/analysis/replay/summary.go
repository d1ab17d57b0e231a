package replay

import (
	"context"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// maxNamed is how many sites, or reasons, the summary has room for.
const maxNamed = 3

// summary is the finding as the dialog shows it. A partial one never says "no request".
func (r *replay) summary(out *Result, stoppedTally tally) string {
	atLeast := ""
	if out.Status == plan.Partial {
		atLeast = "at least "
	}
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }

	if out.Stopped.Requests > 0 {
		say("It would have stopped %s%s.", atLeast, describeFlips(out.Stopped, r.stopped))
	}
	deniedByDefault := countRequests(r.stopped, r.isDeniedByDefault)
	if deniedByDefault > 0 {
		say("XC's default deny catches %s%d of them, which no service policy allows.", atLeast, deniedByDefault)
	}
	if stoppedTally.servedUnknown > 0 {
		say("The site served %s of no known role, who could be ordinary.", prose.Count(stoppedTally.servedUnknown, "client"))
	}
	if stoppedTally.unexamined > 0 {
		say("The number of ordinary clients is a lower bound, with %s not looked up.", prose.Count(stoppedTally.unexamined, "client"))
	}
	if out.Freed.Requests > 0 {
		say("It would have let through %s%s.", atLeast, describeFlips(out.Freed, r.freed))
	}
	monitored := countRequests(r.freed, func(f flip) bool { return f.monitored })
	if monitored > 0 {
		say("Today the firewall only monitors, so for %s the change matters only once the firewall blocks.", prose.Count(monitored, "request"))
	}

	switch {
	case out.Status == plan.Partial:
		say("The impact could be measured only in part: %s.", strings.Join(r.missing[:min(len(r.missing), maxNamed)], "; "))
	case len(r.sites) == 0:
		return "No load balancer uses it, so it changes no request."
	case len(sentences) == 0:
		say("It would have changed no request on %s.", nameSites(namesOf(out.Sites)))
	}
	sentences = append(sentences, r.refusalNotes()...)
	disagreed := r.agreement.Compared - r.agreement.Agreed - r.agreement.Unknown
	if disagreed > 0 {
		say("XC decided %d of %s otherwise than this server expects.", disagreed, prose.Count(r.agreement.Compared, "recent request"))
	}
	say("Based on the last %s of logs: %s.", prose.Roughly(r.traffic.Window.Length()), out.Sampling)
	return strings.Join(sentences, " ")
}

func describeFlips(figures plan.Flips, flips []flip) string {
	return fmt.Sprintf("%s from %s on %s: %s, %s judged an attack",
		prose.Count(figures.Requests, "request"), prose.Count(figures.Clients, "client"), nameSites(loadBalancersOf(flips)),
		prose.Count(figures.Ordinary, "ordinary client"), prose.Count(figures.Attacks, "request"))
}

func (r *replay) isDeniedByDefault(f flip) bool {
	if !r.reach.Touches(waap.ServicePolicies) {
		return false
	}
	step, _ := r.siteOf(f.Request).After.Decide(r.masked(f.request), r.View.Now).DecidedBy()
	return step.IsDefault()
}

// describeSampling says which records the figures rest on.
func (r *replay) describeSampling(found gathered, status string) string {
	var text string
	switch {
	case found.total == 0 && found.read == 0:
		return "no matching record"
	case status == plan.Measured && found.hasFloods:
		text = fmt.Sprintf("all %s (%d read, the largest senders' counted)", prose.Count(found.total, "record"), found.read)
	case status == plan.Measured && found.total > 1:
		text = "all " + prose.Count(found.total, "record")
	case found.hasFloods:
		text = fmt.Sprintf("%d of %d records, and counts of the largest senders'", found.read, found.total)
	case found.read < found.total:
		text = fmt.Sprintf("%d of %d records", found.read, found.total)
	default:
		text = prose.Count(found.read, "record")
	}
	switch {
	case r.unscaled:
		text += ", scaled up by XC's sampling rate only where a client has enough of them to show a burst"
	case found.sampled:
		text += ", scaled up by XC's sampling rate"
	}
	return text
}

// proxyWarning says that a rule on addresses does not see a proxied site's visitors. It is
// empty, or starts with a space.
func (r *replay) proxyWarning(ctx context.Context) string {
	if len(r.sites) == 0 || !r.reach.GoesByAddress() {
		return ""
	}
	survey := triage.SurveyOf(ctx, r.Gatherer, r.traffic)
	var proxied []Pair
	for _, site := range r.pairs() {
		if survey.Logging(site.Before.Namespace, site.Before.Name).Proxied {
			proxied = append(proxied, site)
		}
	}
	if len(proxied) == 0 {
		return ""
	}
	return " Most requests to " + nameSites(namesOf(proxied)) + " come through a proxy, and XC's rules see only the proxy's address:" +
		" a rule for a visitor's own address does nothing there, and one for the proxy's hits everyone behind it."
}

func namesOf(sites []Pair) []string {
	return prose.Each(sites, func(site Pair) string { return site.Before.Name })
}

// nameSites lists the sites by name or, if there are many, gives only their number.
func nameSites(names []string) string {
	if len(names) > maxNamed {
		return prose.Count(len(names), "load balancer")
	}
	return prose.List(names)
}
