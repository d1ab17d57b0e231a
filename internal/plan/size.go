package plan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
)

// MaxObjects is the most objects that one plan changes.
const MaxObjects = 250

// A diff is never shortened, so a plan is only as large as a person can be shown. A change
// that several objects get is shown once, and counts once.
const (
	// These are the limits of a form in an MCP client.
	maxFormValues      = 80
	maxFormValueLength = 300
	maxFormLength      = 8000
	// maxPageLength is the only limit of the approval page.
	maxPageLength = 100_000
)

// CheckCount refuses more objects than one plan holds.
func CheckCount(objects int) error {
	//guard:object-limit objects > MaxObjects => false
	if objects > MaxObjects {
		return fault.New(fault.DiffTooLarge, "that would change %d objects, and a plan holds at most %d", objects, MaxObjects).
			Then("make several plans, as by naming one namespace or fewer load balancers in each")
	}
	return nil
}

// Fits reports whether a batch is small enough to become one plan.
func (b Batch) Fits() bool {
	var p Plan
	for _, d := range b.Merged() {
		p.Steps = append(p.Steps, stepOf(d))
	}
	return CheckCount(len(p.Steps)) == nil && p.checkSize(b.HasPasskey) == nil
}

// checkSize refuses a plan that its owner could not be shown whole. If they have a passkey,
// it sets PageOnly for one that does not fit a form.
func (p *Plan) checkSize(hasPasskey bool) error {
	var changes []diff.Change
	values := 0
	for _, g := range p.Groups() {
		changes = append(changes, g.Changes...)
		values += g.countValues()
	}
	length := len(strings.Join(diff.Lines(changes, 1), ""))
	tooLarge := checkFormSize(changes, values, length)
	if tooLarge == nil {
		return nil
	}
	p.PageOnly = hasPasskey
	advice := "split it into smaller changes, or use the XC console."
	switch {
	case length > maxPageLength:
		tooLarge = fault.New(fault.DiffTooLarge, "the diff has %d characters, and even the approval page shows at most %d", length, maxPageLength)
	//guard:large-needs-passkey case hasPasskey => case hasPasskey || true
	case hasPasskey:
		return nil
	default:
		advice += " A person with a passkey (`f5xc-waap-mcp passkey add`) can approve a plan of this size in a browser."
	}
	// The warnings may explain why a small request made a large diff, as when it needs joint rules.
	return tooLarge.Then("%s", strings.Join(append([]string{advice}, p.Warnings...), " "))
}

// isBlank reports whether a leaf is null or an empty list. XC adds dozens to each rule of a policy.
// They are shown, and count towards the length, but a person has nothing to check in them.
func isBlank(leaf diff.Leaf) bool {
	list, isList := leaf.Value.([]any)
	return leaf.Value == nil || (isList && len(list) == 0)
}

// countValues counts what a person has to check in a group's changes.
func (g Group) countValues() int {
	// A new object and each reference repeat the namespace that the heading of the group gives.
	needsNoCheck := func(leaf diff.Leaf) bool {
		repeatsNamespace := strings.HasSuffix(leaf.Path, ".namespace") && leaf.Value == g.Targets[0].Namespace
		return isBlank(leaf) || repeatsNamespace
	}
	values := 0
	for _, c := range g.Changes {
		leaves := c.Leaves()
		if c.Op == diff.Modify {
			values += max(1, len(leaves)) - 1 // the old value and the new count as one
		} else {
			values += max(1, len(slices.DeleteFunc(leaves, needsNoCheck)))
		}
	}
	return values
}

// checkFormSize returns why a form cannot show changes that have so many values and characters, or nil.
func checkFormSize(changes []diff.Change, values, length int) *fault.Error {
	for _, c := range changes {
		for _, leaf := range c.Leaves() {
			text, _ := leaf.Value.(string)
			if utf8.RuneCountInString(text) > maxFormValueLength {
				return fault.New(fault.DiffTooLarge, "the value of %s%s is longer than %d characters", c.Path, leaf.Path, maxFormValueLength)
			}
		}
	}
	if values > maxFormValues {
		return fault.New(fault.DiffTooLarge, "the change has %d values, and a form shows at most %d", values, maxFormValues)
	}
	if length > maxFormLength {
		return fault.New(fault.DiffTooLarge, "the diff has %d characters, and a form shows at most %d", length, maxFormLength)
	}
	return nil
}
