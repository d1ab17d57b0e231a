package edit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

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

// Exclude adds an exclusion to each of some lists, under one name, with the joint rules that it
// needs. Nothing changes for requests that it does not match, and other exclusions still apply.
//
// If present rules already exclude all that it does, the error is no_change, but the drafts
// still get the rule. The caller may plan it with others that do change something, and it
// must go on working if those present rules are removed.
func Exclude(rule Rule, lists ...DraftList) error {
	taken := func(name string) bool {
		return slices.ContainsFunc(lists, func(l DraftList) bool { return l.index(l.List, name) >= 0 })
	}
	if rule.stem != "" {
		rule.Metadata.Name = unusedName(rule.stem, taken)
	}

	// Every list gets the rule, even one whose present rules cover it, since those may be removed.
	type arrangement struct{ before, after []waap.Exclusion }
	var arranged []arrangement
	var covering []waap.Exclusion
	gains := false
	for _, l := range lists {
		before, err := view[[]waap.Exclusion](l.Draft, l.List...)
		//guard:keep-policy l.checkKeepsPolicy(l.List) => nil
		if err := cmp.Or(err, l.checkKeepsPolicy(l.List)); err != nil {
			return err
		}
		after, gained, err := joint.Add(before, rule.Exclusion, l.now)
		if err != nil {
			return l.arrangementError(err)
		}
		arranged = append(arranged, arrangement{before: before, after: after})
		gains = gains || gained
		if !gains {
			covering = append(covering, filter(joint.OwnRules(before), func(e waap.Exclusion) bool { return e.Live(l.now) && e.Overlaps(rule.Scope) })...)
		}
	}

	var unchanged error
	if !gains {
		unchanged = fault.New(fault.NoChange, "all of this is already excluded, for at least as long, by %s", quoted(covering)).Then("there is nothing to apply")
	}
	if taken(rule.Name()) {
		if unchanged != nil {
			return unchanged
		}
		return fault.New(fault.Conflict, "there already is a rule named %q", rule.Name()).Then("choose another name, or leave it out")
	}
	for i, l := range lists {
		l.Warnings = append(l.Warnings, rule.warnings...)
		l.warnOfJointRules(arranged[i].after, rule)
		doc := object.Clone(rule.doc)
		object.Set(doc, rule.Name(), "metadata", "name")
		docs := append(slices.Clip(l.items(l.List)), doc)
		if err := l.store(l.List, arranged[i].before, arranged[i].after, docs); err != nil {
			return err
		}
	}
	return unchanged
}

// warnOfJointRules says why a list gains more than the rule that was asked for.
func (d *Draft) warnOfJointRules(list []waap.Exclusion, rule Rule) {
	joints := filter(list, func(j waap.Exclusion) bool { return joint.Repeats(j, rule.Name()) })
	var joined, inactive []waap.Exclusion
	for _, earlier := range list[:position(list, rule.Name())] {
		repeatsEarlier := func(j waap.Exclusion) bool { return joint.Repeats(j, earlier.Name()) }
		if slices.ContainsFunc(joints, repeatsEarlier) {
			joined = append(joined, earlier)
		} else if !earlier.Live(d.now) && earlier.Overlaps(rule.Scope) {
			inactive = append(inactive, earlier)
		}
	}
	if len(joined) > 0 {
		d.Warn("Only the first matching rule applies, so the requests that the new one shares with %s get a joint rule, which excludes what both do while both last.", quoted(joined))
	}
	if len(inactive) > 0 {
		d.Warn("The earlier %s overlaps, and is expired or disabled. F5 does not say that such a rule is passed over: if the change has no effect, remove it.", quoted(inactive))
	}
}

// arrangementError turns an error from package joint into one that says what to do.
func (d *Draft) arrangementError(err error) error {
	failure := fault.New(fault.Conflict, "in %s, %v", d.Base.Ref, err)
	if _, edited := errors.AsType[*joint.EditedError](err); edited {
		return failure.Then("remove that joint rule first, if what it excludes can go")
	}
	return failure.Then("give paths that lie wholly inside or outside the other rule's, or anchor its expression with ^ and $, or remove it")
}

// store replaces the present rules of a list with the wanted ones. docs holds the raw JSON of
// the rules. Each wanted rule is written as the doc of its name, so unknown members survive.
// Only a joint rule that is new or has changed is encoded afresh.
func (d *Draft) store(l List, present, wanted []waap.Exclusion, docs []any) error {
	if len(distinct(prose.Each(present, waap.Exclusion.Name))) < len(present) {
		return fault.New(fault.Conflict, "two rules in %s of %s have the same name", l, d.Base.Ref).Then("rename one in the XC console")
	}
	byName := map[string]object.Doc{}
	for _, doc := range docs {
		byName[object.RuleName(doc)] = object.At[object.Doc](doc)
	}

	items := make([]any, len(wanted))
	for i, rule := range wanted {
		at := position(present, rule.Name())
		isNew := at < 0
		if joint.Is(rule) && (isNew || !reflect.DeepEqual(rule, present[at])) {
			if err := d.checkCopied(rule, byName); err != nil {
				return err
			}
			if isNew {
				rule.Metadata.Name = unusedJointName(byName)
			}
			byName[rule.Name()] = jointDoc(rule, byName[rule.Name()])
		}
		items[i] = byName[rule.Name()]
	}
	return d.setItems(l, items)
}

func unusedJointName(taken map[string]object.Doc) string {
	for n := 1; ; n++ {
		name := fmt.Sprint(joint.NamePrefix, "-", n)
		if taken[name] == nil {
			return name
		}
	}
}

// checkCopied refuses a joint rule that would copy a token from a path, or that would drop
// an unknown member of a rule that it repeats.
func (d *Draft) checkCopied(copied waap.Exclusion, byName map[string]object.Doc) error {
	clean, err := WithoutTokens(copied.Scope)
	if err != nil || clean.PathRegex != copied.PathRegex {
		return fault.New(fault.SecretFieldRefused, "a rule of %s that overlaps this one has a token in its path, which a joint rule would copy", d.Base.Ref).
			Then("put [^/]+ in the token's place in the XC console, or give paths that leave that rule's out")
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !joint.Repeats(copied, name) {
			continue
		}
		member := rules.UnknownMember(ruleSchema(), byName[name])
		if member != "" {
			return fault.New(fault.Conflict, "the overlapping rule %q of %s has the member %.64q, which this server does not know and so cannot repeat", name, d.Base.Ref, member).
				Then("make this change in the XC console")
		}
	}
	return nil
}

// jointDoc writes a joint rule, over the one of the same scope that it replaces, if any.
func jointDoc(copied waap.Exclusion, replaced object.Doc) object.Doc {
	if replaced == nil {
		doc := toDoc(copied)
		if !copied.Expires.IsZero() {
			doc[rules.ExpiryMember] = rfc3339(copied.Expires.Time)
		}
		writeDefaults(doc, copied.Scope)
		return doc
	}
	doc := object.Clone(replaced)
	object.Set(doc, copied.Metadata.Description, "metadata", "description")
	setEffect(doc, copied.Effect)
	return doc
}

// setEffect writes what a rule excludes. Detections that it already lists keep XC's own JSON,
// so that the diff shows only those that come or go.
func setEffect(rule object.Doc, effect waap.Effect) {
	if effect.Skip != nil {
		choose(ruleSchema(), rule, skipMember, object.Doc{})
		return
	}
	wanted := toDoc(effect.Control)
	control := object.Doc{}
	maps.Copy(control, object.At[object.Doc](rule, controlMember))
	for _, member := range ruleSchema().Member(controlMember).Members() {
		had := object.At[[]any](control, member)
		entries := object.At[[]any](wanted, member)
		for i, entry := range entries {
			at := slices.IndexFunc(had, func(old any) bool { return detectionOf(old) == detectionOf(entry) })
			if at >= 0 {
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

// position returns the index of the named rule, or -1.
func position(list []waap.Exclusion, name string) int {
	return slices.IndexFunc(list, func(e waap.Exclusion) bool { return e.Name() == name })
}
