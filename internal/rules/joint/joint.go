// Package joint lets WAF exclusions that overlap all apply.
//
// XC applies only the first exclusion that matches a request, so two that overlap cannot
// both hold by themselves. A joint rule stands before them. It matches the requests that
// they share, lasts as long as both do, and excludes what both do.
//
// An own rule is any rule that is not a joint rule. Each exclusion keeps an own rule that
// says what was asked for, and the joint rules are worked out from those. The own rules
// that a joint rule repeats are its parts. An additive rule is an own rule that is meant
// to hold beside earlier ones; any other is ignored where an earlier one matches.
//
// The names and descriptions that mark these rules are stored in tenants. They must not change.
package joint

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

const (
	// NamePrefix starts the name of every joint rule.
	NamePrefix = "mcp-joint"
	// AdditiveNote ends the description of an additive rule.
	AdditiveNote = "Additive."
	// MaxDescription is XC's limit on a rule's description.
	MaxDescription = 256

	// A joint rule's description lists its parts: "Joins old + new."
	partsPrefix    = "Joins "
	partsSeparator = " + "
)

// IsName reports whether a name is that of a joint rule.
func IsName(name string) bool { return strings.HasPrefix(name, NamePrefix) }

// Is reports whether a rule is a joint rule.
func Is(rule waap.Exclusion) bool { return IsName(rule.Name()) }

// IsAdditive reports whether a rule is meant to hold beside earlier ones.
func IsAdditive(rule waap.Exclusion) bool {
	return strings.HasSuffix(rule.Metadata.Description, AdditiveNote)
}

// Repeats reports whether rule is a joint rule that has the named one as a part.
func Repeats(rule waap.Exclusion, name string) bool {
	return Is(rule) && slices.Contains(partDigests(rule), digest(name))
}

// OwnRules returns a list without its joint rules.
func OwnRules(list []waap.Exclusion) []waap.Exclusion {
	return slices.DeleteFunc(slices.Clone(list), Is)
}

// parts returns the names or digests of the own rules that a rule stands for.
func parts(rule waap.Exclusion) []string {
	if !Is(rule) {
		return []string{rule.Name()}
	}
	listed := strings.TrimPrefix(rule.Metadata.Description, partsPrefix)
	return strings.Split(strings.TrimSuffix(listed, "."), partsSeparator)
}

// digest stands for a name where a description has no room for the names.
func digest(name string) string {
	if strings.HasPrefix(name, "#") {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("#%x", sum[:4])
}

func partDigests(rule waap.Exclusion) []string { return prose.Each(parts(rule), digest) }

// identity is the same for rules that have the same parts.
func identity(rule waap.Exclusion) string { return strings.Join(partDigests(rule), "") }

func describeParts(names []string) string {
	description := partsPrefix + strings.Join(names, partsSeparator) + "."
	if len(description) <= MaxDescription {
		return description
	}
	return partsPrefix + strings.Join(prose.Each(names, digest), partsSeparator) + "."
}

// hides reports whether earlier matches every request that later does, for at least as long.
func hides(earlier, later waap.Exclusion) bool {
	return earlier.Outlasts(later.Rule) && earlier.Covers(later.Scope)
}

// sameRequests reports whether two rules match the same requests for the same time.
func sameRequests(a, b waap.Exclusion) bool { return hides(a, b) && hides(b, a) }

// An OverlapError says that no rule can match just the requests that two others share.
type OverlapError struct{ Earlier, Later string }

func (e *OverlapError) Error() string {
	return fmt.Sprintf("%q and %q overlap in part, or may as XC reads a regular expression, and no rule can match just the requests that they share", e.Earlier, e.Later)
}

// An EditedError says that a joint rule no longer agrees with its parts.
type EditedError struct{ Name string }

func (e *EditedError) Error() string {
	return fmt.Sprintf("the joint rule %q, or a rule that it repeats, was changed by other means", e.Name)
}

// An entry is a rule of a list that is being arranged.
type entry struct {
	waap.Exclusion
	// inexact is set for a joint rule that is needed, but whose requests no rule can match exactly.
	inexact *OverlapError
}

func entriesOf(list []waap.Exclusion) []entry {
	entries := make([]entry, len(list))
	for i, rule := range list {
		entries[i].Exclusion = rule
	}
	return entries
}

// rulesOf fails if one of the entries cannot be written.
func rulesOf(entries []entry) ([]waap.Exclusion, error) {
	list := make([]waap.Exclusion, len(entries))
	for i, e := range entries {
		//guard:joint-scope e.inexact != nil => false
		if e.inexact != nil {
			return nil, e.inexact
		}
		list[i] = e.Exclusion
	}
	return list, nil
}

// join returns the joint rule of two rules, if they overlap. For now its whole name is [NamePrefix].
func join(earlier entry, later waap.Exclusion) (joint entry, overlap bool) {
	scope, overlap, exact := earlier.Intersect(later.Scope)
	if !overlap {
		return entry{}, false
	}
	joint.Scope = scope
	joint.inexact = earlier.inexact
	if !exact && joint.inexact == nil {
		joint.inexact = &OverlapError{Earlier: strings.Join(parts(earlier.Exclusion), partsSeparator), Later: later.Name()}
	}

	joint.Expires = later.Expires
	//guard:joint-expiry later.Outlasts(earlier.Rule) => false
	if later.Outlasts(earlier.Rule) {
		joint.Expires = earlier.Expires
	}

	if earlier.Skip != nil || later.Skip != nil {
		joint.Skip = &waap.Marker{}
	} else {
		//guard:inherit union(earlier.Control, later.Control) => later.Control
		joint.Control = union(earlier.Control, later.Control)
	}

	joint.Metadata.Name = NamePrefix
	joint.Metadata.Description = describeParts(append(parts(earlier.Exclusion), later.Name()))
	return joint, true
}

func union(first, second waap.DetectionControl) waap.DetectionControl {
	more := second.Without(first)
	return waap.DetectionControl{
		Signatures:  slices.Concat(first.Signatures, more.Signatures),
		Violations:  slices.Concat(first.Violations, more.Violations),
		AttackTypes: slices.Concat(first.AttackTypes, more.AttackTypes),
		Bots:        slices.Concat(first.Bots, more.Bots),
	}
}

// MatchesParts reports whether a joint rule has exactly the scope, expiry and effect that follow from its parts in the list.
func MatchesParts(joint waap.Exclusion, list []waap.Exclusion) bool {
	var expected entry
	for n, part := range partDigests(joint) {
		i := slices.IndexFunc(list, func(own waap.Exclusion) bool { return digest(own.Name()) == part })
		if i < 0 || list[i].Metadata.Disable {
			return false
		}
		if n == 0 {
			expected.Exclusion = list[i]
			continue
		}
		var overlap bool
		expected, overlap = join(expected, list[i])
		if !overlap {
			return false
		}
	}
	return sameRequests(expected.Exclusion, joint) && expected.Includes(joint.Effect) && joint.Includes(expected.Effect)
}
