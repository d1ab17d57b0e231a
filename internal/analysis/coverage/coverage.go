// Package coverage says whether each site blocks some WAF signatures. "Enforced" needs
// a signature that is known to exist, and a blocking firewall that is known to look for it
// on every route.
package coverage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Status is what becomes of a request that trips a signature.
type Status string

// The statuses.
const (
	None       Status = "none"
	Monitoring Status = "monitoring"
	Staged     Status = "staged"
	Excluded   Status = "excluded"
	Unknown    Status = "unknown"
	Enforced   Status = "enforced"
)

var worstFirst = []Status{None, Monitoring, Staged, Excluded, Unknown, Enforced}

func (s Status) compare(other Status) int {
	return slices.Index(worstFirst, s) - slices.Index(worstFirst, other)
}

// A Report is the answer for some sites.
type Report struct {
	Summary    string      `json:"summary"`
	Signatures []Signature `json:"signatures,omitempty"`
	// Unmatched are the texts that are in the name of no signature that was seen.
	Unmatched []string       `json:"unmatched,omitempty"`
	Window    logs.Window    `json:"window"`
	Counts    map[Status]int `json:"load_balancers,omitempty"`
	// Sites are worst first.
	Sites []Site `json:"-"`
}

// A Site is one load balancer's coverage. Its status is that of its worst part.
type Site struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"load_balancer"`
	Status    Status         `json:"status"`
	Parts     logs.Few[Part] `json:"parts"`
}

// A Part is what holds for some of a site's requests.
type Part struct {
	Status Status `json:"status"`
	Why    string `json:"why"`
	// Signatures is empty if it holds for them all.
	Signatures []string   `json:"signatures,omitempty"`
	Firewall   object.Ref `json:"-"`
}

// A survey is what the model says of one site, for each signature in turn.
type survey struct {
	lb     object.Ref
	own    object.Ref // its firewall, unless a route has another
	covers [][]waap.Cover
}

// Check reports on the sites of a fleet. Each item holds
// signature ids, or text to look for in the names of those that have fired.
func Check(ctx context.Context, view *tenant.View, fleet tenant.Fleet, items []string, window logs.Window) (Report, error) {
	report := Report{Window: window, Counts: map[Status]int{}}
	q, err := parse(items)
	if err == nil {
		err = view.XC.Permit(fleet.Namespaces[0])
	}
	if err != nil {
		return report, err
	}
	if report.Signatures, report.Unmatched, err = q.identify(ctx, view, window); err != nil {
		return report, err
	}
	err = report.judgeSites(ctx, view, fleet)
	report.Summary = report.summarize(len(q.texts) > len(report.Unmatched), len(view.Incomplete()) == 0)
	return report, err
}

func (r *Report) judgeSites(ctx context.Context, view *tenant.View, fleet tenant.Fleet) error {
	// A site without a blocking WAF stops no signature, whichever a text may stand for.
	asked := slices.Clone(r.Signatures)
	for _, text := range r.Unmatched {
		asked = append(asked, Signature{ID: text, unidentified: true})
	}
	surveys, err := tenant.MapFleet(ctx, view, fleet, func(site *waap.Site) (survey, bool) {
		s := survey{lb: site.Ref, own: site.OwnWAF().Firewall}
		for _, signature := range asked {
			s.covers = append(s.covers, site.Cover(signature.hit(), view.Now))
		}
		return s, true
	})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(surveys, func(s survey) bool { return s.own.Name != "" }); i >= 0 && len(r.Signatures) > 0 {
		date(ctx, view, surveys[i].lb, r.Signatures)
		copy(asked, r.Signatures)
	}
	staged := readStaging(ctx, view, surveys)
	for _, s := range surveys {
		site := s.judge(asked, staged)
		r.Sites = append(r.Sites, site)
		r.Counts[site.Status]++
	}
	slices.SortStableFunc(r.Sites, func(a, b Site) int { return a.Status.compare(b.Status) })
	return nil
}

func (s survey) judge(signatures []Signature, staged staging) Site {
	var parts []Part
	for i, signature := range signatures {
		for _, cover := range s.covers[i] {
			for _, p := range partsOf(cover, signature, staged) {
				j := slices.IndexFunc(parts, func(other Part) bool { return other.Status == p.Status && other.Why == p.Why })
				if j < 0 {
					j, parts = len(parts), append(parts, p)
				}
				parts[j].Signatures = slices.Compact(append(parts[j].Signatures, signature.ID))
			}
		}
	}
	for i, p := range parts {
		if len(p.Signatures) == len(signatures) {
			parts[i].Signatures = nil
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return a.Status.compare(b.Status) })
	return Site{s.lb.Namespace, s.lb.Name, parts[0].Status, parts}
}

// partsOf returns what holds in one lane, and the exceptions to that.
func partsOf(c waap.Cover, signature Signature, staged staging) []Part {
	part := func(status Status, why string) Part { return Part{Status: status, Why: why, Firewall: c.Firewall} }
	status, why := firewallStatus(c, signature, staged)
	if strings.HasPrefix(c.ChosenAt.Path, "routes") || c.ChosenAt.Kind == catalog.Route {
		why += " on the route for " + cmp.Or(c.Paths, "some requests")
	}
	var parts []Part
	if status == None || status == Monitoring {
		return []Part{part(status, why)}
	}
	if c.Everywhere {
		return []Part{part(Excluded, "turned off for every request by "+rules(c.ExcludedBy))}
	}
	if len(c.ExcludedBy) > 0 {
		parts = append(parts, part(Excluded, "turned off for some requests by "+rules(c.ExcludedBy)))
	}
	if len(c.MayBeExcludedBy) > 0 {
		parts = append(parts, part(Unknown, "may be turned off for some requests by "+rules(c.MayBeExcludedBy)))
	}
	return append(parts, part(status, why))
}

// firewallStatus leaves aside the rules that exclude a signature for some requests.
func firewallStatus(c waap.Cover, signature Signature, staged staging) (Status, string) {
	firewall := "firewall " + c.Firewall.ID()
	ids, asked := staged.ids[c.Firewall]
	looksFor := firewall + " blocks " + c.LooksFor
	switch mode := c.Outcome(); {
	case mode == waap.WAFNone:
		return None, "no WAF"
	case mode == waap.WAFSkipped:
		return None, "the WAF is skipped by " + rules(c.SkippedBy)
	case mode == waap.WAFUnknown:
		return Unknown, "its firewall could not be read"
	case c.Detects == waap.Passes:
		return None, firewall + " leaves out signatures of this accuracy or attack type"
	case mode == waap.WAFMonitoring:
		return Monitoring, firewall + " only monitors"
	case signature.unidentified:
		return Unknown, looksFor + ", and it is not known which signatures are meant"
	case c.Stages && slices.Contains(ids, signature.ID):
		return Staged, firewall + " only reports it while it is new"
	case c.Stages && !asked:
		return Unknown, "it is not known which signatures are staged by " + firewall
	case c.Stages && len(ids) == 0 && signature.added.AddDate(0, 0, c.StagingDays).After(staged.at):
		return Unknown, "it is new enough to be staged by " + firewall + ", though XC lists none as staged"
	case !signature.exists():
		return Unknown, looksFor + ", but no event or recent release shows that this one exists"
	case c.Detects == waap.Undecided && !signature.fired:
		return Unknown, looksFor + ", and no event says whether this is one: see F5's advisory"
	case c.Detects == waap.Undecided:
		return Unknown, "F5 does not say whether signatures of this accuracy are in the default of " + firewall
	}
	return Enforced, "blocked by " + firewall
}

func rules(places []waap.Place) string {
	return prose.List(slices.Compact(prose.Each(places, func(p waap.Place) string {
		if p.Rule == "" {
			return "an object that could not be read"
		}
		return fmt.Sprintf("rule %q of %s", p.Rule, p.Ref)
	})))
}

func (r *Report) summarize(matchedText, complete bool) string {
	var sentences []string
	if len(r.Unmatched) > 0 {
		sentences = append(sentences, fmt.Sprintf("Unknown for %s: XC has no CVE look-up, and no signature in its events has that in its name. "+
			"A blocking firewall may well stop it: take the ids from F5's advisory, and ask again.", prose.List(r.Unmatched)))
	}
	var others []string
	for _, status := range worstFirst {
		if r.Counts[status] > 0 && status != Enforced {
			others = append(others, fmt.Sprintf("%s on %d", status, r.Counts[status]))
		}
	}
	sites := prose.Count(len(r.Sites), "load balancer")
	if !complete {
		sites += " that could be read"
	}
	switch {
	case len(r.Sites) == 0:
		sentences = append(sentences, "There are "+sites+".")
	case len(r.Unmatched) > 0:
		sentences = append(sentences, fmt.Sprintf("Whichever signatures those are, coverage on %s is at worst %s.", sites, prose.List(others)))
	default:
		verdict := fmt.Sprintf("%s: enforced throughout on %d of %s", prose.Count(len(r.Signatures), "signature"), r.Counts[Enforced], sites)
		if len(others) > 0 {
			verdict += "; at worst " + prose.List(others)
		}
		sentences = append(sentences, verdict+".")
	}
	if matchedText {
		sentences = append(sentences, "Text finds only signatures that have fired, and F5 may have more.")
	}
	return strings.Join(sentences, " ")
}
