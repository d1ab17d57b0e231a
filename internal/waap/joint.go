package waap

// Only the first exclusion that matches a request applies, so two that overlap cannot
// both hold by themselves. A joint rule stands before them, for the requests and the
// time that they share, and excludes what both do. Each exclusion so keeps a rule of its
// own, which says what was asked, and the joint rules follow from those.
//
// The marks that tell them apart are in the tenant's rules: they are a stored format.

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// JointName starts the name of every joint rule.
	JointName = "mcp-joint"
	// AddsNote ends the description of a rule that holds beside earlier ones. Any other
	// rule yields to them.
	AddsNote = "Additive."
	// MaxDescription is XC's limit.
	MaxDescription = 256

	joinsNote, joinsSeparator = "Joins ", " + "
	// maxEntries stops a list that could never fit XC's from growing further.
	maxEntries = 1024
)

// IsJoint reports whether the rule only repeats others.
func (r Rule) IsJoint() bool { return strings.HasPrefix(r.Name(), JointName) }

// Adds reports whether the rule is meant to hold beside earlier ones.
func (r Rule) Adds() bool { return strings.HasSuffix(r.Metadata.Description, AddsNote) }

// Joins reports whether r is a joint rule that repeats the named one.
func (r Rule) Joins(name string) bool {
	return r.IsJoint() && slices.Contains(digests(r.parts()), digest(name))
}

// parts returns the rules for which r stands, by name or by [digest].
func (r Rule) parts() []string {
	if !r.IsJoint() {
		return []string{r.Name()}
	}
	return strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.Metadata.Description, joinsNote), "."), joinsSeparator)
}

// digest stands for a name where a description has no room for the names.
func digest(name string) string {
	if strings.HasPrefix(name, "#") {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("#%x", sum[:4])
}

func digests(names []string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = digest(name)
	}
	return all
}

// identity is the same for rules that stand for the same others.
func (r Rule) identity() string { return strings.Join(digests(r.parts()), "") }

// outlasts reports whether r expires no earlier than other.
func (r Rule) outlasts(other Rule) bool {
	return r.Expires.IsZero() || (!other.Expires.IsZero() && !r.Expires.Before(other.Expires.Time))
}

// hides reports whether e, standing before other, leaves it no request at any time.
func (e Exclusion) hides(other Exclusion) bool {
	return e.outlasts(other.Rule) && e.Covers(other.Scope)
}

func (e Exclusion) sameReach(other Exclusion) bool { return e.hides(other) && other.hides(e) }

// appliesDespite reports whether rule i of a list has its effect although the earlier
// rule j covers it, or is a joint rule and so needs none of its own.
func appliesDespite(list []Exclusion, i, j int) bool {
	later, earlier := list[i], list[j]
	return later.IsJoint() || earlier.IsJoint() ||
		slices.ContainsFunc(list[:j], func(r Exclusion) bool { return r.Joins(later.Name()) })
}

// An OverlapError says that no rule can match just the requests that two others share.
type OverlapError struct{ Earlier, Later string }

func (e *OverlapError) Error() string {
	return fmt.Sprintf("%q and %q overlap in part, or may as XC reads a regular expression, and no rule can match just the requests that they share", e.Earlier, e.Later)
}

// An EditedJointError says that a joint rule no longer says what its parts do.
type EditedJointError struct{ Name string }

func (e *EditedJointError) Error() string {
	return fmt.Sprintf("the joint rule %q, or a rule that it repeats, was changed by other means", e.Name)
}

// An entry is a rule of a list that is being arranged.
type entry struct {
	Exclusion
	// inexact is set for a joint rule that is needed and cannot be written.
	inexact *OverlapError
}

func entries(list []Exclusion) []entry {
	all := make([]entry, len(list))
	for i, e := range list {
		all[i].Exclusion = e
	}
	return all
}

// join returns the joint rule of two, if they overlap. It is yet to get a name of its own.
func join(earlier entry, later Exclusion) (joint entry, overlap bool) {
	scope, shared := earlier.intersect(later.Scope)
	if shared == no {
		return entry{}, false
	}
	joint.Scope, joint.inexact = scope, earlier.inexact
	if shared != yes {
		joint.inexact = cmp.Or(joint.inexact, &OverlapError{strings.Join(earlier.parts(), joinsSeparator), later.Name()})
	}
	joint.Expires = later.Expires
	//guard:joint-expiry later.outlasts(earlier.Rule) => false
	if later.outlasts(earlier.Rule) {
		joint.Expires = earlier.Expires
	}
	if joint.Skip = cmp.Or(earlier.Skip, later.Skip); joint.Skip == nil {
		//guard:inherit earlier.Control.with(later.Control) => later.Control
		joint.Control = earlier.Control.with(later.Control)
	}
	describe := func(parts []string) string { return joinsNote + strings.Join(parts, joinsSeparator) + "." }
	parts := append(earlier.parts(), later.Name())
	joint.Metadata.Name, joint.Metadata.Description = JointName, describe(parts)
	if len(joint.Metadata.Description) > MaxDescription {
		joint.Metadata.Description = describe(digests(parts))
	}
	return joint, true
}

func (c Control) with(other Control) Control {
	more := other.Without(c)
	return Control{
		slices.Concat(c.Signatures, more.Signatures), slices.Concat(c.Violations, more.Violations),
		slices.Concat(c.AttackTypes, more.AttackTypes), slices.Concat(c.Bots, more.Bots),
	}
}

// add puts a joint rule before each rule that would keep some of e's requests from it,
// and e behind them all. It reports whether any request gains by that.
func add(list []entry, e Exclusion, now time.Time) (with []entry, gains bool) {
	var overlapping []entry
	hidden := func(rule Exclusion) bool {
		return slices.ContainsFunc(overlapping, func(earlier entry) bool { return earlier.inexact == nil && earlier.hides(rule) })
	}
	place := -1
	for _, old := range list {
		joint, overlap := join(old, e)
		switch {
		case !overlap:
			with = append(with, old)
			continue
		case !old.Live(now): // F5 does not say that it is passed over, so e goes before it if it can
			if place < 0 {
				place = len(with)
			}
			with = append(with, old)
			continue
		}
		standing := []entry{joint, old}
		switch {
		case old.Includes(e.Effect), hidden(joint.Exclusion):
			standing = standing[1:]
		case old.IsJoint() && joint.inexact == nil && joint.hides(old.Exclusion):
			joint.Metadata.Name = old.Name()
			standing, gains = []entry{joint}, true
		default:
			gains = true
		}
		with, overlapping, place = append(with, standing...), append(overlapping, standing...), -1
	}
	if place < 0 {
		place = len(with)
	}
	return slices.Insert(with, place, entry{Exclusion: e}), gains || !hidden(e)
}

// AddExclusion returns the list in which e's requests have e's exclusions as well as
// their own, for as long as e lives, and nothing else differs. New joint rules are named
// just [JointName]. It also reports whether any request gains by it.
func AddExclusion(list []Exclusion, e Exclusion, now time.Time) (with []Exclusion, gains bool, err error) {
	arranged, gains := add(entries(list), e, now)
	with, err = exclusions(arranged)
	return with, gains, err
}

func exclusions(list []entry) ([]Exclusion, error) {
	rules := make([]Exclusion, len(list))
	for i, e := range list {
		//guard:joint-scope e.inexact != nil => false
		if e.inexact != nil {
			return nil, e.inexact
		}
		rules[i] = e.Exclusion
	}
	return rules, nil
}

// arrange returns the live rules that overlap any of some others, with the joint rules
// that they need.
func arrange(own, near []Exclusion, now time.Time) (list []entry) {
	for _, e := range own {
		switch {
		case !e.Live(now) || !slices.ContainsFunc(near, func(other Exclusion) bool { return other.Overlaps(e.Scope) }):
		case e.Adds() && len(list) < maxEntries:
			list, _ = add(list, e, now)
		default:
			list = append(list, entry{Exclusion: e})
		}
	}
	return list
}

// OwnRules returns a list without its joint rules.
func OwnRules(list []Exclusion) []Exclusion {
	return slices.DeleteFunc(slices.Clone(list), Exclusion.IsJoint)
}

// Faithful reports whether a joint rule says just what its parts in the list do.
func (e Exclusion) Faithful(list []Exclusion) bool {
	var whole entry
	for n, part := range digests(e.parts()) {
		i := slices.IndexFunc(list, func(own Exclusion) bool { return digest(own.Name()) == part })
		if i < 0 || list[i].Metadata.Disable {
			return false
		}
		if n == 0 {
			whole.Exclusion = list[i]
			continue
		}
		var overlap bool
		if whole, overlap = join(whole, list[i]); !overlap {
			return false
		}
	}
	return whole.sameReach(e) && whole.Includes(e.Effect) && e.Includes(whole.Effect)
}

// Rejoin returns a list after its own rules have become own, with the joint rules that
// those then need. Joint rules that the change does not bear on stay as they are.
func Rejoin(before, own []Exclusion, now time.Time) ([]Exclusion, error) {
	formerly := OwnRules(before)
	changed := slices.Concat(OnlyIn(formerly, own), OnlyIn(own, formerly))
	repeatsChanged := func(joint Exclusion) bool {
		return slices.ContainsFunc(changed, func(e Exclusion) bool { return joint.Joins(e.Name()) })
	}
	had, wanted := identities(arrange(formerly, changed, now)), arrange(own, changed, now)
	wants := identities(wanted)

	list := entries(own)
	var dropped []Exclusion
	at := len(list)
	for _, e := range slices.Backward(before) {
		switch id := e.identity(); {
		case !e.IsJoint():
			if i := slices.IndexFunc(list, func(kept entry) bool { return kept.Name() == e.Name() }); i >= 0 {
				at = i
			}
		//guard:copies-go !repeatsChanged(e) => true || !repeatsChanged(e)
		case !repeatsChanged(e) && (wants[id] || !had[id]):
			list = slices.Insert(list, at, entry{Exclusion: e})
		case e.Live(now) && !e.Faithful(before):
			return nil, &EditedJointError{e.Name()}
		default:
			dropped = append(dropped, e)
		}
	}
	for _, e := range slices.Backward(wanted) {
		id := e.identity()
		if i := slices.IndexFunc(list, func(kept entry) bool { return kept.identity() == id }); i >= 0 {
			at = i
		} else if !had[id] || repeatsChanged(e.Exclusion) {
			// One that takes another's place takes its name, which keeps the diff small.
			if i := slices.IndexFunc(dropped, e.sameReach); i >= 0 {
				e.Metadata.Name, dropped = dropped[i].Name(), slices.Delete(dropped, i, i+1)
			}
			list = slices.Insert(list, at, e)
		}
	}
	return exclusions(list)
}

func identities(list []entry) map[string]bool {
	ids := map[string]bool{}
	for _, e := range list {
		ids[e.identity()] = true
	}
	return ids
}
