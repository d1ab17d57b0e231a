package xc

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// RuleHits is XC's counter for one rule of a service policy.
type RuleHits struct {
	Policy string
	// Rule is the name as XC reports it, which may be the rule's own name with a prefix.
	Rule string
	Hits int
}

// PolicyHits returns the counters of the rules that a namespace's requests matched.
// XC counts in steps of an hour or more, so they cover a little more than from start to end.
func (r *Reader) PolicyHits(ctx context.Context, namespace string, start, end time.Time) ([]RuleHits, error) {
	counters, step, err := r.policyHits(ctx, namespace, start, end, time.Hour)
	if step > time.Hour { // XC chose a longer step, so its last point fell short of the end
		counters, _, err = r.policyHits(ctx, namespace, start, end, step)
	}
	return counters, err
}

// policyHits returns the counters, and the step that XC used. It asks for one step beyond the
// end, since each point of a series covers the step before it.
func (r *Reader) policyHits(ctx context.Context, namespace string, start, end time.Time, step time.Duration) ([]RuleHits, time.Duration, error) {
	body := object.Doc{
		"namespace": namespace, "start_time": rfc3339(start), "end_time": rfc3339(end.Add(step)),
		"step": fmt.Sprintf("%.0fm", step.Minutes()), "group_by": []string{"POLICY", "POLICY_RULE"},
	}
	var reply struct {
		Step   string `json:"step"`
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
	query := Query{Op: catalog.PolicyHits, Namespace: namespace, Body: body, About: "the policy hits of " + namespace}
	if err := r.Query(ctx, query, &reply); err != nil {
		return nil, 0, err
	}
	counters := make([]RuleHits, len(reply.Series))
	for i, series := range reply.Series {
		var sum float64
		for _, p := range series.Points {
			n, _ := strconv.ParseFloat(p.Value, 64)
			if n > 0 { // false for NaN too
				sum += n
			}
		}
		counters[i] = RuleHits{Policy: series.ID.Policy, Rule: series.ID.Rule, Hits: int(math.Ceil(sum))}
	}
	return counters, parseInterval(reply.Step), nil
}
