package tools

// LoadBalancerArgs name one HTTP load balancer.
type LoadBalancerArgs struct {
	LoadBalancer string `json:"load_balancer" jsonschema:"Its name, or a hostname or URL that it serves"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
}

// PlanArgs name a plan.
type PlanArgs struct {
	PlanID string `json:"plan_id" case:"lower"`
}
