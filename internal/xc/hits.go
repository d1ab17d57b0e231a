package xc

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// RuleHits is XC's counter for one rule of a service policy.
type RuleHits struct {
	// Rule is XC's name for it, which may have more before the rule's own.
	Policy, Rule string
	Hits         int
}

// PolicyHits returns the counters of the rules that a namespace's requests matched.
// They may take in up to an hour before start.
func (r *Reader) PolicyHits(ctx context.Context, namespace string, start, end time.Time) ([]RuleHits, error) {
	// A point covers the step before it, so the last must not fall short of the end.
	hours := math.Ceil(end.Sub(start).Hours())
	body := object.Doc{
		"namespace": namespace, "start_time": stamp(end.Add(-time.Duration(max(hours-1, 1)) * time.Hour)), "end_time": stamp(end),
		"step": "1h", "group_by": []string{"POLICY", "POLICY_RULE"},
	}
	var reply struct {
		Series []struct {
			ID struct {
				Policy string `json:"policy"`
				Rule   string `json:"policy_rule"`
			} `json:"id"`
			Points []struct {
				Value string `json:"value"`
			} `json:"metric"`
		} `json:"data"`
	}
	if err := r.Query(ctx, Query{Op: catalog.PolicyHits, Namespace: namespace, Body: body, About: "the policy hits of " + namespace}, &reply); err != nil {
		return nil, err
	}
	counters := make([]RuleHits, len(reply.Series))
	for i, series := range reply.Series {
		var sum float64
		for _, p := range series.Points {
			if n, _ := strconv.ParseFloat(p.Value, 64); n > 0 { // and not NaN
				sum += n
			}
		}
		counters[i] = RuleHits{series.ID.Policy, series.ID.Rule, int(math.Ceil(sum))}
	}
	return counters, nil
}
