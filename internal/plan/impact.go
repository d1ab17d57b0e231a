package plan

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// The statuses of an [Impact].
const (
	// Measured means that every matching record, on every site that uses the objects, was accounted for.
	Measured = "measured"
	// Partial means that the figures are lower bounds.
	Partial = "partial"
	// Unavailable means that there were no logs to replay.
	Unavailable = "unavailable"
	// NotMeasured means that no log could show what this kind of change does.
	NotMeasured = "not_measured"
)

// Impact is what the change would have done to recent traffic.
type Impact struct {
	Status string `json:"status"`
	// Summary is the whole finding in a sentence or two, window and sampling
	// included. It is what the dialog shows.
	Summary string    `json:"summary"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	// Requests, Clients and LoadBalancers are those treated differently, in either direction.
	Requests      *int64   `json:"requests,omitempty"`
	Clients       *int64   `json:"clients,omitempty"`
	LoadBalancers []string `json:"load_balancers,omitempty"`
	Sampling      string   `json:"sampling,omitempty"`

	// Stopped are the requests that pass today and would not, and Freed the reverse.
	Stopped Flips `json:"stopped,omitzero"`
	Freed   Flips `json:"freed,omitzero"`
	// FreedMonitored counts those of Freed that pass today too, because their firewall only monitors.
	FreedMonitored int64 `json:"freed_monitored_requests,omitempty"`
	// Unknown counts the requests that may be treated differently, where a record does not hold enough to tell.
	Unknown int64 `json:"unknown_requests,omitempty"`
	// Missing says what keeps the impact from being measured.
	Missing   []string       `json:"missing,omitempty"`
	Timeline  Timeline       `json:"timeline,omitzero"`
	Agreement waap.Agreement `json:"agreement,omitzero"`
}

// Flips are the requests that the change would treat differently, in one direction.
type Flips struct {
	Requests int64 `json:"requests"`
	Clients  int64 `json:"clients"`
	// Ordinary counts the ordinary clients, and Attacks the requests that were judged to be attacks.
	Ordinary int64 `json:"ordinary_clients"`
	Attacks  int64 `json:"attack_requests"`
	// Top has the largest ordinary clients, and then the largest others.
	Top []FlippedClient `json:"top_clients,omitempty"`
}

// A FlippedClient is one address, or IPv6 /64, among some [Flips].
type FlippedClient struct {
	IP       string `json:"ip"`
	Requests int64  `json:"requests"`
	// Role is visitor, partner, crawler, shared, attacker or unknown. The first four are ordinary.
	Role string `json:"role,omitempty"`
	// Crawler is the crawler's name, if the client is one.
	Crawler  string `json:"crawler,omitempty"`
	Ordinary bool   `json:"ordinary,omitempty"`
	Attacker bool   `json:"attacker,omitempty"`
}

// A Timeline has the requests that would be treated differently in each period of the window, from Start on.
type Timeline struct {
	Start       time.Time `json:"start"`
	StepSeconds int       `json:"step_seconds"`
	Stopped     []int     `json:"stopped,omitempty"`
	Freed       []int     `json:"freed,omitempty"`
}
