package triage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// IsDetection reports whether a firewall found something in the request that raised an event.
func IsDetection(e logs.Event) bool {
	found := len(e.Signatures)+len(e.Violations)+len(e.ThreatCampaigns) > 0
	return e.Type == logs.TypeWAF && (found || e.Bot.Malicious() || e.Stops())
}

// Decisive returns the event, among those of one request, that came closest to blocking it.
func Decisive(events []logs.Event) logs.Event {
	mildestFirst := []logs.Outcome{logs.Allowed, logs.MayBlock, logs.WouldBlock, logs.Blocked}
	return slices.MaxFunc(events, func(a, b logs.Event) int {
		return slices.Index(mildestFirst, a.Outcome) - slices.Index(mildestFirst, b.Outcome)
	})
}

// Causes returns what an event was raised for, which is at least one thing.
func Causes(e logs.Event) []Cause {
	var causes []Cause
	for _, h := range hitsOf(e) {
		causes = append(causes, h.Cause)
	}
	return causes
}

// Unnamed stands for the detection of an event that names none.
func Unnamed(e logs.Event) string { return cmp.Or(e.Name, e.Type, "unknown") }

// A hit is a cause in one request, with the value that XC quotes, if any.
type hit struct {
	Cause
	value string
}

// cutStart stands for the part of a value that comes before XC's excerpt.
const cutStart = "… "

// excerptOf returns what XC quotes for a finding, normalized. If XC has cut off the start,
// [cutStart] stands for it, so that the middle of a text does not pass for the start of an exploit.
func excerptOf(f logs.Finding) string {
	value := normalize(f.RawValue())
	if value != "" && f.StartsMidValue() {
		return cutStart + value
	}
	return value
}

// hitsOf returns one hit for each cause of an event.
func hitsOf(e logs.Event) []hit {
	var hits []hit
	for _, finding := range countedFindings(e) {
		cause := causeOf(finding)
		isListed := slices.ContainsFunc(hits, func(h hit) bool { return h.Cause == cause })
		if !isListed {
			hits = append(hits, hit{cause, excerptOf(finding)})
		}
	}
	add := func(detection, name string) {
		hits = append(hits, hit{Cause: Cause{Detection: detection, Name: name}})
	}
	for _, campaign := range e.ThreatCampaigns {
		add("threat campaign", campaign)
	}
	rule, denied := e.Denial()
	switch {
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
	if hits == nil {
		add(Unnamed(e), e.Summary)
	}
	return hits
}

// countedFindings returns the signatures and violations that count towards blocking. Where an
// exclusion has left none, it returns them all, so that the request can still be judged.
func countedFindings(e logs.Event) []logs.Finding {
	enabled := e.Causes()
	if len(enabled) > 0 || e.Stops() {
		return enabled
	}
	return slices.Concat(e.Signatures, e.Violations)
}

func causeOf(f logs.Finding) Cause {
	c := Cause{Detection: f.Label()}
	if f.ID != "" { // a violation's label is its name
		c.Name = f.Name
	}
	context := f.RawContext()
	kind := strings.ToLower(strings.TrimPrefix(context.Context, "CONTEXT_"))
	name := context.ContextName
	if kind == "header" {
		name = strings.ToLower(name)
	}
	c.Input = logs.Text(kind)
	if name != "" {
		c.Input += logs.Text(" (" + shownName(name) + ")")
	}
	return c
}

// shownName returns an input's name without what changes in it, and masks one that may be a secret.
func shownName(name string) string {
	if strings.Contains(name, "*") { // the sender's own, which must not pass for a wildcard
		return secret.Mask
	}
	stable := evidence.StableName(name)
	stem := strings.Trim(stable, "*")
	if stable == name || sanitize.Name(stem) != stem {
		return sanitize.Name(name)
	}
	return stable
}
