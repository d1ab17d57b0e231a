// Package plan makes sure that what a person confirmed is what is sent to XC.
//
// A [Draft] is one object as it is and as a tool would have it. A [Plan] is made of the drafts
// of one call, and has a [Step], which is one request, for each object. It keeps the changes
// and their hashes, never the object, so each request is rebuilt from a fresh read. A plan
// is stale once it no longer fits the tenant, as when one of its objects has changed.
//
// Its owner approves it in a form that their MCP client shows, or with a passkey on the
// approval page. Each yes is a [Vote]. With all its votes, an [Attempt] can begin, and gets
// the one [Approval] that releases its requests. Its [State] says where it stands in all
// this, and its [Record] holds what is needed to revert it.
//
// The package knows no field of any spec. What a change means is the business of package rules.
package plan

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Plan is a change that waits for its owner's answer.
type Plan struct {
	ID      string    `json:"id"`
	Owner   string    `json:"owner"`
	Expires time.Time `json:"expires"`
	// StaleAt is when half the life of its shortest-lived new rule will have passed.
	StaleAt time.Time `json:"stale_at,omitzero"`
	// Nonce is never revealed. It makes the plan's [Plan.Challenge] unguessable.
	Nonce string `json:"nonce"`

	// Steps are in the order in which they are sent.
	Steps []Step `json:"steps"`
	// PageOnly is set if the diff is too large for a form, so that only a passkey can approve it.
	PageOnly bool `json:"page_only,omitempty"`
	// Summary says in plain sentences what the steps do.
	Summary  []string `json:"summary,omitempty"`
	Risks    []Risk   `json:"risks,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Impact   *Impact  `json:"impact,omitempty"`
	// Effects are the sentences of Summary, with the risks and the sites of each.
	Effects []Effect `json:"effects,omitempty"`
	// Why has the reasons that its owner's assistant gave. Nothing checks them.
	Why []string `json:"why,omitempty"`
	// Verify is how to see its effect, once it is applied.
	Verify *Call `json:"verify,omitempty"`
	// Terraform is the change as HCL, line by line, if Terraform may manage an object.
	Terraform []string `json:"terraform,omitempty"`
	// Traceparent is the span that made the plan.
	Traceparent string `json:"traceparent,omitempty"`
}

// A Call is a call of a tool that a result recommends, ready to be made as it stands.
type Call struct {
	Tool      string         `json:"tool"`
	Arguments map[string]any `json:"arguments"`
	// Why says what the call is for, and Expect what its result will show.
	Why    string `json:"why,omitempty"`
	Expect string `json:"expect,omitempty"`
}

// A Step is the one request that a plan has for an object.
type Step struct {
	Target  object.Ref    `json:"target"`
	Creates bool          `json:"creates,omitempty"`
	Changes []diff.Change `json:"changes"`
	// Fingerprint is that of the object before the change, and BodySHA256 the hash of the request.
	Fingerprint string `json:"fingerprint"`
	BodySHA256  string `json:"body_sha256"`
	// ReadDigest is as in the [object.Form] that the step was drafted on.
	ReadDigest string `json:"read_digest,omitempty"`

	// The rest are copied from the step's [Draft].
	Risks    []Risk   `json:"risks,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Reverts  []string `json:"reverts,omitempty"`
}

// New checks a batch and makes it a plan that belongs to owner.
func New(b Batch, owner identity.User, ttl time.Duration) (*Plan, error) {
	drafts := b.Merged()
	if err := checkDrafts(b, drafts); err != nil {
		return nil, err
	}
	p := &Plan{ID: "plan_" + strings.ToLower(rand.Text()), Owner: owner.Key(), Expires: time.Now().Add(ttl), Nonce: rand.Text()}
	if b.Extends != nil {
		p.StaleAt = b.Extends.StaleAt
		p.Why = b.Extends.Why
	}
	p.Why = withReason(p.Why, b.Reason)
	p.Risks = RisksOf(drafts)
	p.Warnings = warningsOf(drafts)
	for _, d := range b.Drafts {
		// A draft that changes nothing is left out, but its warnings may say why.
		included := slices.ContainsFunc(drafts, func(merged Draft) bool { return merged.Base.Ref == d.Base.Ref })
		if !included {
			p.Warnings = union(p.Warnings, d.Warnings)
		}
	}
	for _, d := range drafts {
		step := stepOf(d)
		step.Fingerprint = d.Base.Fingerprint()
		step.ReadDigest = d.Base.ReadDigest
		step.BodySHA256 = object.Digest(d.Result().Body())
		p.Steps = append(p.Steps, step)
	}
	tooLarge := p.checkSize(b.HasPasskey)
	// A revert may be too large: the plan that it undoes fitted, and the defaults that XC has
	// added since must not make that plan impossible to undo.
	if tooLarge != nil && !b.onlyReverts() {
		return nil, tooLarge
	}
	return p, nil
}

func withReason(reasons []string, reason string) []string {
	if reason == "" {
		return reasons
	}
	return union(slices.Clip(reasons), []string{reason})
}

func stepOf(d Draft) Step {
	return Step{Target: d.Base.Ref, Creates: !d.Base.Exists(), Changes: d.Changes(), Risks: d.Risks, Warnings: d.Warnings, Reverts: d.Reverts}
}

// LimitByExpiry brings StaleAt forward for a new rule that expires at the given time, if any.
// An expiry is in the hashed bytes, so time spent waiting for an answer comes off the rule's life.
func (p *Plan) LimitByExpiry(expires time.Time) {
	if expires.IsZero() {
		return
	}
	half := expires.Add(-time.Until(expires) / 2)
	if p.StaleAt.IsZero() || half.Before(p.StaleAt) {
		p.StaleAt = half
	}
}

// CheckFresh returns an error once a rule would get less than half of its ttl.
func (p *Plan) CheckFresh() error {
	//guard:half-ttl time.Now().After(p.StaleAt) => false
	if !p.StaleAt.IsZero() && time.Now().After(p.StaleAt) {
		return errHalfTTL
	}
	return nil
}

// Deadline is the last moment at which the plan can be applied.
func (p *Plan) Deadline() time.Time { return deadline(p.Expires, p.StaleAt) }

func deadline(expires, staleAt time.Time) time.Time {
	if !staleAt.IsZero() && staleAt.Before(expires) {
		return staleAt
	}
	return expires
}

var idPattern = regexp.MustCompile(`^plan_[a-z2-7]{26}$`)

// ValidID reports whether id could be a plan's. Ids become file names and keys.
func ValidID(id string) bool { return idPattern.MatchString(id) }

// Target is the plan's object, or zero if it has several.
func (p *Plan) Target() object.Ref {
	if len(p.Steps) != 1 {
		return object.Ref{}
	}
	return p.Steps[0].Target
}

// Targets returns the object of each step.
func (p *Plan) Targets() []object.Ref {
	targets := make([]object.Ref, len(p.Steps))
	for i, step := range p.Steps {
		targets[i] = step.Target
	}
	return targets
}

// ObjectName is what the person types to confirm: a name, or "12 objects".
func (p *Plan) ObjectName() string {
	if len(p.Steps) == 1 {
		return cmp.Or(p.Target().Name, p.Target().Namespace)
	}
	return prose.Count(len(p.Steps), "object")
}

// Reverts returns the ids of the plans that this one undoes, in whole or in part.
func (p *Plan) Reverts() []string {
	var ids []string
	for _, step := range p.Steps {
		ids = union(ids, step.Reverts)
	}
	return ids
}

// SHA256 is the plan's one hash. For one object it is that of the request's body.
// For several it is that of a line for each request, in order: "METHOD PATH BODY-SHA256".
func (p *Plan) SHA256() string {
	if len(p.Steps) == 1 {
		return p.Steps[0].BodySHA256
	}
	var lines []byte
	//guard:whole-hash range p.Steps => range p.Steps[:1]
	for _, step := range p.Steps {
		lines = fmt.Appendln(lines, step.Op().Method(), step.Path(), step.BodySHA256)
	}
	return object.Digest(lines)
}

// Draft returns the step as a draft again, provided that current, a fresh read of its
// object, is as the plan found it. The form of an object that does not exist is empty.
func (s Step) Draft(current object.Form) (Draft, error) {
	after, _, err := s.Rebuild(current)
	return s.DraftOf(current, after), err
}

// DraftOf returns the step as a draft from base to after. It checks neither.
func (s Step) DraftOf(base object.Form, after object.Doc) Draft {
	return Draft{Base: base, After: after, Risks: s.Risks, Warnings: s.Warnings, Reverts: s.Reverts}
}

// Op is the XC operation that applies the step.
func (s Step) Op() catalog.Op {
	if s.Creates {
		return s.Target.Kind.Create()
	}
	return s.Target.Kind.Replace()
}

// Path is where the step's request goes.
func (s Step) Path() string { return s.Op().Path(s.Target.Namespace, s.Target.Name) }

// Rebuild replays the step on a fresh read of its object, and returns the result
// and the request body, provided that the object has not changed.
func (s Step) Rebuild(current object.Form) (after object.Doc, body []byte, err error) {
	//guard:stale current.Fingerprint() != s.Fingerprint => false
	if current.Fingerprint() != s.Fingerprint {
		return nil, nil, Changed(s.Target)
	}
	after, err = diff.Replay(current.Doc, s.Changes)
	current.Doc = after
	body = current.Body()
	//guard:hashed-bytes object.Digest(body) != s.BodySHA256 => false
	if err != nil || object.Digest(body) != s.BodySHA256 {
		return nil, nil, Stale("the plan no longer gives the request that was hashed").Because(err)
	}
	return after, body, nil
}
