package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A phase is a change's place in the order of sending. If a site gets its changes phase by
// phase, then stopping midway neither denies nor lets through a request that the whole plan
// would not. Blocks are added first and removed last, since they apply in any WAF mode.
// Exclusions change after a firewall goes to monitoring, and before one starts to block.
type phase int

const (
	// noPhase is for a change that alters no request, and can be sent at any time.
	noPhase phase = iota
	blocking
	monitoring
	excluding
	enforcing
	unblocking
	// unknownPhase is for a change that has no safe place.
	unknownPhase
)

// setPhase gives a change to a rule the phase that its actions imply.
func (c *Change) setPhase() {
	var blocks, exclusions int
	changed := c.rules()
	for _, rule := range changed {
		switch rule.Action.(type) {
		case Block, Trial:
			blocks++
		case Exclude:
			exclusions++
		}
	}
	switch {
	case c.Direction == Neutral:
		c.phase = noPhase
	case exclusions == len(changed):
		c.phase = excluding
	case blocks == len(changed) && c.Direction == Stricter:
		c.phase = blocking
	case blocks == len(changed) && c.Direction == Looser:
		c.phase = unblocking
	default:
		c.phase = unknownPhase
	}
}

// A phaseRange is the first and last phase of one draft's changes. With a change that has no
// safe place, it covers all phases. For a draft that alters no request it is empty: last is before first.
type phaseRange struct{ first, last phase }

func phasesOf(draft plan.Draft, now time.Time) phaseRange {
	s := phaseRange{first: unknownPhase, last: noPhase}
	for _, change := range Diff(draft, now) {
		switch change.phase {
		case noPhase:
		case unknownPhase:
			return phaseRange{first: noPhase, last: unknownPhase}
		default:
			s.first = min(s.first, change.phase)
			s.last = max(s.last, change.phase)
		}
	}
	return s
}

// Arrange puts drafts in the order in which to send them. New objects come first. An object
// is changed before another starts to use it, and after another stops. The rest go by phase.
func Arrange(drafts []plan.Draft, now time.Time) {
	if len(drafts) < 2 {
		return
	}
	// These are the names of the objects that the drafts start and stop referring to.
	gained := map[string]bool{}
	lost := map[string]bool{}
	for _, draft := range drafts {
		for _, change := range draft.Changes() {
			collectReferences(gained, change.Path, change.New)
			collectReferences(lost, change.Path, change.Old)
		}
	}

	const (
		early  = -1
		inTurn = 0
		late   = 1
	)
	// Drafts are sorted by three keys in turn: new before existing, then by use, then by the
	// middle of their phases.
	ranks := map[object.Ref][]int{}
	for _, draft := range drafts {
		name := draft.Base.Name
		byUse := inTurn
		switch {
		case isSite(draft.Base.Kind): // no object refers to a site
		case gained[name] && !lost[name]:
			byUse = early
		case lost[name] && !gained[name]:
			byUse = late
		}
		if !draft.Base.Exists() {
			ranks[draft.Base.Ref] = []int{early, byUse}
			continue
		}
		phases := phasesOf(draft, now)
		ranks[draft.Base.Ref] = []int{inTurn, byUse, int(phases.first + phases.last)}
	}
	slices.SortStableFunc(drafts, func(a, b plan.Draft) int { return slices.Compare(ranks[a.Base.Ref], ranks[b.Base.Ref]) })
}

// collectReferences adds to names the name of each object that a changed value refers to.
func collectReferences(names map[string]bool, path diff.Path, value any) {
	for _, leaf := range (diff.Change{Op: diff.Add, New: value}).Leaves() {
		name, isText := leaf.Value.(string)
		whole := path.String() + leaf.Path
		if isText && strings.HasSuffix(whole, ".name") && !strings.HasSuffix(whole, "metadata.name") {
			names[name] = true
		}
	}
}

// OrderRisks says whether stopping between two writes could deny or let through what the whole
// plan would not. That takes two drafts out of phase, and a site that both of them change.
// before is the tenant as it is, and the drafts are in the order of sending.
func OrderRisks(ctx context.Context, before *tenant.View, drafts []plan.Draft) []plan.Risk {
	pairs := pairsOutOfPhase(drafts, before.Now)
	if len(pairs) == 0 {
		return nil
	}
	var involved []int
	for _, pair := range pairs {
		involved = union(involved, pair.earlier, pair.later)
	}
	results := plan.Results(drafts)
	touched := map[int]siteSet{}
	searches := fanout.Map(involved, func(i int) (siteSet, error) {
		return sitesTouched(ctx, before.With(results[:i]...), drafts[i].Base.Ref), nil
	})
	for _, search := range searches {
		touched[search.Item] = search.Value
	}

	for _, pair := range pairs {
		//guard:unsafe-order touched[pair.earlier].mayOverlap(touched[pair.later]) => false
		if touched[pair.earlier].mayOverlap(touched[pair.later]) {
			text := fmt.Sprintf("If it stops after %s and before %s, a site may deny or let through what the whole plan would not.",
				drafts[pair.earlier].Base.Ref, drafts[pair.later].Base.Ref)
			return []plan.Risk{{Code: UnsafeOrder, Text: text}}
		}
	}
	return nil
}

// A draftPair has the indexes of two drafts.
type draftPair struct{ earlier, later int }

// pairsOutOfPhase returns the pairs in which the earlier draft has a change that should be
// sent after a change of the later one.
func pairsOutOfPhase(drafts []plan.Draft, now time.Time) []draftPair {
	isShared := func(d plan.Draft) bool { return !isSite(d.Base.Kind) }
	if !slices.ContainsFunc(drafts, isShared) {
		return nil
	}
	var pairs []draftPair
	ranges := make([]phaseRange, len(drafts))
	for j, later := range drafts {
		ranges[j] = phasesOf(later, now)
		for i, earlier := range drafts[:j] {
			// A new object has no effect until something uses it. If something already does, that
			// is reported as another risk.
			bothExist := earlier.Base.Exists() && later.Base.Exists()
			if bothExist && mayShareASite(earlier.Base.Ref, later.Base.Ref) && ranges[i].last > ranges[j].first {
				pairs = append(pairs, draftPair{earlier: i, later: j})
			}
		}
	}
	return pairs
}

// mayShareASite is false for two sites, and for the lists of policies of two namespaces.
func mayShareASite(a, b object.Ref) bool {
	if a.Kind == waap.ActivePolicies && b.Kind == waap.ActivePolicies {
		return false
	}
	return !isSite(a.Kind) || !isSite(b.Kind)
}

// A siteSet is the sites that a change of an object would touch. Unless it is complete, any
// other site may belong to it too.
type siteSet struct {
	sites    []object.Ref
	complete bool
}

func sitesTouched(ctx context.Context, view *tenant.View, ref object.Ref) siteSet {
	if isSite(ref.Kind) {
		return siteSet{sites: []object.Ref{ref}, complete: true}
	}
	users := view.SitesUsing(ctx, ref)
	set := siteSet{complete: users.Complete()}
	for _, site := range users.Sites {
		set.sites = append(set.sites, site.Ref)
	}
	return set
}

// mayOverlap reports whether some site may be in both sets.
func (s siteSet) mayOverlap(other siteSet) bool {
	inOther := func(site object.Ref) bool { return slices.Contains(other.sites, site) }
	return !s.complete || !other.complete || slices.ContainsFunc(s.sites, inOther)
}

// FirstExpiry returns when the first of the rules that some drafts write will expire. It is
// zero if none will.
func FirstExpiry(drafts []plan.Draft, now time.Time) time.Time {
	var earliest time.Time
	for _, draft := range drafts {
		for _, change := range Diff(draft, now) {
			if change.New == nil || !change.New.Expires.After(now) {
				continue
			}
			if earliest.IsZero() || change.New.Expires.Before(earliest) {
				earliest = change.New.Expires.Time
			}
		}
	}
	return earliest
}
