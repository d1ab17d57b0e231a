package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The lists of exclusions. A load balancer's older list has the name of a policy's.
var (
	InlineExclusions = List{"waf_exclusion", "waf_exclusion_inline_rules", "rules"}
	PlainExclusions  = List{"waf_exclusion_rules"}
	ExclusionLists   = []List{InlineExclusions, PlainExclusions}
)

// KeepsPolicy refuses to edit the inline rules of a load balancer that has gained
// a policy since its list was chosen: writing them would detach it.
func (d *Draft) KeepsPolicy(l List) error {
	if slices.Equal(l, InlineExclusions) && object.At[any](d.spec(), "waf_exclusion", "waf_exclusion_policy") != nil {
		return fault.New(fault.Conflict, "%s changed while it was being read", d.Base.Ref).Then("plan again")
	}
	return nil
}

// AddExclusion places r so that no request loses an exclusion and none outside
// its scope gains one: only the first rule that matches a request applies.
// fixing, if set, is a request that must then pass.
func (d *Draft) AddExclusion(l List, r Rule, fixing *waap.Request) error {
	rules, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(rules, func(e waap.Exclusion) bool { return e.Live(d.now) && e.Covers(r.Scope) })
	if at < 0 {
		at = len(rules)
	}
	if err := d.checkEarlier(rules[:at], r, fixing); err != nil {
		return err
	}
	d.warnOfReach(r)
	if at == len(rules) {
		return d.place(l, at, r)
	}
	cover, coverDoc := rules[at], object.At[object.Doc](d.items(l)[at])
	switch {
	case cover.Includes(r.Effect):
		return d.alreadyExcluded(cover)
	//guard:merge-scope r.Covers(cover.Scope) => true
	case r.Covers(cover.Scope) && cover.Expires.Equal(r.Expires.Time):
		d.Warn("Rule %q has the same scope and expiry, so the exclusions are added to it.", cover.Name())
		d.merge(l, coverDoc, r.Skip, r.Control.Without(cover.Control))
		return nil
	}
	//guard:inherit d.inherit(l, &r, cover, coverDoc) =>
	d.inherit(l, &r, cover, coverDoc)
	return d.place(l, at, r)
}

// warnOfReach points out where a rule means more, or less, than it seems to.
func (d *Draft) warnOfReach(r Rule) {
	if strings.ContainsAny(r.PathPrefix, "*?") {
		d.Warn("A path prefix is literal: * is no wildcard in it, and a path has no query.")
	}
	if slices.ContainsFunc(r.Control.All(), waap.Detection.Unplaced) {
		d.Warn("An entry with no context applies to the whole request, and one with no context_name to every parameter, header or cookie.")
	}
}

func (d *Draft) alreadyExcluded(by waap.Exclusion) error {
	until := ""
	if !by.Expires.IsZero() {
		until = ", until " + stamp(by.Expires.Time)
	}
	return fault.New(fault.NoChange, "rule %q of %s already excludes all of this%s", by.Name(), d.Base.Ref, until).Then("there is nothing to apply")
}

// checkEarlier looks at the rules that will stand before r, and keep their requests.
func (d *Draft) checkEarlier(earlier []waap.Exclusion, r Rule, fixing *waap.Request) error {
	var live, dormant []waap.Exclusion
	for _, e := range earlier {
		var may, certain bool
		if fixing != nil {
			may, certain = e.Match(*fixing)
		}
		switch {
		case !e.Overlaps(r.Scope):
		case !e.Live(d.now):
			dormant = append(dormant, e)
		case certain && e.Includes(r.Effect):
			return d.alreadyExcluded(e)
		case !may || e.Includes(r.Effect):
			live = append(live, e)
		default:
			return fault.New(fault.Conflict, "the earlier rule %q takes this request first and does not exclude all that it tripped, so it would still be blocked", e.Name()).
				Then("give a rule with the same scope and expiry as that one, which adds to it, or remove it")
		}
	}
	if len(live) > 0 {
		d.Warn("Requests that match the earlier %s stay there, and do not get the new exclusions.", quoted(live))
	}
	if len(dormant) > 0 {
		d.Warn("The earlier %s overlaps, and is expired or disabled. F5 does not say that such a rule is passed over: if the change has no effect, remove it.", quoted(dormant))
	}
	return nil
}

// merge widens the effect of the rule in doc.
func (d *Draft) merge(l List, doc object.Doc, skip *waap.Marker, more waap.Control) {
	if skip != nil {
		choose(d.schema(l).Item(), doc, skipMember, object.Doc{})
		return
	}
	for member, added := range docOf(more) {
		object.Set(doc, append(object.At[[]any](doc, controlMember, member), object.At[[]any](added)...), controlMember, member)
	}
}

// inherit prepares r to go just before cover, whose requests it will take.
func (d *Draft) inherit(l List, r *Rule, cover waap.Exclusion, coverDoc object.Doc) {
	if r.Skip == nil {
		// Raw, so that a member which this server does not know fails the plan's
		// checks and is not lost.
		copied := object.Clone(object.At[object.Doc](coverDoc, controlMember))
		for member, value := range copied {
			if object.Unset(value) {
				delete(copied, member)
			}
		}
		r.doc[controlMember] = copied
		d.merge(l, r.doc, nil, r.Control.Without(cover.Control))
	}
	note := fmt.Sprintf("Includes the exclusions of %s.", cover.Name())
	object.Set(r.doc, strings.TrimSpace(r.Metadata.Description+" "+note), "metadata", "description")
	d.Warn("Rule %q covers the same requests, so the new rule goes just before it and includes its exclusions.", cover.Name())
	if !outlasts(cover.Expires.Time, r.Expires.Time) {
		r.doc[expiryMember] = stamp(cover.Expires.Time)
		d.Warn("The new rule expires with %q, at %s, or the copied exclusions would outlive it.", cover.Name(), stamp(cover.Expires.Time))
	}
}

func (d *Draft) place(l List, at int, r Rule) error {
	if !r.named {
		object.Set(r.doc, d.freshName(l, "exclude-"+cmp.Or(strings.Trim(r.PathPrefix, "/"), r.Domain)), "metadata", "name")
	} else if d.index(l, r.Name()) >= 0 {
		return fault.New(fault.Conflict, "%s already has a rule named %q", d.Base.Ref, r.Name()).Then("choose another name, or leave it out")
	}
	return d.insert(l, at, r.doc)
}

// RemoveExclusion removes one rule of a list.
func (d *Draft) RemoveExclusion(l List, name string) error {
	before, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	if err := d.remove(l, name); err != nil {
		return err
	}
	if err := d.schema(l).CheckOwn(d.items(l)); err != nil {
		return fault.New(fault.Conflict, "%q is the last rule of %s, and XC does not take an empty policy", name, d.Base.Ref).
			Then("this server never detaches a policy: do that in the XC console")
	}
	if before[position(before, name)].Live(d.now) {
		d.Warn("Requests that %q let through can be blocked again.", name)
	}
	d.explainOrder(before, slices.DeleteFunc(slices.Clone(before), func(e waap.Exclusion) bool { return e.Name() == name }))
	return nil
}

// explainOrder says what first match makes of rules that go, shrink or come back.
func (d *Draft) explainOrder(before, after []waap.Exclusion) {
	for _, old := range waap.OnlyIn(before, after) {
		lost := old.Control
		if i := position(after, old.Name()); i >= 0 {
			lost = lost.Without(after[i].Control)
		} else if heirs := waap.Heirs(before, old.Name(), d.now); len(heirs) > 0 {
			d.Warn("The later %s takes over requests of %q.", quoted(heirs), old.Name())
		}
		copies := slices.DeleteFunc(slices.Clone(before[:position(before, old.Name())]), func(e waap.Exclusion) bool {
			return !e.Live(d.now) || !old.Covers(e.Scope) || len(lost.Without(e.Control).All()) == len(lost.All())
		})
		if len(copies) > 0 {
			d.Warn("Copies of the exclusions of %q stay in %s.", old.Name(), quoted(copies))
		}
	}
	for _, back := range waap.OnlyIn(after, before) {
		hidden := slices.DeleteFunc(waap.Heirs(after, back.Name(), d.now), func(e waap.Exclusion) bool { return back.Includes(e.Effect) })
		if len(hidden) > 0 && position(before, back.Name()) < 0 {
			d.Warn("Rule %q returns before %s, and the requests that it takes from there lose those exclusions.", back.Name(), quoted(hidden))
		}
	}
}

func position(list []waap.Exclusion, name string) int {
	return slices.IndexFunc(list, func(e waap.Exclusion) bool { return e.Name() == name })
}
