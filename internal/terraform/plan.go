package terraform

import (
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Plan is what an apply would do to a tenant.
type Plan struct {
	// Changes has one entry for each object that bears on protection, in the file's order.
	Changes []Change
	// Unjudged lists what bears on protection and could not be turned into a Change.
	Unjudged []Remark
	// Unrelated counts the changed resources that have no bearing on protection.
	Unrelated int
	// Deferred counts the changes that Terraform has put off until a later plan.
	Deferred int
	// Secrets are the values of the changed resources that must not be shown.
	Secrets *Secrets
}

// An Action is what an apply does to one object.
type Action string

// The actions. A resource that is replaced under a new name is a Destroy and a Create.
const (
	Create  Action = "create"
	Update  Action = "update"
	Destroy Action = "destroy"
)

// A Change is what an apply does to one object.
type Change struct {
	// Address is the resource's, such as module.edge.volterra_app_firewall.shop.
	Address string
	Action  Action
	Target  object.Ref
	// NameUnknown says that the name in Target is a placeholder.
	NameUnknown bool
	// Sent is the sent object, with metadata and spec. It is nil for a Destroy.
	// It holds secrets, and may hold unknown values: see [Change.Stored].
	Sent object.Doc
	// LastApplied is the same for the object as Terraform last left it. It is nil for a Create.
	LastApplied object.Doc
	// Warnings name the values that the provider would change or drop without saying so.
	Warnings []Remark
	// Unjudged names the values that cannot be judged.
	Unjudged []Remark
}

// A Remark is one sentence about a resource, or about one of its arguments.
type Remark struct {
	Address string `json:"address"`
	// Argument is a path within the resource, such as blocked_clients[2].ip_prefix.
	Argument string `json:"argument,omitempty"`
	Text     string `json:"text"`
}

// convertibleKinds are those whose changes the server can judge.
var convertibleKinds = []catalog.Kind{
	catalog.HTTPLoadBalancer, catalog.CDNLoadBalancer, catalog.AppFirewall, catalog.WAFExclusionPolicy,
	catalog.ServicePolicy, catalog.IPPrefixSet, catalog.RateLimiter, catalog.RateLimiterPolicy, waap.ActivePolicies,
}

// protectiveTopics hold the other kinds that decide which requests are let through.
var protectiveTopics = []catalog.Topic{catalog.WAF, catalog.Policies, catalog.BotAndUsers, catalog.APISecurity, catalog.NetworkSecurity}

// protectiveKinds also decide that, but are in another topic or are missing from the catalog.
var protectiveKinds = []catalog.Kind{
	catalog.Route, catalog.TCPLoadBalancer, "udp_loadbalancer", "bigip_virtual_server", "virtual_host",
	"bgp_asn_set", "trusted_ca_list", "crl", "authorization_server",
}

// otherProviders manage XC too. They name their resources after the same kinds, but spell the arguments differently.
var otherProviders = []string{"f5xc", "xcsh"}

func bearsOnProtection(kind catalog.Kind) bool {
	return slices.Contains(convertibleKinds, kind) || slices.Contains(protectiveKinds, kind) || slices.Contains(protectiveTopics, kind.Topic())
}

func newPlan(file *planFile) *Plan {
	plan := &Plan{Deferred: len(file.Deferred), Secrets: new(Secrets)}
	var resources []*tfjson.ResourceChange
	for _, change := range file.ResourceChanges {
		if change.ResourceChange == nil {
			continue
		}
		resources = append(resources, change.ResourceChange)
	}
	names := newNameResolver(resources, file.Configuration)
	for _, resource := range resources {
		plan.addResource(file, resource, names)
	}
	return plan
}

// kindOf returns XC's kind for a resource, or "" for a resource of another provider.
func kindOf(resource *tfjson.ResourceChange) catalog.Kind {
	kind, isXC := strings.CutPrefix(resource.Type, resourcePrefix)
	if !isXC {
		return ""
	}
	return catalog.Kind(kind)
}

func (p *Plan) addResource(file *planFile, resource *tfjson.ResourceChange, names *nameResolver) {
	kind := kindOf(resource)
	actions := resource.Change.Actions
	destroys := slices.Contains(actions, tfjson.ActionDelete)
	provider, rest, _ := strings.Cut(resource.Type, "_")
	switch {
	case slices.Contains(convertibleKinds, kind):
		p.addConvertible(file, resource, names)
	case kind == "namespace" && destroys:
		p.cannotJudge(resource, "It destroys a namespace, and with it every object inside.")
	case slices.Contains(otherProviders, provider) && bearsOnProtection(catalog.Kind(rest)):
		p.cannotJudge(resource, fmt.Sprintf("It belongs to the %s provider, and this server can judge only volterra's resources.", provider))
	case bearsOnProtection(kind):
		p.cannotJudge(resource, fmt.Sprintf("A %s can bear on protection, and this server cannot judge changes to one.", kind))
	default:
		p.Unrelated++
	}
}

func (p *Plan) cannotJudge(resource *tfjson.ResourceChange, why string) {
	p.Unjudged = append(p.Unjudged, Remark{Address: resource.Address, Text: why})
}

func (p *Plan) addConvertible(file *planFile, resource *tfjson.ResourceChange, names *nameResolver) {
	kind := kindOf(resource)
	planned := resource.Change
	p.Secrets.addMarked(planned.Before, planned.BeforeSensitive)
	p.Secrets.addMarked(planned.After, planned.AfterSensitive)

	beforeConverter := &converter{address: resource.Address}
	before := beforeConverter.resource(kind, file.lastApplied(resource))
	p.Secrets.AddMasked(kind, before.Sent)
	if slices.Contains(planned.Actions, tfjson.ActionDelete) {
		p.addChange(resource, Change{Address: resource.Address, Action: Destroy, Target: before.Target, LastApplied: before.Sent})
	}
	if planned.Actions.Delete() {
		return
	}

	values := markUnknown(planned.After, planned.AfterUnknown)
	nameUnknown := names.fillIn(resource, values)
	afterConverter := &converter{address: resource.Address, unlistedBefore: beforeConverter.unlistedNow}
	change := afterConverter.resource(kind, values)
	change.NameUnknown = nameUnknown
	change.Action = Create
	if planned.Actions.Update() {
		change.Action = Update
		change.LastApplied = before.Sent
	}
	p.Secrets.AddMasked(kind, change.Sent)
	p.addChange(resource, change)
}

// addChange keeps one change for each object, since only the end result is reviewed.
func (p *Plan) addChange(resource *tfjson.ResourceChange, change Change) {
	needsName := change.Target.Kind != waap.ActivePolicies
	if change.Target.Namespace == "" || (needsName && change.Target.Name == "") {
		p.cannotJudge(resource, "Its namespace or name is not known until the apply.")
		return
	}
	i := slices.IndexFunc(p.Changes, func(other Change) bool { return other.Target == change.Target })
	if i < 0 {
		p.Changes = append(p.Changes, change)
		return
	}

	earlier := p.Changes[i]
	merged := change
	if change.Action == Destroy {
		merged = earlier
	}
	if merged.Action == Create && (earlier.Action == Destroy || change.Action == Destroy) {
		merged.Action = Update
		merged.LastApplied = firstDoc(earlier.LastApplied, change.LastApplied)
	}
	if earlier.Address == change.Address {
		text := "Terraform destroys the object and creates it again, so it is missing for a moment."
		merged.Warnings = append(merged.Warnings, Remark{Address: merged.Address, Text: text})
	} else {
		text := fmt.Sprintf("%s writes the same object, so the result depends on which of the two is applied last.", earlier.Address)
		merged.Unjudged = append(merged.Unjudged, Remark{Address: change.Address, Text: text})
	}
	p.Changes[i] = merged
}

func firstDoc(first, second object.Doc) object.Doc {
	if first != nil {
		return first
	}
	return second
}
