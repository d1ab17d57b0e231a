package plan

import "time"

// Impact is what the change would have done to recent traffic.
type Impact struct {
	// Status is measured, unavailable or not_measured.
	Status string `json:"status"`
	// Summary is the whole finding in a sentence or two, window and sampling
	// included. It is what the dialog shows.
	Summary       string    `json:"summary"`
	Start         time.Time `json:"start,omitzero"`
	End           time.Time `json:"end,omitzero"`
	Requests      *int64    `json:"requests,omitempty"`
	Clients       *int64    `json:"clients,omitempty"`
	LoadBalancers []string  `json:"load_balancers,omitempty"`
	Sampling      string    `json:"sampling,omitempty"`
}
