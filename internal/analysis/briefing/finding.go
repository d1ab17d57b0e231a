package briefing

import (
	"cmp"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Kind is a sort of finding.
type Kind string

// The kinds.
const (
	Unprotected          Kind = "attacker_on_unprotected_site"
	GotThrough           Kind = "attack_got_through"
	BrokenGuarantee      Kind = "guarantee"
	UnknownGuarantee     Kind = "guarantee_unknown"
	ServerErrors         Kind = "server_errors"
	FalsePositive        Kind = "false_positive"
	Flood                Kind = "flood"
	TrafficGone          Kind = "traffic_gone"
	LoginAbuse           Kind = "login_abuse"
	CustomersBlocked     Kind = "customers_blocked"
	CustomersRateLimited Kind = "customers_rate_limited"
	Certificate          Kind = "certificate"
	Alert                Kind = "alert"
	ExpiringRule         Kind = "expiring_rule"
	ChangeUndone         Kind = "change_undone"
	Changes              Kind = "changes"
)

// kindOrder orders the findings of one severity.
var kindOrder = []Kind{
	Unprotected, GotThrough, ChangeUndone, TrafficGone, Flood, LoginAbuse, CustomersBlocked, CustomersRateLimited,
	BrokenGuarantee, UnknownGuarantee, ServerErrors, FalsePositive, Certificate, Alert, ExpiringRule, Changes,
}

// A Finding is one thing that needs attention.
type Finding struct {
	Severity posture.Severity `json:"severity"`
	Kind     Kind             `json:"kind"`
	// What is the conclusion and its evidence.
	What string `json:"what"`
	// Client and RequestID are the ones to look at first, if it is about requests.
	Client    string `json:"client,omitempty"`
	RequestID string `json:"request_id,omitempty"`
	// About is the load balancer, or only the namespace, or zero.
	About object.Ref `json:"-"`
	// SignIns is set for a finding of the kind [LoginAbuse].
	SignIns *SignInAbuse `json:"-"`
	// Since is set if the evidence starts before the briefing's window.
	Since time.Time `json:"-"`

	// rank orders findings of one severity and kind, the largest first.
	rank int
}

func worstFirst(a, b Finding) int {
	return cmp.Or(
		slices.Index(posture.Severities, a.Severity)-slices.Index(posture.Severities, b.Severity),
		slices.Index(kindOrder, a.Kind)-slices.Index(kindOrder, b.Kind),
		cmp.Compare(b.rank, a.rank), cmp.Compare(a.What, b.What),
	)
}
