package triage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Place is one detection on one path.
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

// Places returns what the event was raised for, which is at least one thing.
func Places(e logs.Event) []Place {
	var places []Place
	add := func(detection, name string, context logs.Text) {
		if p := (Place{e.Namespace, e.LoadBalancer, e.Path, detection, name, context}); !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	for _, f := range e.Causes() {
		if f.ID == "" {
			add(f.Label(), "", f.Context)
		} else {
			add(f.Label(), f.Name, f.Context)
		}
	}
	for _, campaign := range e.ThreatCampaigns {
		add("threat campaign", campaign, "")
	}
	switch rule, denied := e.Denial(); {
	case rule.Decision() == logs.UserBlocked:
		add("a temporary block of the user", "", "")
	case rule.Decision() == logs.RateLimited:
		add(strings.TrimSpace("rate limit "+rule.Policy), rule.Rule, "")
	case e.ThreatMesh:
		add("the address's attacks on other F5 tenants", "", "")
	case denied:
		add("policy "+rule.Policy, rule.Rule, "")
	}
	if e.Bot.Malicious() {
		add("malicious bot", cmp.Or(e.Bot.Name, e.Bot.Type), "")
	}
	if places == nil {
		add(unnamed(e), e.Summary, "")
	}
	return places
}

// unnamed stands for the detection of an event that names none.
func unnamed(e logs.Event) string { return cmp.Or(e.Name, e.Type, "unknown") }
