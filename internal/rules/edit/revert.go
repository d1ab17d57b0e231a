package edit

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Revert undoes a recorded change, and keeps all that happened since.
func (d *Draft) Revert(planID string, step *plan.SentStep) error {
	if step.Creates {
		return d.emptyOwnPolicy(planID, step)
	}
	//guard:revert-uid d.Base.UID != step.UID => false
	if !d.Base.Exists() || d.Base.UID != step.UID {
		return d.conflict("that object has been deleted since")
	}
	current, changes := withoutJoints(d.Base.Doc, step.Changes)
	onlyJoints := len(changes) == 0
	if onlyJoints {
		current = d.Base.Doc
		changes = step.Changes
	}
	wasReadBack := !step.Pending
	after, err := diff.Undo(current, changes, wasReadBack)
	switch {
	case err != nil && step.Pending:
		return fault.New(fault.RollbackUnavailable, "that change was never seen to take effect, and %s does not show it now", d.Base.Ref).
			Then("there is nothing to undo now; if XC makes the change later, call plan_revert again")
	case err != nil:
		return d.conflict(err.Error())
	}
	d.After = after
	d.Reverts = []string{planID}
	if err := d.keepLaterChoices(d.Base.Kind.Schema(), object.At[object.Doc](d.Base.Doc, "spec"), d.spec()); err != nil {
		return err
	}
	if d.Base.Kind == catalog.IPPrefixSet {
		return d.reconcilePrefixes()
	}
	if onlyJoints {
		return nil
	}
	if err := d.rejoinAll(); err != nil {
		failure := fault.From(err)
		return fault.New(fault.RevertConflict, "the change cannot be undone: %s", failure.What).Then("%s", failure.Next)
	}
	if !waap.IsLoadBalancer(d.Base.Kind) {
		return nil
	}
	hadPolicies := len(object.At[[]any](d.Base.Doc["spec"], rules.SitePolicies...)) > 0
	leftEmpty := d.spec()[rules.SitePolicies[0]] != nil && len(d.items(rules.SitePolicies)) == 0
	if hadPolicies && leftEmpty {
		d.Choose("no_service_policies") // as when the last one is detached
	}
	return d.warnOfOtherClientRules()
}

// keepLaterChoices handles a oneof group that the undoing has left with two members: the
// restored one, and the one that replaced it, which later changes have kept in use. If the
// restored one only says "none", as disable_rate_limit does, it is dropped. Any other is a conflict.
func (d *Draft) keepLaterChoices(schema *catalog.Schema, before, after object.Doc) error {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		rivals := slices.DeleteFunc(schema.Siblings(name), func(sibling string) bool { return after[sibling] == nil })
		inner, isDoc := after[name].(object.Doc)
		switch {
		case !isDoc: // only objects are choices
		case before[name] != nil:
			if err := d.keepLaterChoices(schema.Member(name), object.At[object.Doc](before, name), inner); err != nil {
				return err
			}
		case len(rivals) == 0: // it is the only member of its group
		case strings.HasPrefix(name, "no_"), strings.HasPrefix(name, "disable_"):
			delete(after, name)
		default:
			return fault.New(fault.RevertConflict, "the change to %s cannot be undone: %s cannot return beside %s, which has been added to since", d.Base.Ref, name, rivals[0]).
				Then("revert or remove what was added first")
		}
	}
	return nil
}

// warnOfOtherClientRules names the rules that still block or trust the clients of a
// removed rule, and those that trust the clients of a restored block.
func (d *Draft) warnOfOtherClientRules() error {
	spec, err := view[waap.Spec](d)
	if err != nil {
		return err
	}
	remaining := rules.InSpec(d.Base.Ref, &spec, rules.ClientKinds()...)
	for _, change := range rules.Diff(d.Draft, d.now) {
		switch {
		case !slices.Contains(rules.ClientKinds(), change.Kind): // it is not about a client
		case change.Old != nil && change.New == nil:
			d.warnOfSuccessors([]rules.Rule{*change.Old}, remaining)
		case change.New != nil && change.Kind == rules.Blocked:
			for _, client := range change.New.Match.Clients {
				d.warnOfTrust(&spec, client)
			}
		}
	}
	return nil
}

func (d *Draft) conflict(why string) error {
	return fault.New(fault.RevertConflict, "the change to %s cannot be undone: %s", d.Base.Ref, why).
		Then("revert any later plan that changed it first; or look at the object, and plan what is needed")
}

// reconcilePrefixes completes the undoing of a prefix set. The diff goes by entry, but XC may
// have copied a prefix into the set's other member, and a person may have put one back.
func (d *Draft) reconcilePrefixes() error {
	held := prefixesIn(object.At[object.Doc](d.Base.Doc, "spec"))
	left := prefixesIn(d.spec())
	for _, prefix := range held {
		isThis := func(other netip.Prefix) bool { return other == prefix }
		copiesHeld := len(filter(held, isThis))
		copiesLeft := len(filter(left, isThis))
		if copiesLeft > copiesHeld {
			return d.conflict(prefix.String() + " is in the set again")
		}
		if copiesLeft < copiesHeld {
			d.removePrefix(prefix)
		}
	}
	return nil
}
