package briefing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A gatherFunc is a method of [evidence.Gatherer].
type gatherFunc[R evidence.Record] func(context.Context, evidence.Traffic, ...logs.Filter) (evidence.Set[R], error)

// gatherDespiteFloods gathers the window's records that pass the filters, in some of the fleet's
// namespaces. Only the newest of a flood are read, so it asks again without the flooded sites: the
// same client may have been on others. It also returns the namespaces that were only sampled.
func gatherDespiteFloods[R evidence.Record](ctx context.Context, b *briefer, gather gatherFunc[R], namespaces []string, filters ...logs.Filter) ([]evidence.Sample[R], map[string]bool, error) {
	var all []evidence.Sample[R]
	var failure error
	sampled := map[string]bool{}
	results := fanout.Map(namespaces, func(namespace string) (evidence.Set[R], error) {
		return gatherDespiteFloodsIn(ctx, b, gather, namespace, filters)
	})
	for _, r := range results {
		all = append(all, r.Value.Samples...)
		maps.Copy(sampled, sampledNamespaces(r.Value))
		failure = cmp.Or(failure, r.Err)
	}
	return all, sampled, failure
}

// gatherDespiteFloodsIn is gatherDespiteFloods for one namespace. Its set has only samples and gaps.
func gatherDespiteFloodsIn[R evidence.Record](ctx context.Context, b *briefer, gather gatherFunc[R], namespace string, filters []logs.Filter) (evidence.Set[R], error) {
	const maxRounds = 3
	traffic := b.trafficIn(b.window, namespace)
	var all evidence.Set[R]
	for round := 1; ; round++ {
		set, err := gather(ctx, traffic, filters...)
		all.Gaps = append(all.Gaps, set.Gaps...)
		flooded := map[string]int{}
		for _, s := range set.Samples {
			if s.Flood != nil || isCutShort(set) {
				flooded[s.Record.Common().LoadBalancer]++
			}
		}
		elsewhere := logs.Filter{Field: "load_balancer", Op: logs.NotIn, Value: strings.Join(largestFirst(flooded), ",")}
		canAskAgain := len(flooded) > 0 && round < maxRounds && logs.AccessLogs.Takes(elsewhere)
		if !canAskAgain {
			if len(flooded) > 0 {
				tooWide := fault.New(fault.ResponseTooLarge, "floods cover too many load balancers").Then("ask about fewer of them, or a shorter window")
				b.view.Missed(namespace, "some attacks", tooWide)
			}
			all.Samples = append(all.Samples, set.Samples...)
			return all, err
		}
		for _, s := range set.Samples {
			if flooded[s.Record.Common().LoadBalancer] > 0 {
				all.Samples = append(all.Samples, s)
			}
		}
		filters = append(slices.Clip(filters), elsewhere)
	}
}

// isCutShort reports whether a set has only the newest of a crowd's records.
func isCutShort[R evidence.Record](set evidence.Set[R]) bool {
	return slices.ContainsFunc(set.Gaps, func(gap fault.Gap) bool { return fault.Is(gap.Err, fault.ResponseTooLarge) })
}
