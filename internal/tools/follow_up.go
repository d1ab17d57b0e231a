package tools

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// noReason is the "why" of a recommended call that the rest of the result already explains.
const noReason = ""

// A followUp is the next step that a result suggests. It has a call that works as given, or else a
// sentence on why a person must act.
type followUp struct {
	Next   *tool.Next `json:"next,omitempty"`
	NoNext string     `json:"no_next,omitempty"`
}

// maxNamedSites is how many load balancers a call names. That many of the longest names still fit in one string of a result.
const maxNamedSites = 15

const (
	notOffered  = "This server does not offer the tool for it, so a person must do it in the XC console."
	notWritable = "This server never changes that namespace, so a person must do it in the XC console."
)

// firstOffered returns a follow-up with the first of some calls whose tool this server offers, which
// is to say has enabled. [tool.Call.Next] gives nil for any other tool.
func firstOffered(calls ...*tool.Next) followUp {
	next := cmp.Or(calls...)
	if next == nil {
		return followUp{NoNext: notOffered}
	}
	return followUp{Next: next}
}

// followUpOnSite is [firstOffered] for a call about one site, which may be one that no plan can change.
func followUpOnSite(call *tool.Call, site object.Ref, name, why string, arguments map[string]any) followUp {
	if strings.HasPrefix(name, "plan_") && site.Protected() {
		return followUp{NoNext: notWritable}
	}
	return firstOffered(call.Next(name, why, arguments))
}

// forSite returns the arguments of a call that needs only a load balancer.
func forSite(site object.Ref) map[string]any { return map[string]any{"load_balancer": site.ID()} }

// arguments returns the arguments that select the same load balancers in a plan.
func (in FleetArgs) arguments() map[string]any {
	arguments := map[string]any{"load_balancer": string(cmp.Or(in.LoadBalancer, "*"))}
	if in.Namespace != "" {
		arguments["namespace"] = in.Namespace
	}
	return arguments
}

// ruleCanName reports whether a path that a visitor chose can stand in a rule as it is. One
// with a * would make the rule wider than the path.
func ruleCanName(path logs.Text) bool {
	text := path.String()
	var neverExpires time.Time
	const anyPrefix edit.PrefixLimit = 0
	_, err := edit.ParseCustom(edit.CustomWords{Action: edit.Deny, Path: text}, neverExpires, anyPrefix)
	return err == nil && text == string(path) && !strings.Contains(text, "*") && !strings.Contains(text, secret.Mask)
}

// letIn returns the call that lets a request's sender past a site's service policies. It is nil
// unless they shut that client out altogether, as a country block does: a policy against certain
// requests is there for every client.
func letIn(call *tool.Call, site *waap.Site, request waap.Request) *tool.Next {
	frontPage := request
	frontPage.Method = "GET"
	frontPage.Path = "/"
	frontPage.Query = ""
	shutOut := site.Decide(frontPage, call.Now).Step(waap.ServicePolicies).Result == waap.Denies
	if !shutOut || !request.IP.IsValid() {
		return nil
	}
	return allowClient(call, request.IP, site.Ref)
}

// allowClient returns the call that lets an address past the service policies of some sites, if a plan can.
func allowClient(call *tool.Call, client netip.Addr, sites ...object.Ref) *tool.Next {
	if slices.ContainsFunc(sites, object.Ref.Protected) {
		return nil
	}
	arguments := map[string]any{"action": edit.Allow, "client": client.String(), "load_balancer": strings.Join(prose.Each(sites, object.Ref.ID), ",")}
	return call.Next("plan_add_rule", "if the person wants this client let in; the WAF still inspects it", arguments)
}

// howToLetIn puts a call of [allowClient] into words.
func howToLetIn(allow *tool.Next) string {
	return fmt.Sprintf("if the person wants this client let in, plan_add_rule with action allow, client %s and load_balancer %s, "+
		"which keeps the WAF on for it; neither a WAF exclusion nor plan_trust_client lifts a service policy", allow.Arguments["client"], allow.Arguments["load_balancer"])
}

// readPolicy returns the call that shows a service policy.
func readPolicy(call *tool.Call, policy object.Ref) *tool.Next {
	arguments := map[string]any{"kind": string(policy.Kind), "namespace": policy.Namespace, "name": policy.Name, "view": "spec"}
	return call.Next("get_object", "the rule that denies it", arguments)
}
