package readiness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Site is a load balancer that sends requests through the firewall.
type Site struct {
	Namespace string `json:"namespace"`
	Name      string `json:"load_balancer"`
	// Default says that it is the load balancer's own firewall, and Routes names
	// the routes that choose it themselves.
	Default bool             `json:"as_default"`
	Routes  logs.Few[string] `json:"routes,omitempty"`
	// Records estimates the ordinary records of the access log that met the firewall.
	Records int `json:"access_log_records"`
	// Hours is how long the firewall, as now set, is known to have inspected them.
	Hours      int `json:"hours_inspected"`
	WouldBlock int `json:"would_block"`

	config *waap.Site
	// planned is the configuration as a plan leaves it, if one is being judged.
	planned *waap.Site
	// lanes are the ways through the site that lead to the firewall.
	lanes []waap.Lane
	// exclusionChanges has a time for each state that the exclusions will go through: now, after each
	// expiry, and last a time when all have expired.
	exclusionChanges []time.Time

	// eventTimes are when it logged events of this firewall.
	eventTimes []time.Time
	// otherFirewallSeen is when it last logged another firewall's event, for a request that this one gets today.
	otherFirewallSeen time.Time
	// matchedExclusions are the exclusions that some event is known to match.
	matchedExclusions map[waap.Place]bool
	// shortfall says why its traffic shows too little of what the firewall would block, or is "".
	shortfall string
}

type siteKey struct{ namespace, loadBalancer string }

func (a *assessment) newSite(config *waap.Site) *Site {
	own := config.OwnWAF()
	s := &Site{
		Namespace:         config.Namespace,
		Name:              config.Name,
		Default:           own.Firewall == a.firewall,
		config:            config,
		exclusionChanges:  config.ExclusionChangeTimes(a.view.Now),
		matchedExclusions: map[waap.Place]bool{},
	}
	for _, lane := range config.Survey(a.view.Now) {
		if lane.Firewall != a.firewall {
			continue
		}
		s.lanes = append(s.lanes, lane)
		route := strings.TrimSpace(lane.Route.Path + " " + logs.Text(lane.Paths).String())
		if lane.Route.Ref != config.Ref {
			route = lane.Route.String() + " " + route
		}
		isChosenByRoute := lane.ChosenAt != own.ChosenAt
		if isChosenByRoute && !slices.Contains(s.Routes, route) {
			s.Routes = append(s.Routes, route)
		}
	}
	return s
}

// afterAllExpiries returns a time at which no temporary rule is left.
func (s *Site) afterAllExpiries() time.Time { return s.exclusionChanges[len(s.exclusionChanges)-1] }

// whySkipped names the rule that takes every request past the firewall, if one does.
func (s *Site) whySkipped() string {
	isNotSkipped := func(l waap.Lane) bool { return l.Outcome() != waap.WAFSkipped }
	if len(s.lanes) == 0 || slices.ContainsFunc(s.lanes, isNotSkipped) {
		return ""
	}
	return fmt.Sprintf(" (every request skips it, by %s)", s.lanes[0].SkippedBy[0].Path)
}
