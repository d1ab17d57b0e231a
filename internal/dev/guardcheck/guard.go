package main

import (
	"fmt"
	"io"
	"slices"
)

// threats are the things that must not happen, as docs/THREAT_MODEL.md describes them.
var threats = []string{
	"identity", "transport", "scope", "confirmation", "overwrite", "trail", "lowering", "exclusions", "injection", "secrets",
}

// A guard is a piece of code, and the test that fails without it. Its paths are
// relative to the directory internal.
type guard struct {
	name, threat, promise string
	pkg, test             string
	// To remove the guard, put replace in the place of find on that line of file. Lines count from 0.
	file          string
	line          int
	find, replace string
}

// choose returns the guards that are named, and those of the threats that are named.
// With no names it returns all.
func choose(guards []guard, names []string) ([]guard, error) {
	for _, name := range names {
		if !slices.ContainsFunc(guards, func(g guard) bool { return g.name == name || g.threat == name }) {
			return nil, fmt.Errorf("no guard or threat is called %q; -list gives them", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(guards), func(g guard) bool {
		return len(names) > 0 && !slices.Contains(names, g.threat) && !slices.Contains(names, g.name)
	}), nil
}

// describe prints each guard's promise, code and test, threat by threat.
func describe(out io.Writer, guards []guard) {
	for _, threat := range threats {
		for _, g := range guards {
			if g.threat == threat {
				fmt.Fprintf(out, "%s/%s: %s\n\tinternal/%s:%d, proved by %s\n", threat, g.name, g.promise, g.file, g.line+1, g.test)
			}
		}
	}
}
