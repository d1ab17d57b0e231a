package exceptions

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A subject is a rule under review. It holds no [waap.Site], since a fleet of those would fill the memory.
type subject struct {
	*rules.Exception
	// sites have the rule. Those that were asked about come first.
	sites []object.Ref
	// allSites says that sites is complete: no other load balancer can have the rule.
	allSites bool
	use      Use
}

func (s *subject) applies(now time.Time) bool { return s.Live(now) && s.ShadowedBy == "" }

// Review returns the exceptions of some sites, the most urgent first. A rule that other
// sites share is judged on those too.
func Review(ctx context.Context, view *tenant.View, fleet tenant.Fleet, window logs.Window) ([]Exception, error) {
	subjects, err := find(ctx, view, fleet)
	if err != nil {
		return nil, err
	}
	isShared := func(s *subject) bool { return !s.allSites }
	if fleet.Selected != nil && slices.ContainsFunc(subjects, isShared) {
		addOtherSites(ctx, view, fleet, subjects)
	}
	findUse(ctx, view, window, slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !s.applies(view.Now) }))

	all := make([]Exception, len(subjects))
	for i, s := range subjects {
		all[i] = s.judge(view.Now)
	}
	slices.SortStableFunc(all, func(a, b Exception) int { return cmp.Compare(a.urgency(), b.urgency()) })
	return all, nil
}

// find returns each rule of a fleet's sites once.
func find(ctx context.Context, view *tenant.View, fleet tenant.Fleet) ([]*subject, error) {
	known := subjectIndex{byPlace: map[waap.Place]*subject{}}
	sites, err := tenant.MapFleet(ctx, view, fleet, func(site *waap.Site) (siteRules, bool) {
		if site.Err != nil {
			view.Missed(site.Namespace, site.String(), site.Err)
		}
		if ctx.Err() != nil {
			return siteRules{}, false
		}
		return known.add(site, view.Now), true
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}

	wholeNamespaces := fleet.Selected == nil && len(view.Gaps()) == 0
	var subjects []*subject
	for _, site := range sites {
		for _, s := range site.subjects {
			s.sites = append(s.sites, site.ref)
			if len(s.sites) > 1 {
				continue
			}
			// Only sites of its own namespace can use an object, unless that is the shared one.
			local := s.In.Namespace == site.ref.Namespace && site.ref.Namespace != "shared"
			s.allSites = s.In == site.ref || (wholeNamespaces && local)
			subjects = append(subjects, s)
		}
	}
	return subjects, nil
}

// addOtherSites gives each subject the sites outside the fleet that have it too.
func addOtherSites(ctx context.Context, view *tenant.View, fleet tenant.Fleet, subjects []*subject) {
	neighbours, err := find(ctx, view, tenant.Fleet{Namespaces: fleet.Namespaces})
	view.Tolerate(fleet.Namespaces[0], "the load balancers that share its rules", err)
	byPlace := map[waap.Place]*subject{}
	for _, neighbour := range neighbours {
		byPlace[neighbour.Place()] = neighbour
	}
	for _, s := range subjects {
		shared := byPlace[s.Place()]
		if shared != nil {
			s.Exception = shared.Exception
			s.allSites = shared.allSites
			s.sites = append(s.sites, slices.DeleteFunc(shared.sites, fleet.Has)...)
		}
	}
}

// A subjectIndex makes one subject of each rule, however many sites have it.
type subjectIndex struct {
	mu      sync.Mutex
	byPlace map[waap.Place]*subject
}

// siteRules are the rules of one load balancer.
type siteRules struct {
	ref      object.Ref
	subjects []*subject
}

// add records the rules of a site, and returns them. It may be called for several sites concurrently.
func (r *subjectIndex) add(site *waap.Site, now time.Time) siteRules {
	exceptions := rules.Exceptions(site, now, func(rules.Rule) bool { return true })
	added := siteRules{ref: site.Ref}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rule := range exceptions {
		s := r.byPlace[rule.Place()]
		if s == nil {
			s = &subject{Exception: rule}
			r.byPlace[rule.Place()] = s
		} else if rule.ShadowedBy == "" {
			s.Exception = rule // a policy's rule may be shadowed on one site and not on another
		}
		added.subjects = append(added.subjects, s)
	}
	return added
}

func (s *subject) judge(now time.Time) Exception {
	e := describe(s.Exception, s.sites...)
	e.Use = s.use
	found := map[Finding]bool{
		Broad:     s.Breadth != "",
		Expired:   s.Expired(now),
		Shadowed:  s.ShadowedBy != "",
		Unused:    s.use.State == NotUsed,
		Disabled:  s.Metadata.Disable,
		Permanent: s.Live(now) && s.Expires.IsZero(),
	}
	e.Findings = slices.DeleteFunc(slices.Clone(byUrgency), func(f Finding) bool { return !found[f] })
	return e
}
