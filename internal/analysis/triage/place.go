package triage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Place is one detection in one input on one path. Paths that differ by an ID are one.
type Place struct {
	Namespace    string    `json:"namespace"`
	LoadBalancer string    `json:"load_balancer"`
	Path         logs.Text `json:"path"`
	// Detection is a signature, a violation, a threat campaign, a bot or a policy.
	Detection string    `json:"detection"`
	Name      string    `json:"name,omitempty"`
	Context   logs.Text `json:"context,omitempty"`
}

func (p Place) key() string {
	return strings.Join([]string{p.Namespace, p.LoadBalancer, string(p.Path), p.Detection, string(p.Context)}, "\x00")
}

// anyPath is the same detection in the same input, all over the load balancer.
func (p Place) anyPath() Place {
	p.Path = ""
	return p
}

// inURL reports whether the path is itself the input, and so another on each path.
func (p Place) inURL() bool {
	return slices.Contains([]string{"", "url", "uri", "request", "header (path)"}, strings.ToLower(string(p.Context)))
}

func (p Place) input() string {
	if p.inURL() {
		return string(p.Path)
	}
	return string(p.Context)
}

// A trip is a place with the value that tripped it, which is empty if XC quotes none.
type trip struct {
	Place
	value string
}

// Places returns what the event was raised for, which is at least one thing.
func Places(e logs.Event) []Place {
	var places []Place
	for _, t := range tripsOf(e) {
		places = append(places, t.Place)
	}
	return places
}

// pathPattern puts {id} for each segment that names one of many things.
func pathPattern(path string) logs.Text {
	return logs.Text(strings.Join(prose.Each(sanitize.Segments(path), func(s sanitize.Segment) string {
		if s.Kind == sanitize.Literal {
			return s.Text
		}
		return "{id}"
	}), "/"))
}

// findingsOf returns those that count towards blocking or, where an exclusion has left none, all.
func findingsOf(e logs.Event) []logs.Finding {
	if causes := e.Causes(); len(causes) > 0 || e.Stops() {
		return causes
	}
	return slices.Concat(e.Signatures, e.Violations)
}

func tripsOf(e logs.Event) []trip {
	var trips []trip
	path := pathPattern(e.RawPath())
	addValue := func(detection, name string, context logs.Text, value string) {
		p := Place{e.Namespace, e.LoadBalancer, path, detection, name, context}
		if !slices.ContainsFunc(trips, func(t trip) bool { return t.Place == p }) {
			trips = append(trips, trip{p, plain(value)})
		}
	}
	add := func(detection, name string) { addValue(detection, name, "", "") }
	for _, f := range findingsOf(e) {
		name, value := f.Name, f.RawValue()
		if f.ID == "" {
			name = "" // a violation's label is its name
		} else if (Place{Context: f.Context}).inURL() {
			value = cmp.Or(value, e.RawPath())
		}
		addValue(f.Label(), name, f.Context, value)
	}
	for _, campaign := range e.ThreatCampaigns {
		add("threat campaign", campaign)
	}
	switch rule, denied := e.Denial(); {
	case rule.Decision() == logs.UserBlocked:
		add("a temporary block of the user", "")
	case rule.Decision() == logs.RateLimited:
		add(strings.TrimSpace("rate limit "+rule.Policy), rule.Rule)
	case e.ThreatMesh:
		add("the address's attacks on other F5 tenants", "")
	case denied:
		add("policy "+rule.Policy, rule.Rule)
	}
	if e.BotIsCause() {
		add(e.Bot.Class+" bot", cmp.Or(e.Bot.Name, e.Bot.Type))
	}
	if trips == nil {
		add(Unnamed(e), e.Summary)
	}
	return trips
}

// Unnamed stands for the detection of an event that names none.
func Unnamed(e logs.Event) string { return cmp.Or(e.Name, e.Type, "unknown") }

// Label names the detection.
func (p Place) Label() string {
	if p.Name == "" {
		return p.Detection
	}
	return p.Detection + ": " + p.Name
}
