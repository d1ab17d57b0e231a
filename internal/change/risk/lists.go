package risk

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

func (a *assessment) blockedClients(context.Context) {
	before, after := views[[]waap.ClientRule](a, "blocked_clients")
	for _, r := range waap.OnlyIn(before, after) {
		if r.Live(time.Now()) {
			//guard:unblock a.because("It unblocks => new(assessment).because("It unblocks
			a.because("It unblocks %s (rule %q).", r.Client(), r.Name())
		}
	}
	for _, r := range waap.OnlyIn(after, before) {
		//guard:whole-network r.ASNumber != 0 => false
		if r.ASNumber != 0 {
			a.because("It blocks a whole network, %s, and every customer in it.", r.Client())
		}
	}
}

func (a *assessment) exclusions(context.Context) {
	if before, after := views[waap.Reference](a, "waf_exclusion", "waf_exclusion_policy"); before != after {
		a.because("It attaches or detaches an exclusion policy.")
	}
	for _, path := range edit.ExclusionLists {
		before, after := views[[]waap.Exclusion](a, path...)
		for _, r := range waap.OnlyIn(after, before) {
			//guard:broad-exclusion r.Breadth() => r.Breadth()[:0]
			for _, breadth := range r.Breadth() {
				a.because("Exclusion %q %s.", r.Name(), breadth)
			}
		}
		for _, r := range waap.OnlyIn(before, after) {
			if !slices.ContainsFunc(after, func(kept waap.Exclusion) bool { return kept.Name() == r.Name() }) {
				a.takeover(r, before)
			}
		}
	}
}

// takeover judges the removal of a rule, whose requests fall to later ones.
func (a *assessment) takeover(removed waap.Exclusion, list []waap.Exclusion) {
	for _, heir := range waap.Heirs(list, removed.Name(), time.Now()) {
		//guard:takeover !removed.Includes(heir.Effect) => false
		if !removed.Includes(heir.Effect) {
			a.because("Without %q, the later rule %q takes over its requests, and excludes more.", removed.Name(), heir.Name())
		}
	}
}
