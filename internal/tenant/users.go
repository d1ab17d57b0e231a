package tenant

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// maxUsers is how many Sites one search may hold.
	maxUsers = 2000
	// fewUsers is how many Sites a call may hold without keeping its slot for namespace scans.
	fewUsers = 100
)

// Users are the load balancers that use an object, directly or through other objects.
type Users struct {
	// Sites are in the order of their namespaces and names.
	Sites []*waap.Site
	// Gaps say why there may be more.
	Gaps []fault.Gap
}

// Complete reports whether u.Sites is known to be everything that uses the object.
func (u Users) Complete() bool { return len(u.Gaps) == 0 }

// AllLogged reports whether the users are complete, and the logs show the traffic of each.
func (u Users) AllLogged() bool {
	return u.Complete() && !slices.ContainsFunc(u.Sites, func(site *waap.Site) bool {
		_, unread := unreadLogsOf(site.Ref)
		return unread
	})
}

// SitesUsing returns the Sites that a change of an object would touch: through their own
// members, custom routes, policies or their namespace's active policies. The object may
// be a load balancer, or not exist yet. Its gaps are also the View's. A View searches
// once for each object, so do not change the lists.
func (v *View) SitesUsing(ctx context.Context, ref object.Ref) Users {
	return v.SitesUsingEach(ctx, []object.Ref{ref})[0]
}

// SitesUsingEach is [View.SitesUsing] for many objects, with the results in their order.
// It lists each namespace's load balancers once for all of them.
func (v *View) SitesUsingEach(ctx context.Context, refs []object.Ref) []Users {
	users := make([]Users, len(refs))
	for i, search := range v.searchUsers(ctx, refs) {
		users[i] = Users{Sites: search.sites, Gaps: search.gaps.all()}
		for _, site := range search.sites {
			gap, unread := unreadLogsOf(site.Ref)
			if unread {
				v.addGaps(gap)
			}
		}
		v.addGaps(users[i].Gaps...)
	}
	return users
}

// A userSearch is the search for the users of one object.
type userSearch struct {
	view   *View
	target object.Ref
	// waysToTarget holds the target, and every object through which it can be reached.
	waysToTarget map[object.Ref]bool
	// lists are the collections of load balancers that may hold users.
	lists map[collection]bool

	sites []*waap.Site
	// omitted counts the users that there was no room for.
	omitted atomic.Int64
	gaps    gapList
}

func (v *View) newUserSearch(target object.Ref) *userSearch {
	return &userSearch{
		view:         v,
		target:       target,
		waysToTarget: map[object.Ref]bool{target: true},
		lists:        map[collection]bool{{catalog.HTTPLoadBalancer, target.Namespace}: true},
	}
}

// searchUsers returns a finished search for each object. It runs only those that the View has
// not run before.
func (v *View) searchUsers(ctx context.Context, refs []object.Ref) []*userSearch {
	promises := v.users.promise(refs, func(fresh []object.Ref) ([]*userSearch, error) {
		var all, ofLoadBalancers, ofParts []*userSearch
		for _, ref := range fresh {
			search := v.newUserSearch(ref)
			all = append(all, search)
			if waap.IsLoadBalancer(ref.Kind) {
				ofLoadBalancers = append(ofLoadBalancers, search)
			} else {
				ofParts = append(ofParts, search)
			}
		}
		v.searchLoadBalancers(ctx, ofLoadBalancers)
		switch {
		case len(ofParts) == 0:
		case v.base == nil:
			v.searchTenant(ctx, ofParts)
		default:
			v.searchAfterDrafts(ctx, ofParts)
		}
		return all, nil
	})

	searches := make([]*userSearch, len(refs))
	for i, promise := range promises {
		search, err := promise()
		if err != nil { // the search panicked
			search = v.newUserSearch(refs[i])
			search.markUsersUnknown(err)
		}
		searches[i] = search
	}
	return searches
}

func targetsOf(searches []*userSearch) []object.Ref {
	refs := make([]object.Ref, len(searches))
	for i, search := range searches {
		refs[i] = search.target
	}
	return refs
}

// searchLoadBalancers finishes searches for load balancers, each of which is used only by itself.
func (v *View) searchLoadBalancers(ctx context.Context, searches []*userSearch) {
	for i, r := range v.Sites(ctx, targetsOf(searches)) {
		switch {
		case r.Err == nil:
			searches[i].sites = []*waap.Site{r.Value}
		case !v.drafts[r.Item].destroyed:
			searches[i].gaps.addIfFailed(r.Item.Namespace, r.Item.String(), r.Err)
		}
	}
}

// searchTenant finishes searches for parts in the tenant as it is.
func (v *View) searchTenant(ctx context.Context, searches []*userSearch) {
	followed := fanout.Map(searches, func(s *userSearch) (struct{}, error) {
		s.followReferrers(ctx)
		s.followActivePolicies(ctx)
		return struct{}{}, nil
	})
	for _, r := range followed {
		r.Item.markUsersUnknown(r.Err)
	}

	err := v.XC.Scan(ctx, func() error {
		held := v.scanForUsers(ctx, searches)
		if held > fewUsers {
			v.XC.HoldScanSlot(ctx)
		}
		return nil
	})
	for _, s := range searches {
		s.markUsersUnknown(err)
		if omitted := s.omitted.Load(); omitted > 0 {
			tooMany := fault.New(fault.ResponseTooLarge, "only %d are examined", maxUsers).Then("judge the change on one load balancer first")
			s.gaps.addIfFailed("", prose.Count(omitted, "more load balancer")+" that use "+s.target.String(), tooMany)
		}
	}
}

// markUsersUnknown records an error that leaves the users unknown.
func (s *userSearch) markUsersUnknown(err error) {
	s.gaps.addIfFailed("", "what uses "+s.target.String(), err)
}

// A resolvedSite is a Site, with those of its parts that could not be read.
type resolvedSite struct {
	site   *waap.Site
	unread []partRead
}

// resolverFor returns a resolver that reads what decides requests, and the targets' kinds.
func (v *View) resolverFor(searches []*userSearch) resolver {
	targetKinds := map[catalog.Kind]bool{}
	for _, s := range searches {
		targetKinds[s.target.Kind] = true
	}
	wanted := func(kind catalog.Kind) bool { return waap.AffectsDecisions(kind) || targetKinds[kind] }
	return resolver{view: v, wanted: wanted, byList: true}
}

// scanForUsers goes through the load balancers of every namespace that a search points
// to, and gives each search its users. It returns how many Sites they hold together.
func (v *View) scanForUsers(ctx context.Context, searches []*userSearch) int {
	r := v.resolverFor(searches)
	lists := map[collection]bool{}
	for _, s := range searches {
		maps.Copy(lists, s.lists)
	}
	var found atomic.Int64
	scan := listScan[resolvedSite, *waap.Site]{
		what:     "load balancers",
		lists:    loadBalancerLists(func(list collection) bool { return lists[list] }),
		includes: everyObject,
		atOnce:   sitesAtOnce,
		complete: func(ctx context.Context, lb xc.Object) resolvedSite {
			site, unread := r.resolve(ctx, compile(lb))
			return resolvedSite{site, unread}
		},
		keep: func(resolved resolvedSite) (*waap.Site, bool) {
			var matching []*userSearch
			for _, s := range searches {
				if s.lists[collectionOf(resolved.site.Ref)] && s.isUser(resolved) {
					matching = append(matching, s)
				}
			}
			if len(matching) == 0 {
				return nil, false
			}
			if found.Add(1) > maxUsers {
				for _, s := range matching {
					s.omitted.Add(1)
				}
				return nil, false
			}
			v.parts.add(partRead{part: resolved.site.Part})
			return resolved.site, true
		},
	}

	step := scan.startProgress(ctx)
	results := fanout.Map(v.namespacesOf(lists), func(namespace string) ([]*waap.Site, error) {
		sites, _, err := scan.read(ctx, v, namespace, step)
		return sites, err
	})
	for _, result := range results {
		for _, s := range searches {
			if !s.looksIn(result.Item) {
				continue
			}
			s.gaps.addIfFailed(result.Item, "load balancers", result.Err)
			for _, site := range result.Value {
				if site.Uses(s.target) {
					s.sites = append(s.sites, site)
				}
			}
		}
	}
	return int(min(found.Load(), maxUsers))
}

// namespacesOf returns the allowed namespaces of some lists, sorted. A shared object's own
// namespace need not be allowed, and holds no load balancer.
func (v *View) namespacesOf(lists map[collection]bool) []string {
	var namespaces []string
	for list := range lists {
		if v.XC.Allows(list.namespace) {
			namespaces = append(namespaces, list.namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// isUser reports whether a Site is known to use the target. Where that cannot be told, it
// records a gap.
func (s *userSearch) isUser(resolved resolvedSite) bool {
	site := resolved.site
	s.gaps.addIfFailed(site.Namespace, "whether "+site.Name+" uses "+s.target.String(), site.Err)
	uses := site.Uses(s.target)
	for _, read := range resolved.unread {
		switch {
		case uses:
			// The users are still known, so this is the call's gap and not the search's.
			s.view.addGaps(*read.gap)
		case s.waysToTarget[read.part.Ref]:
			s.gaps.add(*read.gap)
		}
	}
	return uses
}

// searchAfterDrafts finishes searches for parts in a View that has drafts, and lists nothing
// again. A Site can use a part after the drafts only if it did before, or is drafted itself,
// or already used a drafted object that can refer to others.
func (v *View) searchAfterDrafts(ctx context.Context, searches []*userSearch) {
	var draftedSites, draftedReferrers []object.Ref
	for _, ref := range slices.SortedFunc(maps.Keys(v.drafts), compareRefs) {
		switch {
		case waap.IsLoadBalancer(ref.Kind):
			draftedSites = append(draftedSites, ref)
		case ref.Kind == waap.ActivePolicies, slices.Contains(partsThatRefer, ref.Kind):
			draftedReferrers = append(draftedReferrers, ref)
		}
	}
	before := v.base.searchUsers(ctx, slices.Concat(targetsOf(searches), draftedReferrers))
	ofReferrers := before[len(searches):]

	r := v.resolverFor(searches)
	for i, s := range searches {
		candidates := slices.Clone(draftedSites)
		for _, earlier := range slices.Concat(before[i:i+1], ofReferrers) {
			maps.Copy(s.waysToTarget, earlier.waysToTarget)
			s.gaps.add(earlier.gaps.all()...)
			for _, site := range earlier.sites {
				candidates = append(candidates, site.Ref)
			}
		}
		slices.SortFunc(candidates, compareRefs)
		for _, ref := range slices.Compact(candidates) {
			if v.drafts[ref].destroyed {
				continue
			}
			lb, _ := v.knownPart(ref) // each is a draft, or a search has read it
			site, unread := r.resolve(ctx, lb.part)
			if s.isUser(resolvedSite{site, unread}) {
				s.sites = append(s.sites, site)
			}
		}
	}
}

// compareRefs orders objects by namespace, then by name, then by kind.
func compareRefs(a, b object.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
