package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
)

const (
	// SecondApprovalLife is how long a plan lives that waits for a second person.
	SecondApprovalLife = time.Hour
	// approverLife is how long an approver counts after XC last accepted their token. A
	// passkey outlasts its owner's job.
	approverLife = 30 * 24 * time.Hour
)

// A Policy says which plans need a second person, and who that may be.
type Policy struct {
	// Second is "off", "high" or "all".
	Second string
	// Approvers are e-mail addresses, in lower case.
	Approvers []string
}

// NeedsSecond reports whether p needs an approver besides its owner.
func (y Policy) NeedsSecond(p *Plan) bool {
	return y.Second == "all" || (y.Second == "high" && p.HighRisk())
}

// Lists reports whether the operator has named a as an approver.
func (y Policy) Lists(a passkey.Account) bool {
	return slices.Contains(y.Approvers, strings.ToLower(a.Email))
}

// Admits reports whether a is an approver who has not lapsed.
func (y Policy) Admits(a passkey.Account) bool {
	//guard:approver-lapses time.Since(a.Vouched) < approverLife => approverLife > 0
	current := time.Since(a.Vouched) < approverLife
	//guard:approver-listed y.Lists(a) => true
	return y.Lists(a) && current
}
