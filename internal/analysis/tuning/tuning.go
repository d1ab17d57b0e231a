// Package tuning turns false positives into exclusions: for one request and its like, or for
// all that a firewall would block.
//
// Each exclusion is the narrowest that will also cover its cause tomorrow. Logs show only the
// paths, hosts and names that were used so far, so where those vary, a pattern stands for them.
package tuning

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// An Exclusion is one that a site needs.
type Exclusion struct {
	Site    *waap.Site
	Scope   waap.Scope
	Control waap.Control
	// causes are those that it is for, and requests counts the logged ones that it lets through.
	causes   []triage.Cause
	requests int
}

// A need is one cause, and the requests that must be let through for it.
type need struct {
	cause   triage.Cause
	samples []*evidence.Sample[logs.Event]
}

// A use is one logged request that needs one detection turned off.
type use struct {
	// Request holds the visitor's own path, which must not reach a result.
	waap.Request
	count     int
	cause     triage.Cause
	detection waap.Detection
}

// exclusionsFor returns the exclusions that meet some needs of a site, and why any cause can have none.
func exclusionsFor(site *waap.Site, needs []need) (exclusions []Exclusion, refused map[triage.Cause]error) {
	refused = map[triage.Cause]error{}
	byInput := map[string][]use{}
	for _, n := range needs {
		detection, err := n.detection()
		if err != nil {
			refused[n.cause] = err
			continue
		}
		// All the signatures of one field get the same paths: one that was rare so far need not stay so.
		input := string(n.cause.Input)
		if n.cause.InputName() == "" && input != "body" {
			input = n.cause.ID()
		}
		for _, s := range n.samples {
			request := s.Record.ForMatching()
			if RuleCanName(site, request) {
				byInput[input] = append(byInput[input], use{request, s.Count, n.cause, detection})
			} else {
				refused[n.cause] = fault.Invalid("some of its requests name a host that %s does not serve", site.Name)
			}
		}
	}
	for _, input := range slices.Sorted(maps.Keys(byInput)) {
		for _, scoped := range scopesOf(site, byInput[input]) {
			exclusions = addUses(exclusions, site, scoped)
		}
	}
	return shareExpressions(exclusions), refused
}

// addUses adds to the exclusion that has the same scope, or else adds one.
func addUses(exclusions []Exclusion, site *waap.Site, scoped scopedUses) []Exclusion {
	i := slices.IndexFunc(exclusions, func(e Exclusion) bool { return reflect.DeepEqual(e.Scope, scoped.scope) })
	if i < 0 {
		i = len(exclusions)
		exclusions = append(exclusions, Exclusion{Site: site, Scope: scoped.scope})
	}
	e := &exclusions[i]
	for _, u := range scoped.uses {
		e.requests += u.count
		e.causes = appendNew(e.causes, u.cause)
		e.Control = withDetection(e.Control, u.detection)
	}
	return exclusions
}

func withDetection(c waap.Control, d waap.Detection) waap.Control {
	list := &c.Signatures
	switch {
	case d.Violation != "":
		list = &c.Violations
	case d.Bot != "":
		list = &c.Bots
	}
	*list = appendNew(slices.Clone(*list), d)
	slices.SortFunc(*list, func(a, b waap.Detection) int {
		return cmp.Or(cmp.Compare(a.ContextName, b.ContextName), cmp.Compare(a.SignatureID, b.SignatureID), cmp.Compare(a.Violation+a.Bot, b.Violation+b.Bot))
	})
	return c
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// shareExpressions joins the exclusions that differ only in their paths, since a person is
// asked to review only so much.
func shareExpressions(exclusions []Exclusion) []Exclusion {
	const maxExpression = 256
	choices := func(s waap.Scope) string {
		inner := s.PathRegex[1 : len(s.PathRegex)-1]
		if strings.HasPrefix(inner, "(") { // a path starts with a slash, so this is a list already
			return inner[1 : len(inner)-1]
		}
		return inner
	}
	var joined []Exclusion
	for _, e := range exclusions {
		i := slices.IndexFunc(joined, func(other Exclusion) bool {
			a := e.Scope
			b := other.Scope
			alike := a.Domain == b.Domain && a.Suffix == b.Suffix && slices.Equal(a.Methods, b.Methods) && reflect.DeepEqual(e.Control, other.Control)
			return alike && a.PathRegex != "" && b.PathRegex != "" && len(a.PathRegex)+len(b.PathRegex)+len("()") <= maxExpression
		})
		if i < 0 {
			joined = append(joined, e)
			continue
		}
		joined[i].Scope.PathRegex = "^(" + choices(joined[i].Scope) + "|" + choices(e.Scope) + ")$"
		joined[i].requests += e.requests
	}
	return joined
}

// inOrder returns exclusions in the order in which to add them. XC applies only the first rule
// that matches, so one inside another's scope goes first and repeats the other's detections.
// That takes less room than a joint rule.
func inOrder(exclusions []Exclusion) []Exclusion {
	type placed struct {
		Exclusion
		within int
	}
	var all []placed
	for i, e := range exclusions {
		p := placed{Exclusion: e}
		for k, wider := range exclusions {
			if k == i || wider.Site != e.Site || !wider.Scope.Covers(e.Scope) {
				continue
			}
			p.within++
			for _, d := range wider.Control.All() {
				p.Control = withDetection(p.Control, d)
			}
		}
		all = append(all, p)
	}
	slices.SortStableFunc(all, func(a, b placed) int { return b.within - a.within })
	ordered := make([]Exclusion, len(all))
	for i, p := range all {
		ordered[i] = p.Exclusion
	}
	return ordered
}

// detection returns the entry of an exclusion that turns the cause off. Whoever sent the
// requests chose the input's name, so it is checked like that of any event.
func (n need) detection() (waap.Detection, error) {
	name := n.inputName()
	if strings.Contains(name, secret.Mask) {
		return waap.Detection{}, fault.Invalid("the input's name may be a secret, or cannot be written")
	}
	event := logs.Event{Type: logs.TypeWAF, Outcome: logs.Blocked}
	kind, _, _ := strings.Cut(string(n.cause.Input), " (")
	finding := logs.Finding{Name: n.cause.Detection, Context: logs.Text(kind)}
	if name != "" {
		finding.Context += logs.Text(" (" + strings.Trim(name, "*") + ")")
	}
	id, isSignature := strings.CutPrefix(n.cause.Detection, "signature ")
	class, isBot := strings.CutSuffix(n.cause.Detection, " bot")
	switch {
	case isSignature:
		finding.ID = id
		event.Signatures = append(event.Signatures, finding)
	case isBot:
		event.Bot = logs.Bot{Class: class, Name: n.cause.Name}
	default:
		event.Violations = append(event.Violations, finding)
	}
	control, err := logs.Control(event)
	if err != nil {
		return waap.Detection{}, err
	}
	detection := control.All()[0]
	if detection.ContextName != "" {
		detection.ContextName = name
	}
	return detection, nil
}

// inputName keeps the wildcard only if the name does change. One that several clients share,
// and that is the only one seen, is the site's own, however random it looks.
func (n need) inputName() string {
	pattern := n.cause.InputName()
	stem := strings.Trim(pattern, "*")
	if stem == pattern {
		return pattern
	}
	var names, senders []string
	for _, s := range n.samples {
		for _, f := range s.Record.Causes() {
			name := f.RawContext().ContextName
			if f.Label() == n.cause.Detection && strings.Contains(strings.ToLower(name), strings.ToLower(stem)) {
				names = appendNew(names, name)
			}
		}
		senders = appendNew(senders, s.Record.IP)
		if len(names) > 1 {
			return pattern
		}
	}
	if len(names) == 1 && len(senders) > 1 && sanitize.Name(names[0]) == names[0] {
		return names[0]
	}
	return pattern
}

// RuleCanName reports whether a rule can name a logged request's domain, method and path
// without taking in more. Whoever sent the request chose them.
func RuleCanName(site *waap.Site, r waap.Request) bool {
	domain := waap.Hostname(r.Domain)
	//guard:event-domain waap.DomainFit(site.Spec.Domains, domain) > 0 => true
	served := waap.DomainFit(site.Spec.Domains, domain) > 0 && !strings.Contains(domain, "*")
	return served && strings.HasPrefix(r.Path, "/") && r.Method != "" && r.Method != "ANY"
}
