package main

import (
	"fmt"
	"slices"
)

// A threat is one thing that must not happen, and the guards that stop it.
type threat struct {
	name, title string
	guards      []guard
}

// A guard is a piece of code, and the test that fails without it. Paths start in
// internal.
type guard struct {
	name, promise string
	pkg, test     string
	// The guard is gone once find, which file must hold exactly once, is replace.
	file, find, replace string
}

var threats = slices.Concat(accessThreats, writeThreats, riskThreats, textThreats)

// choose returns the guards that have one of the names, or whose threat has. No
// names means all.
func choose(threats []threat, names []string) ([]guard, error) {
	var chosen []guard
	var known []string
	for _, t := range threats {
		for _, g := range t.guards {
			known = append(known, t.name, g.name)
			if len(names) == 0 || slices.Contains(names, t.name) || slices.Contains(names, g.name) {
				chosen = append(chosen, g)
			}
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no guard or threat is called %q; %s lists them", name, pageFile)
		}
	}
	return chosen, nil
}
