package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// hitKey returns the member of a counter's id that a label stands for.
func hitKey(label string) (string, error) {
	if !slices.Contains([]string{"NAMESPACE", "POLICY", "POLICY_RULE", "POLICY_SET", "ACTION", "SITE", "VIRTUAL_HOST"}, label) {
		return "", fmt.Errorf("unknown value %q for enum ServicePolicyMetricLabel", label)
	}
	return strings.ToLower(label), nil
}

// policyHits counts what Send decided. Each point covers the step before it,
// and a rule that was never hit has no series.
func (t *Tenant) policyHits(c call) (Doc, error) {
	var req struct {
		timeline
		GroupBy []string      `json:"group_by"`
		Filters []labelFilter `json:"label_filter"`
	}
	if err := decode(c.Body, &req); err != nil {
		return nil, err
	}
	s, err := req.sampler(t.options)
	s.lookback = s.step
	if len(req.GroupBy) == 0 {
		req.GroupBy = []string{"POLICY"}
	}
	var keys []string
	for _, label := range req.GroupBy {
		key, keyErr := hitKey(label)
		keys = append(keys, key)
		err = errors.Join(err, keyErr)
	}
	var q query
	for _, f := range req.Filters {
		key, keyErr := hitKey(f.Label)
		q = append(q, f.on(key))
		err = errors.Join(err, keyErr)
	}
	if err != nil {
		return nil, err
	}
	hits := q.filter(t.records(ruleHits, c.namespace), s.covered())
	groups := groupBy(hits, keys...)
	data := []Doc{}
	countAll := count(`{}`)
	for _, joined := range slices.Sorted(maps.Keys(groups)) {
		data = append(data, Doc{"id": labelled(keys, joined), "metric": s.points(groups[joined], countAll)})
	}
	return Doc{"data": data, "step": stepText(req.Step, s.step)}, nil
}

// stagedSignatureHits counts the events of each staged signature, and describes it by the first.
func (t *Tenant) stagedSignatureHits(c call) (Doc, error) {
	var req period
	_, err := t.virtualHost(c)
	if err := errors.Join(err, decode(c.Body, &req)); err != nil {
		return nil, err
	}
	w, err := req.window()
	if err != nil {
		return nil, err
	}
	q := query{labelFilter{Value: Staged}.on("signatures.state"), labelFilter{Value: c.name}.on("vh_name")}
	byID := map[string]Doc{}
	staged := []Doc{}
	for _, r := range q.filter(t.records(Events, c.namespace), w) {
		for _, signature := range at[[]any](r.body.doc(), "signatures") {
			if at[string](signature, "state") != Staged {
				continue
			}
			id := at[string](signature, "id")
			if byID[id] == nil {
				byID[id] = maps.Clone(at[Doc](signature))
				delete(byID[id], "risk")
				staged = append(staged, byID[id])
			}
			byID[id]["count"] = at[int](byID[id], "count") + 1
		}
	}
	return Doc{"staged_signatures": staged}, nil
}
