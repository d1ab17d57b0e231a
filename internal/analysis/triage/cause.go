package triage

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Cause is one detection in one input. For an event that is not a firewall's, the
// detection is the policy or rule that raised it.
type Cause struct {
	// Detection is such as "signature 200002835", and Name says more about it.
	Detection string `json:"detection"`
	Name      string `json:"name,omitempty"`
	// Input is such as "cookie (_pk_ref)". A * stands for a part of the name that changes.
	Input logs.Text `json:"context,omitempty"`
}

// ID returns a name for the cause that is the same in every call and on every site.
func (c Cause) ID() string {
	detection := c.Detection
	if !strings.HasPrefix(detection, "signature ") { // F5 may reword a signature's name
		detection += "\x00" + c.Name
	}
	sum := sha256.Sum256([]byte(detection + "\x00" + string(c.Input)))
	return fmt.Sprintf("cause-%x", sum[:5])
}

// Label names the detection.
func (c Cause) Label() string {
	if c.Name == "" {
		return c.Detection
	}
	return c.Detection + ": " + c.Name
}

// String gives the detection and its input.
func (c Cause) String() string {
	switch {
	case c.Input != "":
		return c.Detection + " in " + c.Input.String()
	case c.Name != "":
		return fmt.Sprintf("%s %.60q", c.Detection, c.Name)
	}
	return c.Detection
}

// InputName returns the name of the parameter, header or cookie, or "" for another input.
func (c Cause) InputName() string {
	_, name, _ := strings.Cut(string(c.Input), " (")
	return strings.TrimSuffix(name, ")")
}

func (c Cause) inputKind() string {
	kind, _, _ := strings.Cut(string(c.Input), " (")
	return kind
}

// inURL reports whether the path itself is the input.
func (c Cause) inURL() bool {
	return c.inputKind() == "url" || c.inputKind() == "uri" || c.Input == "header (path)"
}

// inForm reports whether the input is one that a page or an endpoint defines for itself.
func (c Cause) inForm() bool { return c.inputKind() == "parameter" || c.inputKind() == "body" }

// SentEverywhere reports whether a client sends the input with all its requests, whatever
// their path: a cookie, a header, or what makes XC take it for a bot.
func (c Cause) SentEverywhere() bool {
	return c.inputKind() == "cookie" || (c.inputKind() == "header" && !c.inURL()) || strings.HasSuffix(c.Detection, " bot")
}

// A hit is a cause in one request, with the value that XC quotes, if any.
type hit struct {
	Cause
	value string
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

func hitsOf(e logs.Event) []hit {
	var hits []hit
	for _, f := range findingsOf(e) {
		h := hit{causeOf(f), normalize(f.RawValue())}
		if !slices.ContainsFunc(hits, func(other hit) bool { return other.Cause == h.Cause }) {
			hits = append(hits, h)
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

// findingsOf returns those that count towards blocking or, where an exclusion has left none, all.
func findingsOf(e logs.Event) []logs.Finding {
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

// pathPattern puts {id} for each segment that names one of many things.
func pathPattern(path string) string {
	segments := prose.Each(sanitize.Segments(path), func(s sanitize.Segment) string {
		if s.Kind == sanitize.Literal {
			return s.Text
		}
		return "{id}"
	})
	return strings.Join(segments, "/")
}

// families finds the names that change in a way that [evidence.StableName] cannot see in one
// name, as state_muvo does. It maps the key of each family to its input with a *.
type families map[Cause]logs.Text

// familyKey is the same for the names of one length that start alike.
func familyKey(c Cause) (key Cause, ok bool) {
	const shared = 5
	name := c.InputName()
	if len(name) < 2*shared || strings.Contains(name, "*") {
		return key, false
	}
	input := fmt.Sprint(c.inputKind(), name[:shared], len(name))
	return Cause{Detection: c.Detection, Input: logs.Text(input)}, true
}

func findFamilies(requests []*request) families {
	const minNames = 5
	const minChanging = 4
	members := map[Cause]set{}
	for _, r := range requests {
		for _, h := range r.hits {
			key, ok := familyKey(h.Cause)
			if !ok {
				continue
			}
			if members[key] == nil {
				members[key] = set{}
			}
			members[key][string(h.Input)] = true
		}
	}
	found := families{}
	for key, inputs := range members {
		var stem, example string
		for input := range inputs {
			example = input
			stem = commonPrefix(cmp.Or(stem, input), input)
		}
		if len(inputs) >= minNames && len(example)-len(stem) > minChanging {
			found[key] = logs.Text(strings.ToValidUTF8(stem, "") + "*)")
		}
	}
	return found
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// merge returns the cause of a name's family, or the cause itself.
func (f families) merge(c Cause) Cause {
	key, ok := familyKey(c)
	input := f[key]
	if ok && input != "" && strings.HasPrefix(string(c.Input), strings.TrimSuffix(string(input), "*)")) {
		c.Input = input
	}
	return c
}
