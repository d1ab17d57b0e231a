package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
)

const (
	// LongLife is how long a plan lives that needs a second person, or is too large for a form.
	// No plan lives longer.
	LongLife = time.Hour
	// approverLife is how long an approver counts after XC last accepted their token. Their
	// passkey would still work after they had left the company.
	approverLife = 30 * 24 * time.Hour
)

// A Policy says which plans need a second person, and who that may be.
type Policy struct {
	// Second says which plans need one: "off", "high" or "all".
	Second string
	// Approvers are e-mail addresses, in lower case.
	Approvers []string
}

// NeedsSecond reports whether p needs an approver besides its owner.
func (policy Policy) NeedsSecond(p *Plan) bool {
	return policy.Second == "all" || (policy.Second == "high" && p.HighRisk())
}

// Life is how long p waits for its approvals. usual is the life of a plan that one person can
// read and confirm at once.
func (policy Policy) Life(p *Plan, usual time.Duration) time.Duration {
	if p.PageOnly || policy.NeedsSecond(p) {
		return LongLife
	}
	return usual
}

// Lists reports whether the operator has named a as an approver.
func (policy Policy) Lists(a passkey.Account) bool {
	return slices.Contains(policy.Approvers, strings.ToLower(a.Email))
}

// Admits reports whether a is an approver whose token XC has accepted lately.
func (policy Policy) Admits(a passkey.Account) bool {
	//guard:approver-lapses time.Since(a.Vouched) < approverLife => approverLife > 0
	current := time.Since(a.Vouched) < approverLife
	//guard:approver-listed policy.Lists(a) => true
	return policy.Lists(a) && current
}
