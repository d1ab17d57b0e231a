package posture

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// FindCheck returns the check with an ID, which may be typed with spaces or underscores.
func FindCheck(id string) (Check, error) {
	usual := strings.NewReplacer("_", "-", " ", "-").Replace(id)
	i := slices.IndexFunc(checks, func(c Check) bool { return c.ID == usual })
	if i < 0 {
		return Check{}, fault.Invalid("finding %.40q is not the id of a check", id)
	}
	return checks[i], nil
}

// Repairable reports whether plan_fix_finding can make the check's fix.
func (c Check) Repairable() bool { return c.repair != nil || c.Expired != nil }

// RepairableIDs returns the IDs of the checks that are [Check.Repairable].
func RepairableIDs() []string {
	repairable := slices.DeleteFunc(Checks(), func(c Check) bool { return !c.Repairable() })
	return prose.Each(repairable, func(c Check) string { return c.ID })
}

// A Diagnosis says what a repair can do for one site.
type Diagnosis struct {
	Site object.Ref
	// Repairable says that the site fails the check in some place that can be repaired.
	Repairable bool
	// Obstacles name the places that cannot, each with what to do instead.
	Obstacles []error
}

// Diagnose finds out whether a site fails the check, and whether that can be repaired.
func (c Check) Diagnose(site *waap.Site, now time.Time) Diagnosis {
	d := Diagnosis{Site: site.Ref}
	if site.Err != nil {
		d.Obstacles = []error{obstacle{"its spec has a shape that this server does not know", inTheConsole}.on(site.Ref)}
		return d
	}
	for _, f := range c.find(newSubject(site, now)) {
		if f.canBeRepaired() {
			d.Repairable = true
		} else {
			d.Obstacles = append(d.Obstacles, f.obstacleToRepair().on(site.Ref))
		}
	}
	return d
}

// Repair edits a draft of a site's load balancer, so that it passes the check wherever
// nothing is in the way. The site must be as the draft's base has it.
func (c Check) Repair(d *edit.Draft, site *waap.Site, now time.Time) {
	if site.Err != nil {
		return
	}
	s := newSubject(site, now)
	for _, f := range c.find(s) {
		if f.canBeRepaired() {
			c.repair(d, s, f)
		}
	}
}

// An obstacle keeps a flaw from being repaired here. The zero value is none.
type obstacle struct{ why, wayOut string }

const inTheConsole = "make the change in the XC console"

func (o obstacle) on(site object.Ref) error {
	return fault.New(fault.Conflict, "%s cannot take the fix: %s", site.ID(), o.why).Then("%s", o.wayOut)
}

func (f flaw) canBeRepaired() bool { return f.obstacleToRepair() == obstacle{} }

func (f flaw) obstacleToRepair() obstacle {
	if f.at.Protected() {
		return obstacle{f.at.ID() + " is in a namespace that this server never changes", inTheConsole}
	}
	return f.obstacle
}

// withObstacleIf gives some flaws an obstacle, if it applies.
func withObstacleIf(flaws []flaw, applies bool, o obstacle) []flaw {
	if applies {
		for i := range flaws {
			flaws[i].obstacle = o
		}
	}
	return flaws
}

// marker returns the empty object with which XC selects one of several options, as in "inherited_waf": {}.
func marker() object.Doc { return object.Doc{} }

// besideFlaw returns the path of a sibling of the member with the flaw: for a flaw at "a.b"
// and the member "c", it returns "a.c".
func besideFlaw(f flaw, member string) string {
	return f.at.Path[:strings.LastIndex(f.at.Path, ".")+1] + member
}
