package joint

import (
	"reflect"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// maxEntries stops a list that could never fit XC's from growing further.
const maxEntries = 1024

// Add returns list with a new rule, and the joint rules that it needs. Until the rule expires,
// its requests get its exclusions as well as those that they had. Nothing else differs. New
// joint rules are named just [NamePrefix], and the caller numbers them. gains reports whether
// any request gains an exclusion.
func Add(list []waap.Exclusion, rule waap.Exclusion, now time.Time) (with []waap.Exclusion, gains bool, err error) {
	entries, gains := add(entriesOf(list), rule, now)
	with, err = rulesOf(entries)
	return with, gains, err
}

// add puts a joint rule before each rule that would keep requests from the new one, and the
// new one behind them all.
func add(list []entry, rule waap.Exclusion, now time.Time) (with []entry, gains bool) {
	var overlapping []entry
	isHidden := func(later waap.Exclusion) bool {
		return slices.ContainsFunc(overlapping, func(earlier entry) bool {
			return earlier.inexact == nil && hides(earlier.Exclusion, later)
		})
	}

	const atTheEnd = -1
	place := atTheEnd
	for _, old := range list {
		joint, overlap := join(old, rule)
		if !overlap {
			with = append(with, old)
			continue
		}
		if !old.Live(now) {
			// F5 does not say that an expired or disabled rule is passed over, so the new one goes before it if it can.
			if place == atTheEnd {
				place = len(with)
			}
			with = append(with, old)
			continue
		}

		var replacement []entry
		switch {
		case old.Includes(rule.Effect), isHidden(joint.Exclusion):
			replacement = []entry{old}
		case Is(old.Exclusion) && joint.inexact == nil && hides(joint.Exclusion, old.Exclusion):
			joint.Metadata.Name = old.Name()
			replacement = []entry{joint}
			gains = true
		default:
			replacement = []entry{joint, old}
			gains = true
		}
		with = append(with, replacement...)
		overlapping = append(overlapping, replacement...)
		place = atTheEnd
	}
	if place == atTheEnd {
		place = len(with)
	}
	return slices.Insert(with, place, entry{Exclusion: rule}), gains || !isHidden(rule)
}

// arrange returns the live own rules that overlap a changed one, with the joint rules that they need.
func arrange(own, changed []waap.Exclusion, now time.Time) []entry {
	var list []entry
	for _, rule := range own {
		overlaps := func(other waap.Exclusion) bool { return other.Overlaps(rule.Scope) }
		if !rule.Live(now) || !slices.ContainsFunc(changed, overlaps) {
			continue
		}
		if IsAdditive(rule) && len(list) < maxEntries {
			list, _ = add(list, rule, now)
		} else {
			list = append(list, entry{Exclusion: rule})
		}
	}
	return list
}

// Rejoin returns the list before with its own rules replaced by own, and with the joint rules
// that those need. Joint rules that the change does not affect stay as they are.
func Rejoin(before, own []waap.Exclusion, now time.Time) ([]waap.Exclusion, error) {
	formerlyOwn := OwnRules(before)
	changed := slices.Concat(onlyIn(formerlyOwn, own), onlyIn(own, formerlyOwn))
	repeatsChanged := func(joint waap.Exclusion) bool {
		return slices.ContainsFunc(changed, func(rule waap.Exclusion) bool { return Repeats(joint, rule.Name()) })
	}
	wanted := arrange(own, changed, now)
	isNeeded := identities(wanted)
	wasNeeded := identities(arrange(formerlyOwn, changed, now))

	// Put back the joint rules that stay. Going backwards, each goes before the rule that followed it.
	list := entriesOf(own)
	var dropped []waap.Exclusion
	next := len(list)
	for _, rule := range slices.Backward(before) {
		id := identity(rule)
		switch {
		case !Is(rule):
			i := slices.IndexFunc(list, func(listed entry) bool { return listed.Name() == rule.Name() })
			if i >= 0 {
				next = i
			}
		//guard:copies-go !repeatsChanged(rule) => true || !repeatsChanged(rule)
		case !repeatsChanged(rule) && (isNeeded[id] || !wasNeeded[id]):
			list = slices.Insert(list, next, entry{Exclusion: rule})
		case rule.Live(now) && !MatchesParts(rule, before):
			return nil, &EditedError{rule.Name()}
		default:
			dropped = append(dropped, rule)
		}
	}

	// Add the joint rules that are missing, in the same way.
	for _, e := range slices.Backward(wanted) {
		id := identity(e.Exclusion)
		present := slices.IndexFunc(list, func(listed entry) bool { return identity(listed.Exclusion) == id })
		if present >= 0 {
			next = present
			continue
		}
		if wasNeeded[id] && !repeatsChanged(e.Exclusion) {
			continue // someone removed it on purpose
		}
		// One that takes another's place takes its name, which keeps the diff small.
		replaced := slices.IndexFunc(dropped, func(old waap.Exclusion) bool { return sameRequests(e.Exclusion, old) })
		if replaced >= 0 {
			e.Metadata.Name = dropped[replaced].Name()
			dropped = slices.Delete(dropped, replaced, replaced+1)
		}
		list = slices.Insert(list, next, e)
	}
	return rulesOf(list)
}

func identities(list []entry) map[string]bool {
	ids := map[string]bool{}
	for _, e := range list {
		ids[identity(e.Exclusion)] = true
	}
	return ids
}

// onlyIn returns the rules of list that other lacks, or has in another form.
func onlyIn(list, other []waap.Exclusion) []waap.Exclusion {
	byName := make(map[string]waap.Exclusion, len(other))
	for _, rule := range other {
		byName[rule.Name()] = rule
	}
	return slices.DeleteFunc(slices.Clone(list), func(rule waap.Exclusion) bool {
		sameName, found := byName[rule.Name()]
		return found && reflect.DeepEqual(rule, sameName)
	})
}
