package plan

import (
	"cmp"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Draft is what a plan_* tool proposes for one object.
type Draft struct {
	// Base is the object as it is, and After what it is to become.
	Base  object.Form
	After object.Doc
	// Risks are those that only the tool knows of, since no diff shows them.
	Risks    []Risk
	Warnings []string
	// Reverts holds the ids of the plans whose change to this object it undoes.
	Reverts []string
	// MadeFor is the request that the change was made for, if any. It is never stored.
	MadeFor *LoggedRequest
}

// A LoggedRequest is one that XC logged. Request holds the visitor's own values, and must not reach a result.
type LoggedRequest struct {
	ID      string
	Site    object.Ref
	Request waap.Request
}

// Changes returns what the draft does to its object.
func (d Draft) Changes() []diff.Change {
	return diff.Compute(d.Base.Doc, object.Normalize(d.After))
}

// Result is the object as the draft would leave it.
func (d Draft) Result() object.Form {
	form := d.Base
	form.Doc = object.Normalize(d.After)
	return form
}

// Results returns the [Draft.Result] of each draft.
func Results(drafts []Draft) []object.Form {
	forms := make([]object.Form, len(drafts))
	for i, d := range drafts {
		forms[i] = d.Result()
	}
	return forms
}

// A Batch is all that is to become one plan.
type Batch struct {
	// Drafts are this call's own. One may start from the result of another.
	Drafts []Draft
	// Reason is why the caller wants them, if they said.
	Reason string
	// HasPasskey is set if the caller approves on the page, which can show a larger plan than a form.
	HasPasskey bool
	// Extends is the open plan that they are added to, if any.
	Extends *Plan
	// Earlier is that plan as drafts again: see [Step.Draft].
	Earlier []Draft
	// Arrange puts the merged drafts in the order of sending. If it is nil they stay as they came.
	Arrange func([]Draft)
}

// Merged returns one draft for each object that ends up changed, in the order in
// which their requests are sent.
func (b Batch) Merged() []Draft {
	var merged []Draft
	for _, d := range slices.Concat(b.Earlier, b.Drafts) {
		i := slices.IndexFunc(merged, func(m Draft) bool { return m.Base.Ref == d.Base.Ref })
		if i < 0 {
			i = len(merged)
			merged = append(merged, Draft{Base: d.Base})
		}
		m := &merged[i]
		// Normalize gives the Go types that decoding a stored plan would. Without it, a request
		// that is rebuilt from the stored plan might not have the hash that was confirmed.
		m.After = object.Normalize(d.After)
		m.Risks = union(m.Risks, d.Risks)
		m.Warnings = union(m.Warnings, d.Warnings)
		m.Reverts = union(m.Reverts, d.Reverts)
		m.MadeFor = cmp.Or(d.MadeFor, m.MadeFor)
	}
	merged = slices.DeleteFunc(merged, func(d Draft) bool { return len(d.Changes()) == 0 })
	// A draft that changes nothing is left out, but its risks may be those of the whole plan.
	for _, d := range b.Drafts {
		if len(d.Risks) == 0 || len(d.Changes()) > 0 {
			continue
		}
		for i := range merged {
			merged[i].Risks = union(merged[i].Risks, d.Risks)
		}
	}
	if b.Arrange != nil && !b.onlyReverts() {
		b.Arrange(merged)
	}
	return merged
}

// onlyReverts reports whether the batch undoes one plan and does nothing else.
func (b Batch) onlyReverts() bool {
	return b.Extends == nil && !slices.ContainsFunc(b.Drafts, func(d Draft) bool { return d.Reverts == nil })
}

// union appends to list the items that it lacks.
func union[T comparable](list, items []T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
