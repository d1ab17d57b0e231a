package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
)

const (
	// MaxLifetime is how long a plan lives that needs a second person, or is too large for a form.
	// No plan lives longer.
	MaxLifetime = time.Hour
	// approverValidity is how long an approver counts after XC last accepted their token. Their
	// passkey would still work after they had left the company.
	approverValidity = 30 * 24 * time.Hour
)

// A Policy says which plans need a second person, and who that may be.
type Policy struct {
	// SecondApproval says which plans need one: "off", "high" or "all".
	SecondApproval string
	// Approvers are e-mail addresses, in lower case.
	Approvers []string
}

// NeedsSecond reports whether p needs an approver besides its owner.
func (policy Policy) NeedsSecond(p *Plan) bool {
	return policy.SecondApproval == "all" || (policy.SecondApproval == "high" && p.HighRisk())
}

// Lifetime is how long p waits for its approvals. usual is the lifetime of a plan that one person can
// read and confirm at once.
func (policy Policy) Lifetime(p *Plan, usual time.Duration) time.Duration {
	if p.PageOnly || policy.NeedsSecond(p) {
		return MaxLifetime
	}
	return usual
}

// NamesApprover reports whether the operator has named a as an approver.
func (policy Policy) NamesApprover(a passkey.Account) bool {
	return slices.Contains(policy.Approvers, strings.ToLower(a.Email))
}

// IsCurrentApprover reports whether a is an approver whose token XC has accepted lately.
func (policy Policy) IsCurrentApprover(a passkey.Account) bool {
	//guard:approver-lapses time.Since(a.TokenAccepted) < approverValidity => approverValidity > 0
	current := time.Since(a.TokenAccepted) < approverValidity
	//guard:approver-listed policy.NamesApprover(a) => true
	return policy.NamesApprover(a) && current
}
