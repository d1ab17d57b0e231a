// Package summary says in plain sentences what a change does: what, where, for whom
// and for how long. It reads only the objects before and after. No description or
// reason gets into a sentence, and every change gets one, if only to say that it is
// not explained.
package summary

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Edit is one object, before and after. Before is nil for a new one.
type Edit struct {
	Target        object.Ref
	Before, After object.Doc
}

// A clause is a sentence about one object, in parts, so that alike ones can be joined:
// "Blocks" "192.0.2.1" "on" (the object) " for 1 hour, until 19:04 UTC".
type clause struct{ verb, what, link, tail string }

// Sentences describes edits. What several objects get alike is said once.
func Sentences(edits []Edit, now time.Time) []string {
	var clauses []clause
	targets := map[clause][]object.Ref{}
	for _, edit := range edits {
		for _, c := range describe(edit, now) {
			if targets[c] == nil {
				clauses = append(clauses, c)
			}
			if !slices.Contains(targets[c], edit.Target) {
				targets[c] = append(targets[c], edit.Target)
			}
		}
	}
	var sentences []string
	for len(clauses) > 0 {
		first := clauses[0]
		var whats []string
		clauses = slices.DeleteFunc(clauses, func(c clause) bool {
			alike := c == clause{first.verb, c.what, first.link, first.tail} && slices.Equal(targets[c], targets[first])
			if alike {
				whats = append(whats, c.what)
			}
			return alike
		})
		parts := slices.DeleteFunc([]string{first.verb, prose.List(whats), first.link, places(targets[first])}, func(s string) bool { return s == "" })
		sentences = append(sentences, strings.Join(parts, " ")+first.tail+".")
	}
	return sentences
}

// places names a few objects, and counts more: the diff lists them.
func places(refs []object.Ref) string {
	const named = 3
	noun := nounFor(refs[0].Kind)
	switch {
	case slices.ContainsFunc(refs, func(ref object.Ref) bool { return ref.Kind != refs[0].Kind }):
		if len(refs) > named {
			return prose.Count(len(refs), "object")
		}
		return prose.List(prose.Each(refs, func(ref object.Ref) string { return places([]object.Ref{ref}) }))
	case len(refs) == 1:
		return noun + " " + refs[0].ID()
	}
	plural := strings.Replace(noun+"s", "policys", "policies", 1)
	if len(refs) > named {
		return strconv.Itoa(len(refs)) + " " + plural
	}
	return plural + " " + prose.List(prose.Each(refs, object.Ref.ID))
}

func nounFor(kind catalog.Kind) string {
	return strings.NewReplacer("http_loadbalancer", "load balancer", "app_firewall", "firewall", "waf_", "", "ip_", "", "_", " ").Replace(string(kind))
}

// A telling gathers the clauses about one object.
type telling struct {
	Edit
	now     time.Time
	clauses []clause
}

func (t *telling) say(verb, what, link, tail string) {
	t.clauses = append(t.clauses, clause{verb, what, link, tail})
}

// A topic explains the changes to some members of a kind's spec. It is given them
// alone, and deletes from both sides what it has explained.
type topic struct {
	kind    catalog.Kind
	members []string
	explain func(t *telling, before, after object.Doc)
}

var topics = []topic{
	{catalog.AppFirewall, []string{"blocking", "monitoring", "use_loadbalancer_setting"}, (*telling).mode},
	{catalog.HTTPLoadBalancer, []string{"app_firewall", "disable_waf"}, (*telling).firewall},
	{catalog.HTTPLoadBalancer, []string{"blocked_clients", "trusted_clients", "ddos_mitigation_rules"}, (*telling).clients},
	{catalog.HTTPLoadBalancer, []string{"rate_limit", "api_rate_limit", "disable_rate_limit"}, (*telling).rateLimits},
	{catalog.HTTPLoadBalancer, []string{"active_service_policies", "no_service_policies", "service_policies_from_namespace"}, (*telling).policies},
	{catalog.HTTPLoadBalancer, []string{"waf_exclusion", "waf_exclusion_rules"}, (*telling).exclusions},
	{catalog.WAFExclusionPolicy, []string{"waf_exclusion_rules"}, (*telling).exclusions},
	{catalog.IPPrefixSet, []string{"ipv4_prefixes", "ipv6_prefixes", "prefix", "ipv6_prefix"}, (*telling).prefixes},
}

func describe(edit Edit, now time.Time) []clause {
	t := &telling{Edit: edit, now: now}
	if edit.Before == nil {
		t.say("Creates", "", "", "; it acts only where something refers to it, and only the XC console can delete it")
		return t.clauses
	}
	before, after := withOwnMembers(edit.Before), withOwnMembers(edit.After)
	specBefore, specAfter := object.At[object.Doc](before, "spec"), object.At[object.Doc](after, "spec")
	for _, topic := range topics {
		if topic.kind != edit.Target.Kind {
			continue
		}
		was, is := take(specBefore, topic.members...), take(specAfter, topic.members...)
		if object.Equal(was, is) {
			continue
		}
		said, restWas, restIs := len(t.clauses), withOwnMembers(was), withOwnMembers(is)
		if topic.explain(t, restWas, restIs); len(t.clauses) > said {
			was, is = restWas, restIs
		}
		t.unexplained(object.Doc{"spec": was}, object.Doc{"spec": is})
	}
	t.unexplained(before, after)
	return t.clauses
}

// withOwnMembers copies just enough of doc for members to be taken out of it, at any depth
// above its lists.
func withOwnMembers(doc object.Doc) object.Doc {
	own := maps.Clone(doc)
	for key, member := range own {
		if inner, ok := member.(object.Doc); ok {
			own[key] = withOwnMembers(inner)
		}
	}
	return own
}

// unexplained owns up to the changes that no other sentence covers.
func (t *telling) unexplained(before, after object.Doc) {
	for _, c := range diff.Compute(before, after) {
		t.say("Changes", c.Path[:min(2, len(c.Path))].String(), "of", "; only the list of changes below says how")
	}
}

// take moves the members that are set out of doc.
func take(doc object.Doc, members ...string) object.Doc {
	taken := object.Doc{}
	for _, member := range members {
		if doc[member] != nil {
			taken[member] = doc[member]
			delete(doc, member)
		}
	}
	return taken
}

// takeList moves a list out of doc, and with it the objects that held nothing else.
func takeList(doc object.Doc, member string, below ...string) []any {
	list, emptied := doc[member].([]any)
	if len(below) > 0 {
		inner, isDoc := doc[member].(object.Doc)
		list = takeList(inner, below[0], below[1:]...)
		emptied = isDoc && len(inner) == 0
	}
	if emptied {
		delete(doc, member)
	}
	return list
}
