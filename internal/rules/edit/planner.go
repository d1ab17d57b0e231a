package edit

import (
	"context"
	"slices"
	"sort"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Planner is a [Tenant] that drafts many objects for one plan.
type Planner interface {
	Tenant
	// EditEach starts a draft of each object.
	EditEach(context.Context, []object.Ref) ([]Started, error)
	// FitsOnePlan reports whether a person can confirm some drafts at once.
	FitsOnePlan([]*Draft) bool
	// SetTarget names the one object that the call is about, for the audit trail.
	SetTarget(object.Ref)
}

// Started is the draft of an object, or why it could not be started.
type Started = fanout.Result[object.Ref, *Draft]

// StartEach tries to start a draft of each object.
func StartEach(ctx context.Context, p Planner, refs []object.Ref) ([]Started, error) {
	if len(refs) == 1 {
		p.SetTarget(refs[0])
	}
	return p.EditEach(ctx, refs)
}

// StartAll starts a draft of each object, and fails if any of them cannot be started.
func StartAll(ctx context.Context, p Planner, refs []object.Ref) ([]*Draft, error) {
	started, err := StartEach(ctx, p, refs)
	failures := []error{err}
	var drafts []*Draft
	for _, s := range started {
		drafts = append(drafts, s.Value)
		failures = append(failures, s.Err)
	}
	return drafts, fault.Join(failures...)
}

// planned returns the tenant as some drafts would leave it.
func planned(t Tenant, drafts []*Draft) *tenant.View {
	var results []object.Form
	for _, d := range drafts {
		results = append(results, d.Result())
	}
	return t.With(results...)
}

// VisitPlannedSites calls visit with each draft of a load balancer, and the site as the draft would leave it.
func VisitPlannedSites(ctx context.Context, t Tenant, drafts []*Draft, visit func(*Draft, *waap.Site)) error {
	var refs []object.Ref
	for _, d := range drafts {
		refs = append(refs, d.Base.Ref)
	}
	for i, site := range planned(t, drafts).Sites(ctx, refs) {
		if site.Err != nil {
			return site.Err
		}
		visit(drafts[i], site.Value)
	}
	return nil
}

// MostThatFit returns how many items fit in one plan, of a total. fits is asked about the first n.
// If not even one fits it returns 1, so that the plan is refused for its size.
func MostThatFit(total int, fits func(n int) bool) int {
	if total <= 1 || fits(total) {
		return total
	}
	firstTooMany := sort.Search(total, func(n int) bool { return !fits(n) })
	return max(1, firstTooMany-1)
}

// WarnOfRemainder warns that a plan does only a part of its job. In "It removes 20 of 50 expired
// rules", verb is "removes" and nouns is "expired rules".
func WarnOfRemainder(drafts []*Draft, verb string, done, total int, nouns string) {
	if done < total {
		WarnAll(drafts, "It %s %d of %d %s, which is all that one confirmation can show. Make the same call again for the rest.", verb, done, total, nouns)
	}
}

// HasPattern reports whether a selector has "*" or a test of a label, and so selects sites that nobody named.
func HasPattern(selector []string) bool {
	return slices.ContainsFunc(selector, func(item string) bool { return tenant.IsSelector([]string{item}) })
}
