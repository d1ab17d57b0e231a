package edit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Positions in a list count from 1. These two are special.
const (
	noPosition   = 0  // none was given
	lastPosition = -1 // the end of the list
)

// ParsePosition reads a position in a list: a number from 1, first or last. Empty text gives 0.
func ParsePosition(text string) (int, error) {
	switch text {
	case "":
		return noPosition, nil
	case "first":
		return 1, nil
	case "last":
		return lastPosition, nil
	}
	position, err := strconv.Atoi(text)
	if err != nil || position < 1 {
		return 0, fault.Invalid("position %.40q is not a place in the list", text).Then("write it as first, last or a number from 1")
	}
	return position, nil
}

// policiesInForce returns the load balancer's service policies. If it inherits them from
// its namespace, this also writes them into the draft as a list of its own.
func (d *Draft) policiesInForce(inherited []object.Ref, tenant string) ([]object.Ref, error) {
	choice, err := view[waap.PolicyChoice](d)
	if err != nil || choice.OwnPolicies != nil {
		return waap.ResolveAll(choice.Own(), catalog.ServicePolicy, d.Base.Namespace), err
	}
	if choice.InheritsPolicies() {
		d.Warn("The load balancer gets a list of its own, and no longer follows changes to its namespace's active policies.")
	} else {
		inherited = nil
	}
	var references []any
	//guard:keep-policies range inherited => range inherited[:0]
	for _, policy := range inherited {
		references = append(references, referenceTo(policy, tenant))
	}
	choose(d.Base.Kind.Schema(), d.spec(), rules.SitePolicies[0], object.Doc{rules.SitePolicies[1]: references})
	return inherited, nil
}

// referenceTo returns XC's reference to an object. F5's built-in objects belong to F5's tenant, not the user's.
func referenceTo(to object.Ref, tenant string) object.Doc {
	if strings.HasPrefix(to.Name, "ves-io-") && to.Protected() {
		tenant = "ves-io"
	}
	return object.Doc{"name": to.Name, "namespace": to.Namespace, "tenant": tenant}
}

// AttachPolicy puts a service policy among those in force, or moves it: by default to
// the front, where no other can keep requests from it.
func (d *Draft) AttachPolicy(policy object.Ref, position int, inherited []object.Ref, tenant string) error {
	inForce, err := d.policiesInForce(inherited, tenant)
	if err != nil {
		return err
	}
	var reference any = referenceTo(policy, tenant)
	was := slices.Index(inForce, policy)
	if was >= 0 {
		reference = d.items(rules.SitePolicies)[was]
		d.removeAt(rules.SitePolicies, was)
	}
	others := len(d.items(rules.SitePolicies))
	at := max(0, position-1)
	if position == lastPosition {
		at = others
	}
	switch {
	case at > others:
		return fault.Invalid("position %d is past the end of the list, which has %s", position, prose.Count(others, "other")).Then("use 1 to %d", others+1)
	case was >= 0 && (position == noPosition || at == was):
		return fault.New(fault.NoChange, "%s is in force on %s already, at position %d", policy, d.Base.ID(), was+1).Then("give another position to move it")
	}
	return d.insertItem(rules.SitePolicies, at, reference, "detach one first, and plan this with add_to")
}

// DetachPolicy takes a service policy out of those in force. Detaching the last one leaves
// the site with none. It does not go back to inheriting, which would bring in other policies.
func (d *Draft) DetachPolicy(namespace, name string, inherited []object.Ref, tenant string) error {
	inForce, err := d.policiesInForce(inherited, tenant)
	if err != nil {
		return err
	}
	named := func(p object.Ref) bool { return p.Name == name && (namespace == "" || p.Namespace == namespace) }
	i := slices.IndexFunc(inForce, named)
	switch {
	case i < 0:
		return fault.New(fault.NotFound, "no service policy named %.64q is in force on %s", name, d.Base.ID()).
			Then("those in force are: %s", cmp.Or(prose.List(prose.Each(inForce, object.Ref.ID)), "none"))
	case slices.ContainsFunc(inForce[i+1:], named):
		return fault.Invalid("two service policies named %s are in force on %s", name, d.Base.ID()).Then("give policy_namespace")
	case len(inForce) == 1:
		d.Choose("no_service_policies")
	default:
		d.removeAt(rules.SitePolicies, i)
	}
	return nil
}

// WarnOfPolicyOrder says which policies of a site, as the draft leaves it, no request reaches.
func (d *Draft) WarnOfPolicyOrder(site *waap.Site) {
	inForce, _ := site.Policies(d.now) // a policy that cannot be read is reported as a risk elsewhere
	for _, p := range inForce {
		if p.Behind != (object.Ref{}) {
			d.Warn("No request reaches %s, because %s decides them all first.", p.To.ID(), p.Behind.ID())
		}
	}
}
