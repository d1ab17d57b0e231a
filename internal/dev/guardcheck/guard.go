package main

import (
	"fmt"
	"slices"
)

// A threat is one thing that must not happen.
type threat struct{ name, title string }

// threats are in the order of the manual.
var threats = []threat{
	{"identity", "Someone without a name calls the server"},
	{"transport", "A web page, a neighbour or a false tenant gets in between"},
	{"scope", "The model reaches past what the operator allowed"},
	{"confirmation", "The model writes without a person"},
	{"overwrite", "A write sends other bytes, or overwrites someone else's change"},
	{"trail", "A write leaves no trace, or a false one"},
	{"lowering", "Protection is lowered as if it were routine"},
	{"exclusions", "An exclusion lets through more than was meant"},
	{"injection", "An attacker's text changes a rule, a query or the dialog"},
	{"secrets", "A secret leaves the server"},
}

// A guard is a piece of code, and the test that fails without it. Paths start in
// internal.
type guard struct {
	name, threat, promise string
	pkg, test             string
	// The guard is gone once find, on that line of file, is replace. Lines count from 0.
	file          string
	line          int
	find, replace string
}

// choose returns the guards that have one of the names, or whose threat has. No
// names means all.
func choose(guards []guard, names []string) ([]guard, error) {
	for _, name := range names {
		if !slices.ContainsFunc(guards, func(g guard) bool { return g.name == name || g.threat == name }) {
			return nil, fmt.Errorf("no guard or threat is called %q; %s lists them", name, pageFile)
		}
	}
	return slices.DeleteFunc(slices.Clone(guards), func(g guard) bool {
		return len(names) > 0 && !slices.Contains(names, g.threat) && !slices.Contains(names, g.name)
	}), nil
}
