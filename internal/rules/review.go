package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Review is what some drafts do to a tenant, as far as its configuration shows.
type Review struct {
	tenant Tenant
	drafts []plan.Draft
	// changes[i] has the changes of drafts[i], with all their risks.
	changes [][]Change
}

// NewReview reviews drafts, one for each object. It reads no log. What it cannot read is a
// risk, so it never fails.
func NewReview(ctx context.Context, t Tenant, drafts []plan.Draft) *Review {
	review := &Review{tenant: t, drafts: drafts}
	results := fanout.Map(drafts, func(draft plan.Draft) ([]Change, error) {
		changes := Diff(draft, t.Before.Now)
		for i := range changes {
			for _, check := range changes[i].checks {
				check(ctx, t, &changes[i])
			}
		}
		return changes, nil
	})
	for _, result := range results {
		if result.Err != nil {
			panic(result.Err) // only a panic gets here, and half a review must not pass for one
		}
		review.changes = append(review.changes, result.Value)
	}
	return review
}

// Risks returns every reason why the drafts are high risk.
func (r *Review) Risks() []plan.Risk {
	judged := make([]plan.Draft, len(r.drafts))
	for i, changes := range r.changes {
		judged[i].Base = r.drafts[i].Base
		for _, change := range changes {
			judged[i].Risks = append(judged[i].Risks, change.risks...)
		}
	}
	return plan.RisksOf(judged)
}

// An effect is one sentence of the review, with the objects that it is about.
type effect struct {
	clause
	objects []object.Ref
	// users are the sites that get the change through an object that is not a site.
	users     []object.Ref
	riskCodes []string
	direction Direction
	// minor and tunes are as in [Change].
	minor bool
	tunes bool
	// startsBlocking says that a firewall goes from monitoring to blocking.
	startsBlocking bool
}

// Effects says in sentences what the drafts do, the riskiest first. A change that is the
// same for several objects is said once. trafficRisks has the codes of the risks that logs have shown, each
// with the direction of the changes that can cause it.
func (r *Review) Effects(ctx context.Context, trafficRisks map[string]Direction) []plan.Effect {
	var effects []*effect
	byClause := map[clause]*effect{}
	for _, change := range slices.Concat(r.changes...) {
		users := r.usersOf(ctx, change)
		codes := change.riskCodes(trafficRisks)
		for _, sentence := range change.clauses {
			e := byClause[sentence]
			if e == nil {
				e = &effect{clause: sentence, minor: change.minor, tunes: change.tunes}
				e.startsBlocking = change.Kind == firewallMode && change.Direction == Stricter
				byClause[sentence] = e
				effects = append(effects, e)
			}
			e.objects = union(e.objects, change.Object)
			e.users = union(e.users, users...)
			e.riskCodes = union(e.riskCodes, codes...)
			e.direction |= change.Direction
		}
	}
	effects = joinAlike(effects)
	slices.SortStableFunc(effects, func(a, b *effect) int { return cmp.Compare(b.severityRank(), a.severityRank()) })
	putBlockingBeforeTuning(effects)

	var all []plan.Effect
	for _, e := range effects {
		reached := slices.DeleteFunc(slices.Concat(e.objects, e.users), func(ref object.Ref) bool { return !isSite(ref.Kind) })
		all = append(all, plan.Effect{Text: e.text(e.objects, e.users), RiskCodes: e.riskCodes, LoadBalancers: prose.Each(reached, object.Ref.ID)})
	}
	return append(all, r.unusedCreations(ctx)...)
}

func (c Change) riskCodes(trafficRisks map[string]Direction) []string {
	var fromTraffic []string
	for code, direction := range trafficRisks {
		if c.Direction.Has(direction) && !c.isCreation() {
			fromTraffic = append(fromTraffic, code)
		}
	}
	slices.Sort(fromTraffic)
	return append(prose.Each(c.risks, func(risk plan.Risk) string { return risk.Code }), fromTraffic...)
}

// isCreation reports whether the change is the making of its object, and not a rule in it.
func (c Change) isCreation() bool { return c.creates && c.Kind == nil }

// severityRank ranks an effect. Losing the WAF comes before any other loss of protection, and
// that before stopping the wrong clients.
func (e *effect) severityRank() int {
	switch {
	case e.minor:
		return -1
	case slices.Contains(e.riskCodes, WAFOff), slices.Contains(e.riskCodes, OnlyMonitors):
		return 3
	case len(e.riskCodes) > 0 && e.direction.Has(Looser):
		return 2
	case len(e.riskCodes) > 0:
		return 1
	}
	return 0
}

// putBlockingBeforeTuning moves a firewall's switch to blocking ahead of the exclusions that
// prepare it, since it is what such a plan is for. It moves ahead of no other effect.
func putBlockingBeforeTuning(effects []*effect) {
	position := slices.IndexFunc(effects, func(e *effect) bool { return e.startsBlocking })
	for i := position; i > 0 && effects[i-1].tunes; i-- {
		effects[i-1], effects[i] = effects[i], effects[i-1]
	}
}

// joinAlike merges sentences that differ only in their "what", such as the blocks of three
// addresses on one site. The merged sentence names only a few, so the riskiest come first.
func joinAlike(effects []*effect) []*effect {
	var groups [][]*effect
	for _, e := range effects {
		i := slices.IndexFunc(groups, func(group []*effect) bool { return group[0].alike(e) })
		if i < 0 {
			groups = append(groups, []*effect{e})
		} else {
			groups[i] = append(groups[i], e)
		}
	}

	var joined []*effect
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *effect) int { return cmp.Compare(len(b.riskCodes), len(a.riskCodes)) })
		sentence := *group[0]
		sentence.what = prose.Few(prose.Each(group, func(e *effect) string { return e.what }))
		for _, e := range group[1:] {
			sentence.riskCodes = union(sentence.riskCodes, e.riskCodes...)
			sentence.direction |= e.direction
			sentence.tunes = sentence.tunes && e.tunes
		}
		joined = append(joined, &sentence)
	}
	return joined
}

func (e *effect) alike(other *effect) bool {
	sameWords := e.verb == other.verb && e.link == other.link && e.rest == other.rest && e.term == other.term
	return sameWords && slices.Equal(e.objects, other.objects) && slices.Equal(e.users, other.users)
}

// usersView is the tenant in which to look for the sites that use an object. Only a draft of
// another object can change those, so with one draft the tenant as it is will do.
func (r *Review) usersView() *tenant.View {
	if len(r.drafts) > 1 {
		return r.tenant.After
	}
	return r.tenant.Before
}

// usersOf returns the sites that get a change through an object that is not itself a site.
func (r *Review) usersOf(ctx context.Context, change Change) []object.Ref {
	if isSite(change.Object.Kind) || !waap.AffectsDecisions(change.Object.Kind) || change.isCreation() {
		return nil
	}
	var users []object.Ref
	changed := change.rules()
	for _, site := range r.usersView().SitesUsing(ctx, change.Object).Sites {
		serves := func(rule Rule) bool { return rule.Match.MayServe(site.Spec.Domains) }
		if len(changed) == 0 || slices.ContainsFunc(changed, serves) {
			users = append(users, site.Ref)
		}
	}
	return users
}

// unusedCreations has a sentence for each new object that no site will use, so that nobody
// takes its creation for protection.
func (r *Review) unusedCreations(ctx context.Context) []plan.Effect {
	mayBeUsed := func(risk plan.Risk) bool { return risk.Code == TakesEffectAtOnce || risk.Code == Unreadable }
	var effects []plan.Effect
	for _, change := range slices.Concat(r.changes...) {
		if !change.isCreation() || isSite(change.Object.Kind) || slices.ContainsFunc(change.risks, mayBeUsed) {
			continue
		}
		users := r.usersView().SitesUsing(ctx, change.Object)
		if len(users.Sites) > 0 {
			continue
		}
		none := "No load balancer"
		if !users.Complete() {
			none = "No load balancer that could be read"
		}
		effects = append(effects, plan.Effect{Text: fmt.Sprintf("%s uses %s yet, so it has no effect until it is attached.", none, change.Object.ID())})
	}
	return effects
}

// union appends the items that a list lacks.
func union[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// without returns the items of a list that others lacks.
func without[T comparable](list, others []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(others, item) })
}
