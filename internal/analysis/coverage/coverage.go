// Package coverage says whether each site blocks some WAF signatures. "Enforced" needs
// a signature that is known to exist, and a blocking firewall that is known to look for it
// on every route.
//
// XC has no list of signatures, so what is known of one comes from the events in which it
// fired and from F5's recent releases. A firewall may stage a new signature: for some days
// it then reports matches and does not block.
//
// A cover ([waap.Cover]) says how one domain and route of a site treats one signature. Covers
// with the same status and reason are reported as one [Part].
package coverage

import (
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
	Namespace string `json:"namespace"`
	Name      string `json:"load_balancer"`
	// Kind is empty for an HTTP load balancer.
	Kind   catalog.Kind   `json:"kind,omitempty"`
	Status Status         `json:"status"`
	Parts  logs.Few[Part] `json:"parts"`
}

// ID tells the load balancer from all others, and is how the tools take it.
func (s Site) ID() string { return object.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.ID() }

// RowKey is the same for the load balancers whose coverage is the same, for the same reasons.
func (s Site) RowKey() string {
	return fmt.Sprint(prose.Each(s.Parts, func(p Part) string { return fmt.Sprintf("%q", []any{p.Status, p.Why, p.Signatures}) }))
}

// A Part is what holds for some of a site's requests.
type Part struct {
	Status Status `json:"status"`
	Why    string `json:"why"`
	// Signatures is empty if it holds for them all.
	Signatures []string   `json:"signatures,omitempty"`
	Firewall   object.Ref `json:"-"`
}

// A siteCovers is what the model says of one site.
type siteCovers struct {
	lb object.Ref
	// firewall is the load balancer's own, which its routes may replace.
	firewall object.Ref
	// bySignature has, for each signature in turn, a cover for each domain and route.
	bySignature [][]waap.Cover
}

// hasSignatureData reports whether XC lists released and staged signatures for the site. It does so only for an
// HTTP load balancer with a firewall.
func (s siteCovers) hasSignatureData() bool {
	return s.lb.Kind == catalog.HTTPLoadBalancer && s.firewall.Name != ""
}

// Check reports on the sites of a fleet. Each item holds signature ids, or text to look
// for in the names of those that have fired.
func Check(ctx context.Context, view *tenant.View, fleet tenant.Fleet, items []string, window logs.Window) (Report, error) {
	report := Report{Window: window, Counts: map[Status]int{}}
	q, err := parse(items)
	if err != nil {
		return report, err
	}
	if err := view.XC.Permit(fleet.Namespaces[0]); err != nil {
		return report, err
	}
	report.Signatures, report.Unmatched, err = q.identify(ctx, view, window)
	if err != nil {
		return report, err
	}
	err = report.judgeSites(ctx, view, fleet)
	matchedText := len(q.texts) > len(report.Unmatched)
	report.Summary = report.summarize(matchedText, len(view.Incomplete()) == 0)
	return report, err
}

// asked returns the signatures, and one that stands for each unmatched text: a site without
// a blocking WAF stops no signature, whichever the text may mean.
func (r *Report) asked() []Signature {
	asked := slices.Clone(r.Signatures)
	for _, text := range r.Unmatched {
		asked = append(asked, Signature{ID: text, unidentified: true})
	}
	return asked
}

func (r *Report) judgeSites(ctx context.Context, view *tenant.View, fleet tenant.Fleet) error {
	asked := r.asked()
	sites, err := tenant.MapFleet(ctx, view, fleet, func(site *waap.Site) (siteCovers, bool) {
		s := siteCovers{lb: site.Ref, firewall: site.OwnWAF().Firewall}
		for _, signature := range asked {
			s.bySignature = append(s.bySignature, site.Cover(signature.hit(), view.Now))
		}
		return s, true
	})
	if err != nil {
		return err
	}
	// XC lists its releases only for a named load balancer. Any that has a firewall will do.
	through := slices.IndexFunc(sites, siteCovers.hasSignatureData)
	if through >= 0 && len(r.Signatures) > 0 {
		addReleaseDates(ctx, view, sites[through].lb, r.Signatures)
		asked = r.asked()
	}
	staged := readStaging(ctx, view, sites)
	for _, s := range sites {
		site := s.judge(asked, staged)
		r.Sites = append(r.Sites, site)
		r.Counts[site.Status]++
	}
	slices.SortStableFunc(r.Sites, func(a, b Site) int { return a.Status.compare(b.Status) })
	return nil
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
