package rules

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// An Exception is a rule by which a site treats some requests unlike the rest, with what
// the site's other rules say about it.
type Exception struct {
	Rule
	// ByHand says how to remove a rule that no plan can.
	ByHand string
	// Changed is when a rule of a service policy may last have been written.
	Changed time.Time

	// The rest is set only while the rule is live.

	// Breadth says how it goes beyond a narrow rule, if it does.
	Breadth string
	// ShadowedBy names the rule or policy that makes it redundant until it expires.
	ShadowedBy string
	// Wakes names the later rules that would turn off more for some of its requests, were it removed.
	Wakes []string
}

func everyRule(Rule) bool { return true }

// Exceptions returns those of a site's exceptions that wanted picks, live or not. Those of an
// object that could not be read are missing.
func Exceptions(site *waap.Site, now time.Time, wanted func(Rule) bool) []*Exception {
	var all []*Exception
	for _, kind := range Kinds {
		if kind.reviewed == nil {
			continue
		}
		ofKind := kind.of(site, now)
		var exceptions []*Exception
		for _, rule := range ofKind {
			if kind.reviewed(rule) && wanted(rule) {
				exceptions = append(exceptions, &Exception{Rule: rule})
			}
		}
		switch {
		case len(exceptions) == 0: // there is nothing to inspect
		case kind.inspect != nil:
			kind.inspect(site, exceptions, now)
		default:
			inspectClients(ofKind, exceptions, now)
		}
		all = append(all, exceptions...)
	}
	return all
}

// inspectClients finds the rules that are wide open, and those that another makes needless.
func inspectClients(all []Rule, exceptions []*Exception, now time.Time) {
	for _, e := range exceptions {
		if !e.Live(now) {
			continue
		}
		if e.Match.openToAnyone {
			e.Breadth = "can be matched by strangers"
		}
		i := slices.IndexFunc(all, func(other Rule) bool {
			if !other.Replaces(e.Rule) || other.Same(e.Rule) {
				return false
			}
			// Of two that replace each other, the first stays.
			return other.Index < e.Index || (!e.Kind.ordered && !e.Replaces(other))
		})
		if i >= 0 {
			e.ShadowedBy = all[i].Name()
		}
	}
}
