// Package tuning turns false positives into exclusions: for one request and similar ones, or for
// all that a firewall would block.
//
// Each exclusion is the narrowest that will also cover its cause tomorrow. Logs show only the
// paths, hosts and names that were used so far, so where those vary, a pattern stands for them.
//
// An exclusion has a scope, which is the hosts, paths and methods that it applies to (scope.go,
// paths.go), and the detections that it turns off there (detection.go).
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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// An Exclusion is one that a site needs.
type Exclusion struct {
	Site    *waap.Site
	Scope   waap.Scope
	Control waap.DetectionControl
	// causes are those that it is for, and requests counts the logged ones that it lets through.
	causes   []triage.Cause
	requests int
}

// A causeToExclude is one cause, and the requests that must be let through for it.
type causeToExclude struct {
	cause   triage.Cause
	samples []*evidence.Sample[logs.Event]
}

// An occurrence is one cause in one logged request, with the detection to turn off for it.
type occurrence struct {
	// Request holds the visitor's own path, which must not reach a result.
	waap.Request
	count     int
	cause     triage.Cause
	detection waap.Detection
}

// exclusionsFor returns the exclusions for some causes on a site, and why any cause can have none.
func exclusionsFor(site *waap.Site, causes []causeToExclude) (exclusions []Exclusion, refused map[triage.Cause]error) {
	refused = map[triage.Cause]error{}
	byInput := map[string][]occurrence{}
	for _, c := range causes {
		detection, err := c.detection()
		if err != nil {
			refused[c.cause] = err
			continue
		}
		// All the signatures of one field get the same paths, since one that has fired on few of them may yet fire on the rest.
		input := string(c.cause.Input)
		isField := c.cause.InputName() != "" || input == "body"
		if !isField {
			input = c.cause.ID()
		}
		for _, s := range c.samples {
			request := s.Record.ForMatching()
			if RuleCanName(site, request) {
				byInput[input] = append(byInput[input], occurrence{request, s.Count, c.cause, detection})
			} else {
				refused[c.cause] = fault.Invalid("some of its requests name a host that %s does not serve", site.Name)
			}
		}
	}
	for _, input := range slices.Sorted(maps.Keys(byInput)) {
		for _, scoped := range scopesOf(site, byInput[input]) {
			exclusions = addOccurrences(exclusions, site, scoped)
		}
	}
	return joinAlike(exclusions), refused
}

// addOccurrences adds to the exclusion that has the same scope, or else adds one.
func addOccurrences(exclusions []Exclusion, site *waap.Site, scoped scopedOccurrences) []Exclusion {
	i := slices.IndexFunc(exclusions, func(e Exclusion) bool { return reflect.DeepEqual(e.Scope, scoped.scope) })
	if i < 0 {
		i = len(exclusions)
		exclusions = append(exclusions, Exclusion{Site: site, Scope: scoped.scope})
	}
	e := &exclusions[i]
	for _, o := range scoped.occurrences {
		e.requests += o.count
		e.causes = appendNew(e.causes, o.cause)
		e.Control = withDetection(e.Control, o.detection)
	}
	return exclusions
}

// withDetection adds a detection to the list for its sort, and keeps that in order.
func withDetection(c waap.DetectionControl, d waap.Detection) waap.DetectionControl {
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

// RuleCanName reports whether a rule can name a logged request's domain, method and path
// without taking in more. Whoever sent the request chose them.
func RuleCanName(site *waap.Site, r waap.Request) bool {
	domain := waap.Hostname(r.Domain)
	//guard:event-domain waap.DomainFit(site.Spec.Domains, domain) > 0 => true
	served := waap.DomainFit(site.Spec.Domains, domain) > 0 && !strings.Contains(domain, "*")
	return served && strings.HasPrefix(r.Path, "/") && r.Method != "" && r.Method != "ANY"
}
