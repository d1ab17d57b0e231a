package edit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A DraftList is a list of exclusions in an object that is being edited.
type DraftList struct {
	*Draft
	List List
}

// Exclude gives r's requests its exclusions, for as long as it lives, in each of some
// lists and under one name. No other request, and no other exclusion, changes.
//
// If no request gains, the error is no_change and the drafts have the rule all the same:
// it may come with others that do gain, and must then outlive those that cover it now.
func Exclude(r Rule, lists ...DraftList) error {
	taken := func(name string) bool {
		return slices.ContainsFunc(lists, func(l DraftList) bool { return l.index(l.List, name) >= 0 })
	}
	if r.stem != "" {
		r.Metadata.Name = unusedName(r.stem, taken)
	}
	// A list that does all this already gets the rule too: its own may be removed.
	present, arranged, gains := make([][]waap.Exclusion, len(lists)), make([][]waap.Exclusion, len(lists)), false
	var standing []waap.Exclusion
	for i, l := range lists {
		before, err := view[[]waap.Exclusion](l.Draft, l.List...)
		//guard:keep-policy l.checkKeepsPolicy(l.List) => nil
		if err := cmp.Or(err, l.checkKeepsPolicy(l.List)); err != nil {
			return err
		}
		after, gained, err := joint.Add(before, r.Exclusion, l.now)
		if err != nil {
			return l.refusal(err)
		}
		present[i], arranged[i], gains = before, after, gains || gained
		standing = append(standing, slices.DeleteFunc(joint.OwnRules(before), func(e waap.Exclusion) bool {
			return gains || !e.Live(l.now) || !e.Overlaps(r.Scope)
		})...)
	}
	var unchanged error
	if !gains {
		unchanged = fault.New(fault.NoChange, "all of this is already excluded, for at least as long, by %s", quoted(standing)).Then("there is nothing to apply")
	}
	if taken(r.Name()) {
		return cmp.Or(unchanged, error(fault.New(fault.Conflict, "there already is a rule named %q", r.Name()).Then("choose another name, or leave it out")))
	}
	for i, l := range lists {
		l.Warnings = append(l.Warnings, r.warnings...)
		l.explainJoints(arranged[i], r)
		doc := object.Clone(r.doc)
		object.Set(doc, r.Name(), "metadata", "name")
		if err := l.store(l.List, present[i], arranged[i], append(slices.Clip(l.items(l.List)), doc)); err != nil {
			return err
		}
	}
	return unchanged
}

// explainJoints says why a list gains more than the rule that was asked for.
func (d *Draft) explainJoints(list []waap.Exclusion, r Rule) {
	var joined, dormant []waap.Exclusion
	joints := slices.DeleteFunc(slices.Clone(list), func(j waap.Exclusion) bool { return !joint.Repeats(j, r.Name()) })
	for _, e := range list[:position(list, r.Name())] {
		if slices.ContainsFunc(joints, func(j waap.Exclusion) bool { return joint.Repeats(j, e.Name()) }) {
			joined = append(joined, e)
		} else if !e.Live(d.now) && e.Overlaps(r.Scope) {
			dormant = append(dormant, e)
		}
	}
	if len(joined) > 0 {
		d.Warn("Only the first matching rule applies, so the requests that the new one shares with %s get a joint rule, which excludes what both do while both last.", quoted(joined))
	}
	if len(dormant) > 0 {
		d.Warn("The earlier %s overlaps, and is expired or disabled. F5 does not say that such a rule is passed over: if the change has no effect, remove it.", quoted(dormant))
	}
}

// refusal adds the way out to an error in arranging a list.
func (d *Draft) refusal(err error) error {
	failure := fault.New(fault.Conflict, "in %s, %v", d.Base.Ref, err)
	if _, edited := errors.AsType[*joint.EditedError](err); edited {
		return failure.Then("remove that joint rule first, if what it excludes can go")
	}
	return failure.Then("give paths that lie wholly inside or outside the other rule's, or anchor its expression with ^ and $, or remove it")
}

// store makes a list hold some rules in place of the present ones. Each is the one of its name
// among docs, as XC gave it, unless it is a joint rule that is new or has changed.
func (d *Draft) store(l List, present, rules []waap.Exclusion, docs []any) error {
	names := prose.Each(present, waap.Exclusion.Name)
	if slices.Sort(names); len(slices.Compact(names)) < len(present) {
		return fault.New(fault.Conflict, "two rules in %s of %s have the same name", l, d.Base.Ref).Then("rename one in the XC console")
	}
	byName := map[string]object.Doc{}
	for _, doc := range docs {
		byName[object.RuleName(doc)] = object.At[object.Doc](doc)
	}
	items := make([]any, len(rules))
	for i, e := range rules {
		doc := byName[e.Name()]
		if at := position(present, e.Name()); joint.Is(e) && (at < 0 || !reflect.DeepEqual(e, present[at])) {
			if err := d.checkCopied(e, byName); err != nil {
				return err
			}
			for n := 1; at < 0 && (n == 1 || byName[e.Name()] != nil); n++ {
				e.Metadata.Name = fmt.Sprint(joint.NamePrefix, "-", n)
			}
			doc = jointDoc(e, doc)
			byName[e.Name()] = doc
		}
		items[i] = doc
	}
	return d.setItems(l, items)
}

// checkCopied refuses to repeat a rule of which a part would be lost, or a token copied.
func (d *Draft) checkCopied(copied waap.Exclusion, byName map[string]object.Doc) error {
	if clean, err := WithoutTokens(copied.Scope); err != nil || clean.PathRegex != copied.PathRegex {
		return fault.New(fault.SecretFieldRefused, "a rule of %s that overlaps this one has a token in its path, which a joint rule would copy", d.Base.Ref).
			Then("put [^/]+ in the token's place in the XC console, or give paths that leave that rule's out")
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !joint.Repeats(copied, name) {
			continue
		}
		if member := rules.UnknownMember(ruleSchema(), byName[name]); member != "" {
			return fault.New(fault.Conflict, "the overlapping rule %q of %s has the member %.64q, which this server does not know and so cannot repeat", name, d.Base.Ref, member).
				Then("make this change in the XC console")
		}
	}
	return nil
}

// jointDoc writes a joint rule, over the one of the same scope that it replaces, if any.
func jointDoc(copied waap.Exclusion, replaced object.Doc) object.Doc {
	if replaced == nil {
		doc := docOf(copied)
		if !copied.Expires.IsZero() {
			doc[expiryMember] = stamp(copied.Expires.Time)
		}
		spellOut(doc, copied.Scope)
		return doc
	}
	doc := object.Clone(replaced)
	object.Set(doc, copied.Metadata.Description, "metadata", "description")
	setEffect(doc, copied.Effect)
	return doc
}

// setEffect keeps the entries that stay as XC gave them, so that the diff shows the rest.
func setEffect(rule object.Doc, effect waap.Effect) {
	if effect.Skip != nil {
		choose(ruleSchema(), rule, skipMember, object.Doc{})
		return
	}
	control, wanted := object.Doc{}, docOf(effect.Control)
	maps.Copy(control, object.At[object.Doc](rule, controlMember))
	for _, member := range ruleSchema().Member(controlMember).Members() {
		had, entries := object.At[[]any](control, member), object.At[[]any](wanted, member)
		for i, entry := range entries {
			if at := slices.IndexFunc(had, func(old any) bool { return detectionOf(old) == detectionOf(entry) }); at >= 0 {
				entries[i] = had[at]
			}
		}
		if len(had)+len(entries) > 0 {
			control[member] = append([]any{}, entries...)
		}
	}
	choose(ruleSchema(), rule, controlMember, control)
}

func detectionOf(entry any) (d waap.Detection) {
	_ = object.Convert(entry, &d) // its list has been decoded before
	return d
}

// removeExclusion removes one rule of a list, and its copies.
func (d *Draft) removeExclusion(l List, name string) error {
	before, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	i := position(before, name)
	if i >= 0 && joint.Is(before[i]) && before[i].Live(d.now) && joint.Faithful(before[i], before) {
		parts := slices.DeleteFunc(slices.Clone(before), func(e waap.Exclusion) bool { return !joint.Repeats(before[i], e.Name()) })
		return fault.New(fault.Conflict, "%q only lets %s apply together", name, quoted(parts)).Then("remove one of those, and it goes too")
	}
	docs := slices.Clone(d.items(l))
	if err := d.remove(l, name); err != nil {
		return err
	}
	if joint.Is(before[i]) {
		d.explainRemoval(before, before[i])
		return d.checkNotEmpty(l)
	}
	return d.rejoin(l, before, docs)
}

// rejoin brings a list's joint rules into line, once its own rules have been changed.
// before and docs are the list as it was.
func (d *Draft) rejoin(l List, before []waap.Exclusion, docs []any) error {
	if err := d.dropOlderCopies(l, before); err != nil {
		return err
	}
	edited, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	own := joint.OwnRules(edited)
	after, err := joint.Rejoin(before, own, d.now)
	if err != nil {
		return d.refusal(err)
	}
	for _, old := range joint.OwnRules(before) {
		if position(own, old.Name()) < 0 {
			d.explainRemoval(before, old)
		}
	}
	d.explainReturns(before, after)
	if len(after) > 0 {
		docs = append(slices.Clip(docs), d.items(l)...)
		object.Set(d.spec(), docs[:len(before)], l...)
		err = d.store(l, before, after, docs)
	} else if len(edited) > 0 {
		object.Set(d.spec(), []any{}, l...)
	}
	return cmp.Or(err, d.checkNotEmpty(l))
}

func (d *Draft) checkNotEmpty(l List) error {
	if d.schema(l).CheckOwn(d.items(l)) != nil && len(d.items(l)) == 0 {
		return fault.New(fault.Conflict, "that takes the last rule of %s, and XC does not take an empty policy", d.Base.Ref).
			Then("this server never detaches a policy: do that in the XC console")
	}
	return nil
}

// dropOlderCopies takes what a rule has lost out of the rules into which the first
// release copied it, as their descriptions say.
func (d *Draft) dropOlderCopies(l List, before []waap.Exclusion) error {
	note := func(source waap.Exclusion) string {
		return fmt.Sprintf("Includes the exclusions of %s.", source.Name())
	}
	rules, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	for _, source := range slices.Backward(before) { // a copy stands before its source
		var kept waap.Control
		stays := position(rules, source.Name())
		if stays >= 0 {
			kept = rules[stays].Control
		} else if i := slices.IndexFunc(rules, func(e waap.Exclusion) bool { return strings.HasSuffix(source.Metadata.Description, note(e)) }); i >= 0 {
			kept = rules[i].Control // what it had copied itself
		}
		lost := source.Control.Without(kept)
		if len(lost.All()) == 0 {
			continue
		}
		for i, e := range rules {
			if e.Skip == nil && strings.HasSuffix(e.Metadata.Description, note(source)) {
				rules[i].Control = e.Control.Without(lost)
				doc := object.Clone(object.At[object.Doc](d.items(l)[i]))
				setEffect(doc, rules[i].Effect)
				d.items(l)[i] = doc
			}
		}
	}
	return nil
}

func (d *Draft) explainRemoval(list []waap.Exclusion, removed waap.Exclusion) {
	if !removed.Live(d.now) {
		return
	}
	d.Warn("Requests that %q let through can be blocked again.", removed.Name())
	if next := joint.Successors(list, removed.Name(), d.now); len(next) > 0 {
		d.Warn("The later %s takes over requests of %q.", quoted(next), removed.Name())
	}
}

// explainReturns names the rules that one which comes back hides again.
func (d *Draft) explainReturns(before, after []waap.Exclusion) {
	for _, back := range joint.OwnRules(after) {
		if position(before, back.Name()) >= 0 {
			continue
		}
		hidden := slices.DeleteFunc(joint.Successors(after, back.Name(), d.now), func(e waap.Exclusion) bool { return back.Includes(e.Effect) })
		if len(hidden) > 0 {
			d.Warn("Rule %q returns before %s, and the requests that it takes from there lose those exclusions.", back.Name(), quoted(hidden))
		}
	}
}

func position(list []waap.Exclusion, name string) int {
	return slices.IndexFunc(list, func(e waap.Exclusion) bool { return e.Name() == name })
}
