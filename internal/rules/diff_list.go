package rules

import (
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An entryChange is an entry of a list that was added, removed or edited.
type entryChange struct {
	// old and new are nil if the entry is not in that version.
	old, new           any
	oldIndex, newIndex int
}

// changedEntries pairs the entries of two versions of a list, by name if all have one and
// otherwise by content, or by position if they are only renamed. Removals come first.
// moved says that the order of the rest differs.
func changedEntries(before, after []any) (changes []entryChange, moved bool) {
	renamed := renamedEntries(before, after)
	if len(renamed) > 0 {
		return renamed, false
	}
	indexOf := func(entries []any, name string) int {
		return slices.IndexFunc(entries, func(entry any) bool { return object.RuleName(entry) == name })
	}
	edited := map[string]bool{}
	// Compute compares objects, so each list is wrapped in one.
	for _, c := range diff.Compute(object.Doc{"": before}, object.Doc{"": after}) {
		switch {
		case len(c.Path) > 1: // inside a named entry
			name := c.Path[1].Key
			if !edited[name] {
				edited[name] = true
				i := indexOf(before, name)
				j := indexOf(after, name)
				changes = append(changes, entryChange{old: before[i], oldIndex: i, new: after[j], newIndex: j})
			}
		case c.Op == diff.Move:
			moved = true
		case c.Op == diff.Add:
			changes = append(changes, entryChange{new: c.New, newIndex: c.To.Index})
		default:
			changes = append(changes, entryChange{old: c.Old, oldIndex: c.From.Index})
		}
	}
	return changes, moved
}

// renamedEntries returns the entries whose metadata differs, if nothing else in the list does.
func renamedEntries(before, after []any) []entryChange {
	if len(before) != len(after) {
		return nil
	}
	var renamed []entryChange
	for i, old := range before {
		next := after[i]
		if object.Equal(old, next) {
			continue
		}
		named := object.RuleName(old) != "" && object.RuleName(next) != ""
		if !named || !object.Equal(withoutMetadata(old), withoutMetadata(next)) {
			return nil
		}
		renamed = append(renamed, entryChange{old: old, oldIndex: i, new: next, newIndex: i})
	}
	return renamed
}

// extractEntries takes both versions of a list out of what remains to be explained. If the member
// is not a list, it is left there, and both results are nil.
func (c *comparison) extractEntries(path Path) (before, after []any) {
	for _, spec := range []object.Doc{c.before, c.after} {
		value := object.At[any](spec, path...)
		_, isList := value.([]any)
		if value != nil && !isList {
			return nil, nil
		}
	}
	return object.At[[]any](extract(c.before, path...)), object.At[[]any](extract(c.after, path...))
}

// compareList adds a change for each rule of a list that comes, goes or is edited.
func (c *comparison) compareList(l list) {
	before, after := c.extractEntries(l.path)
	c.entries = versions{before: before, after: after}
	changes, moved := changedEntries(before, after)
	for _, entry := range changes {
		c.compareEntry(l, entry)
	}
	if moved {
		c.addOrderChange(l)
	}
	c.entries = versions{}
}

func (c *comparison) compareEntry(l list, entry entryChange) {
	oldRule, oldErr := c.readEntry(l, entry.old, entry.oldIndex)
	newRule, newErr := c.readEntry(l, entry.new, entry.newIndex)
	if oldErr != nil || newErr != nil {
		c.addUnexplained("spec." + l.path[0])
		return
	}
	sameContent := object.Equal(withoutExpiryOrMetadata(entry.old), withoutExpiryOrMetadata(entry.new))
	switch {
	case oldRule == nil, newRule == nil, !sameContent, oldRule.Live(c.now) != newRule.Live(c.now):
		c.addRuleChange(oldRule, newRule)
	case oldRule.Live(c.now) && !oldRule.Expires.Equal(newRule.Expires.Time):
		c.addExpiryChange(oldRule, newRule)
	case c.kind.derived != nil && c.kind.derived(newRule.Name()):
		sayJointRulesUpdated(c.addChange(Neutral))
	default:
		c.addChange(Neutral).say(clause{verb: "Edits the " + c.kind.noun, what: diff.Quote(newRule.Name()), link: "of", term: ", which changes no request"})
	}

	// An unknown member could make the rule mean anything. One that was there already is not this change's doing.
	schema := l.path.Schema(c.object.Kind).Item()
	unknown := UnknownMember(schema, entry.new)
	if schema != nil && unknown != "" && unknown != UnknownMember(schema, entry.old) {
		c.addUnexplained("the member " + diff.Quote(unknown) + " in spec." + l.path[0])
	}
}

// readEntry reads an entry of a list as a rule. It returns nil if entry is nil.
func (c *comparison) readEntry(l list, entry any, index int) (*Rule, error) {
	if entry == nil {
		return nil, nil
	}
	rule, err := l.read(entry)
	rule = rule.ofKind(c.kind).at(c.object, l.path, index)
	return &rule, err
}

func withoutMetadata(entry any) object.Doc {
	doc := object.Clone(object.At[object.Doc](entry))
	extract(doc, "metadata")
	return doc
}

func withoutExpiryOrMetadata(entry any) object.Doc {
	doc := withoutMetadata(entry)
	extract(doc, ExpiryMember)
	extract(doc, "spec", ExpiryMember)
	return doc
}

// ExpiryMember holds a rule's expiry, in the rule itself or in its spec.
const ExpiryMember = "expiration_timestamp"

// addRuleChange records that one rule goes and another comes in its place. Either may be nil.
func (c *comparison) addRuleChange(oldRule, newRule *Rule) {
	change := c.startRuleChange(oldRule, newRule)
	switch {
	case oldRule == nil:
	case oldRule.Live(c.now):
		if newRule == nil || !newRule.Replaces(*oldRule) {
			change.Direction |= oldRule.Action.direction().opposite()
		}
		oldRule.Action.removed(change, *oldRule)
	case newRule == nil && oldRule.Expired(c.now):
		change.say(clause{verb: "Removes the expired " + c.kind.noun, what: diff.Quote(oldRule.Name()), link: "from"})
	case newRule == nil:
		change.say(clause{verb: "Removes the disabled " + c.kind.noun, what: diff.Quote(oldRule.Name()), link: "from"})
	}
	if newRule != nil {
		if newRule.Live(c.now) {
			change.Direction |= newRule.Action.direction()
		}
		newRule.Action.added(change, *newRule)
	}
	change.setPhase()
}

// addRuleChanges adds the difference between two sets of rules that have no place in a list.
func (c *comparison) addRuleChanges(before, after []Rule) {
	has := func(others []Rule, rule Rule) bool {
		return slices.ContainsFunc(others, func(other Rule) bool { return other.Name() == rule.Name() && other.Does() == rule.Does() })
	}
	unlisted := func(rule Rule) *Rule {
		rule.Kind = c.kind
		rule.In = c.object
		rule.Index = NoIndex
		return &rule
	}
	var none *Rule
	for _, rule := range before {
		if !has(after, rule) {
			c.addRuleChange(unlisted(rule), none)
		}
	}
	for _, rule := range after {
		if !has(before, rule) {
			c.addRuleChange(none, unlisted(rule))
		}
	}
}

// addExpiryChange records that a live rule ends at another time. A later expiry has the risks of
// adding the rule, and an earlier one those of removing it.
func (c *comparison) addExpiryChange(oldRule, newRule *Rule) {
	change := c.startRuleChange(oldRule, newRule)
	asAdded := Change{now: c.now, entries: c.entries}
	newRule.Action.added(&asAdded, *newRule)

	if newRule.Outlasts(oldRule.Rule) {
		change.Direction = newRule.Action.direction()
		newRule.Action.added(change, *newRule)
	} else {
		change.Direction = oldRule.Action.direction().opposite()
		oldRule.Action.removed(change, *oldRule)
	}
	change.setPhase()

	change.clauses = nil
	for _, sentence := range asAdded.clauses {
		sentence.term += ", in place of the present term"
		change.say(sentence)
	}
}

// startRuleChange starts a change that affects the requests of two rules, either of which may be nil.
func (c *comparison) startRuleChange(oldRule, newRule *Rule) *Change {
	change := c.addChange(Neutral)
	change.Old = oldRule
	change.New = newRule
	for _, rule := range change.rules() {
		change.Examples = append(change.Examples, rule.Match.example())
	}
	change.extendReach = func(ctx context.Context, t Tenant, reach *Reach) {
		for _, rule := range liveOnly(change.rules(), change.now) {
			if rule.Action.direction() != Neutral {
				reach.Requests.addMatchWithPrefixSets(ctx, t, rule.In.Namespace, rule.Match)
			}
		}
	}
	return change
}

func (c *comparison) addOrderChange(l list) {
	sentence := clause{verb: "Reorders", what: "the " + c.kind.noun + "s", link: "of"}
	if !c.kind.ordered {
		c.addChange(Neutral).say(sentence)
		return
	}
	change := c.addChange(EitherWay)
	change.affects((*Reach).everything)
	if c.onlyDerivedRulesMoved() {
		change.phase = excluding
		sayJointRulesUpdated(change)
		return
	}
	change.say(sentence)
	change.addRisk(UnjudgedChange, "It reorders spec.%s, in which only the first matching rule applies.", l.path)
}

func (c *comparison) onlyDerivedRulesMoved() bool {
	if c.kind.derived == nil {
		return false
	}
	isDerived := func(entry any) bool { return c.kind.derived(object.RuleName(entry)) }
	before := slices.DeleteFunc(slices.Clone(c.entries.before), isDerived)
	after := slices.DeleteFunc(slices.Clone(c.entries.after), isDerived)
	_, moved := changedEntries(before, after)
	return !moved
}

// UnknownMember returns the name of a member that is set in a rule and that its schema
// lacks, or "" if there is none.
func UnknownMember(schema *catalog.Schema, value any) string {
	for _, item := range object.At[[]any](value) {
		unknown := UnknownMember(schema.Item(), item)
		if unknown != "" {
			return unknown
		}
	}
	doc := object.At[object.Doc](value)
	for _, name := range slices.Sorted(maps.Keys(doc)) {
		if object.Unset(doc[name]) || name == "metadata" {
			continue
		}
		if schema.Member(name) == nil {
			return name
		}
		unknown := UnknownMember(schema.Member(name), doc[name])
		if unknown != "" {
			return unknown
		}
	}
	return ""
}
