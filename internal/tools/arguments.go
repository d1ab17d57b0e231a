package tools

// LoadBalancerArgs name one HTTP load balancer.
type LoadBalancerArgs struct {
	LoadBalancer string `json:"load_balancer" jsonschema:"Its name, or a hostname or URL that it serves"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
}

// ApplyArgs are those of apply_plan.
type ApplyArgs struct {
	PlanArgs
	Reason string `json:"reason,omitempty" jsonschema:"Why, for those who approve it"`
}

// PlanArgs name a plan.
type PlanArgs struct {
	PlanID string `json:"plan_id" case:"lower"`
}
