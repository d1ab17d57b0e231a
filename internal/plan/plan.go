// Package plan is the promise that what a person confirmed is what is sent.
//
// A plan is its diff: it keeps the changes and two hashes, never the object. The
// request is rebuilt from a fresh read, and only an [Approval] releases it.
package plan

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Draft is what a plan_* tool proposes.
type Draft struct {
	Base  object.Form
	After object.Doc
	// Reasons make the plan high risk, beside those that follow from its changes.
	Reasons  []string
	Warnings []string
	Impact   *Impact
	// Reverts is the id of the plan that this one undoes.
	Reverts string
}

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

// A Plan is a change that waits for its owner's answer.
type Plan struct {
	ID      string    `json:"id"`
	Owner   string    `json:"owner"`
	Expires time.Time `json:"expires"`
	// Nonce is never revealed. It makes the plan's [Plan.Challenge] unguessable.
	Nonce string `json:"nonce"`

	Target      object.Ref    `json:"target"`
	Creates     bool          `json:"creates,omitempty"`
	Changes     []diff.Change `json:"changes"`
	Fingerprint string        `json:"fingerprint"`
	BodySHA256  string        `json:"body_sha256"`

	Reasons  []string `json:"reasons,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Impact   *Impact  `json:"impact,omitempty"`
	Reverts  string   `json:"reverts,omitempty"`
	// Traceparent is the span that made the plan.
	Traceparent string `json:"traceparent,omitempty"`
}

// New checks a draft and makes it a plan that belongs to owner.
func New(d Draft, owner identity.User, ttl time.Duration) (*Plan, error) {
	// The hash is of the draft as a store gives it back, whatever Go values the
	// tool built it from. Otherwise no replay would ever match.
	d.After = object.Normalize(d.After)
	p := &Plan{
		ID: "plan_" + strings.ToLower(rand.Text()), Owner: owner.Key(), Expires: time.Now().Add(ttl), Nonce: rand.Text(),
		Target: d.Base.Ref, Creates: !d.Base.Exists(), Changes: diff.Compute(d.Base.Doc, d.After),
		Reasons: d.Reasons, Warnings: d.Warnings, Impact: d.Impact, Reverts: d.Reverts,
	}
	for _, check := range checks {
		if err := check(p, d); err != nil {
			return nil, err
		}
	}
	p.Fingerprint, p.BodySHA256 = d.Base.Fingerprint(), object.Digest(d.Base.Body(d.After))
	return p, nil
}

var idPattern = regexp.MustCompile(`^plan_[a-z2-7]{26}$`)

// ValidID reports whether id could be a plan's. Ids become file names and keys.
func ValidID(id string) bool { return idPattern.MatchString(id) }

// HighRisk reports whether the person must also type part of the hash.
func (p *Plan) HighRisk() bool { return len(p.Reasons) > 0 }

// Risk is "standard" or "high".
func (p *Plan) Risk() string {
	if p.HighRisk() {
		return "high"
	}
	return "standard"
}

// Op is the XC operation that applies the plan.
func (p *Plan) Op() catalog.Op {
	if p.Creates {
		return p.Target.Kind.Create()
	}
	return p.Target.Kind.Replace()
}

// Path is where the plan's request goes.
func (p *Plan) Path() string { return p.Op().Path(p.Target.Namespace, p.Target.Name) }

// Rebuild replays the plan on a fresh read of its object, and returns the result
// and the request body, provided that nothing has moved.
func (p *Plan) Rebuild(current object.Form) (after object.Doc, body []byte, err error) {
	//guard:stale current.Fingerprint() != p.Fingerprint => false
	if current.Fingerprint() != p.Fingerprint {
		return nil, nil, Stale("%s changed after the plan was made", p.Target)
	}
	after, err = diff.Replay(current.Doc, p.Changes)
	body = current.Body(after)
	//guard:hashed-bytes object.Digest(body) != p.BodySHA256 => false
	if err != nil || object.Digest(body) != p.BodySHA256 {
		return nil, nil, Stale("the plan no longer gives the request that was hashed").Because(err)
	}
	return after, body, nil
}

// Foresaw returns an error if reasons, as assessed now, hold one that the person
// was not shown.
func (p *Plan) Foresaw(reasons []string) error {
	for _, reason := range reasons {
		if !slices.Contains(p.Reasons, reason) {
			return Stale("a risk has appeared since the plan was made (%s)", reason)
		}
	}
	return nil
}

// Stale is the refusal of a plan that the tenant has overtaken.
func Stale(format string, args ...any) *fault.Error {
	return fault.New(fault.PlanStale, format, args...).Then("nothing was written; plan again")
}
