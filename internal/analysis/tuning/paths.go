package tuning

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A pattern is a path as a regular expression with no anchors, in which an ID is replaced by a
// wildcard: /orders/[0-9]+/notes. A section is the patterns that share their first segment. A family
// is the patterns that get one scope.

const (
	anySegment = "[^/]+"
	// minSiblings is how many patterns one section must have before more are expected there.
	minSiblings = 3
	// minSections is in how many sections an input must be seen to count as sent all over the site.
	minSections = 4
)

// familiesOf divides the patterns on which a cause was seen into families.
func familiesOf(cause triage.Cause, patterns []string) [][]string {
	bySection := map[string][]string{}
	for _, pattern := range patterns {
		section := segmentsOf(pattern)[0]
		bySection[section] = append(bySection[section], pattern)
	}
	// A signature in the path or in a whole body is never turned off for a whole site.
	isInNamedInput := cause.InputName() != "" && cause.Input != "header (path)"
	mayCoverWholeSite := isInNamedInput || !cause.IsSignature()
	if len(bySection) >= minSections && (mayCoverWholeSite || sharedEnd(patterns) > 0) {
		return [][]string{patterns}
	}

	var families [][]string
	for _, section := range slices.Sorted(maps.Keys(bySection)) {
		siblings := bySection[section]
		isWholeSite := section == anySegment
		willGrow := len(siblings) >= minSiblings && (mayCoverWholeSite || !isWholeSite)
		if willGrow || sharedEnd(siblings) > 0 {
			families = append(families, siblings)
			continue
		}
		for _, pattern := range siblings {
			families = append(families, []string{pattern})
		}
	}
	return families
}

var plainPath = regexp.MustCompile(`^[\w/-]+$`)

// scopeOfPaths returns the scope of a family: what its patterns share, with a wildcard for the rest.
func scopeOfPaths(family []string) waap.Scope {
	if len(family) == 1 {
		return waap.Scope{PathRegex: "^" + family[0] + "$"}
	}
	all := segmentsOfEach(family)
	first := all[0]
	start := sharedStart(all)
	end := sharedEnd(family)
	prefix := strings.Join(slices.Concat([]string{""}, first[:start], []string{""}), "/")

	hasNoMiddle := func(segments []string) bool { return len(segments) <= start+end }
	hasOtherLength := func(segments []string) bool { return len(segments) != len(first) }
	isInOtherSection := func(segments []string) bool { return segments[0] != first[0] }
	switch {
	case slices.ContainsFunc(all, hasNoMiddle): // /a/x and /a/b/x
		return waap.Scope{PathRegex: "^(" + strings.Join(family, "|") + ")$"}
	case end > 0: // /blog/a/comment and /blog/b/comment
		middle := strings.Repeat(anySegment+"/", len(first)-start-end)
		if slices.ContainsFunc(all, hasOtherLength) {
			middle = ".+/"
		}
		return waap.Scope{PathRegex: "^" + prefix + middle + strings.Join(first[len(first)-end:], "/") + "$"}
	case slices.ContainsFunc(all, isInOtherSection): // /a and /b
		return waap.Scope{}
	case start == 0: // /wiki and /wiki/a
		return waap.Scope{PathRegex: "^/" + first[0] + "(/.*)?$"}
	case plainPath.MatchString(prefix): // /wiki/a and /wiki/b
		return waap.Scope{PathPrefix: prefix}
	}
	return waap.Scope{PathRegex: "^" + prefix + ".*$"}
}

// segmentsOf splits a pattern at its slashes, except those inside [^/].
func segmentsOf(pattern string) []string {
	const standIn = "[^\x00]"
	segments := strings.Split(strings.ReplaceAll(pattern, "[^/]", standIn), "/")[1:]
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(segment, standIn, "[^/]")
	}
	return segments
}

func segmentsOfEach(patterns []string) [][]string {
	lists := make([][]string, len(patterns))
	for i, pattern := range patterns {
		lists[i] = segmentsOf(pattern)
	}
	return lists
}

// sharedStart returns how many segments all the lists start with. It leaves each at least one of its own.
func sharedStart(lists [][]string) int {
	for n := 0; ; n++ {
		for _, segments := range lists {
			if n == len(segments)-1 || segments[n] != lists[0][n] {
				return n
			}
		}
	}
}

// sharedEnd is [sharedStart] from the other end of some patterns. A final slash alone is no shared end.
func sharedEnd(patterns []string) int {
	reversed := segmentsOfEach(patterns)
	for _, segments := range reversed {
		slices.Reverse(segments)
	}
	n := sharedStart(reversed)
	if n == 1 && strings.HasSuffix(patterns[0], "/") {
		return 0
	}
	return n
}
