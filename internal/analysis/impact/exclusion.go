package impact

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Exclusion is a new rule in the list of a load balancer or of a policy.
type Exclusion struct {
	In            object.Ref
	Rule          waap.Exclusion
	Before, After []waap.Exclusion
	// Only, if set, is the one path that the rule was made for.
	Only string
}

// Exclusion is the impact of a new rule. XC has no exact path, so for a rule made
// for one it also returns the risk, if any, that requests on others now pass.
func (r Replay) Exclusion(ctx context.Context, x Exclusion) (impact *plan.Impact, risk string) {
	scope, _ := r.through(ctx, x.In)
	scope = scope.Where(signatureFilter(x.Rule.Effect)...)
	freed := func(ctx context.Context, e logs.Event) bool {
		was, certainly := waap.FirstMatch(x.Before, e.Asked(), r.Window.End)
		if will, _ := waap.FirstMatch(x.After, e.Asked(), r.Window.End); !e.MayStop() || !e.ExcusedBy(will) || certainly && e.ExcusedBy(was) {
			return false
		}
		home, _, certain := r.home(ctx, e)
		return !certain || home.Ref == x.In // a route may send it to another list
	}
	t, err := r.wafEvents(ctx, scope, freed)
	impact = r.report(t, err, "Of what the WAF stopped, or would have, this lets through %s.")
	if x.Only == "" {
		return impact, ""
	}
	delete(t.paths, logs.Text(x.Only))
	if err == nil && len(t.paths) == 0 && !t.complete() {
		t, err = r.wafEvents(ctx, scope.Where(logs.Filter{Field: "path", Op: logs.Ne, Value: x.Only}), freed)
		delete(t.paths, logs.Text(x.Only))
	}
	const maxPaths = 3
	paths := slices.Sorted(maps.Keys(t.paths))
	switch {
	case len(paths) > 0:
		examples := prose.Each(paths[:min(len(paths), maxPaths)], func(path logs.Text) string { return fmt.Sprintf("%.80q", path.String()) })
		risk = fmt.Sprintf("Requests that were stopped on %s would now pass too, such as %s.", prose.Count(len(paths), "longer path"), prose.List(examples))
	case err != nil || !t.complete():
		risk = "The logs could not be read whole, so requests that were stopped on longer paths may now pass too."
	}
	return impact, risk
}

// signatureFilter keeps the sample to the events that effect could change, if it
// names nothing but a few signatures.
func signatureFilter(effect waap.Effect) []logs.Filter {
	const maxIDs = 20
	signatures := effect.Control.Signatures
	if effect.Skip != nil || len(signatures) < len(effect.Control.All()) || len(signatures) > maxIDs ||
		slices.ContainsFunc(signatures, func(d waap.Detection) bool { return d.SignatureID == 0 }) {
		return nil
	}
	return []logs.Filter{logs.AnyOf("signature_id", prose.Each(signatures, func(d waap.Detection) string { return fmt.Sprint(d.SignatureID) })...)}
}
