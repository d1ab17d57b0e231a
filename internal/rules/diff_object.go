package rules

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file explains what happens to an object as a whole, and to its metadata.

func (c *comparison) addCreation() {
	if c.object.Kind == waap.ActivePolicies {
		return // every namespace has the list, though it may be empty
	}
	change := c.addChange(EitherWay)
	change.phase = noPhase
	if isSite(c.object.Kind) {
		change.say(clause{verb: "Creates", rest: " for " + prose.Few(quoteEach(domainsOf(c.wholeAfter)))})
		return
	}
	remark := "; it acts only where something refers to it, and only the XC console can delete it"
	if IsOwnPolicy(c.object) {
		change.minor = true // the rule in it is what was asked for
		remark = ", which only the XC console can delete"
	}
	change.say(clause{verb: "Creates", term: remark})
	change.addCheck(checkExistingReferences)
	change.affects((*Reach).everything)
}

func domainsOf(spec object.Doc) []string {
	return prose.Each(object.At[[]any](spec, "domains"), func(domain any) string { return object.At[string](domain) })
}

func (c *comparison) addDeletion() {
	change := c.addChange(EitherWay)
	change.say(clause{verb: "Deletes"})
	if isSite(c.object.Kind) {
		change.addRisk(DeletesObject, "It deletes a load balancer, whose domains are then no longer served.")
		return
	}
	change.addCheck(func(ctx context.Context, t Tenant, change *Change) {
		users := t.After.SitesUsing(ctx, change.Object)
		for _, site := range users.Sites {
			change.addRisk(DeletesObject, "%s still refers to %s. XC refuses to delete it, or else leaves the site without it.", site.Ref, change.Object)
		}
		if !users.Complete() {
			change.addRisk(Unreadable, "Not all that uses %s could be read, so something may still need it.", change.Object)
		}
	})
	change.extendReach = func(ctx context.Context, t Tenant, reach *Reach) {
		if t.inUse(ctx, change.Object) {
			reach.everything()
		}
	}
}

// inUse reports whether a site may use an object once the plan is applied.
func (t Tenant) inUse(ctx context.Context, ref object.Ref) bool {
	users := t.After.SitesUsing(ctx, ref)
	return len(users.Sites) > 0 || !users.Complete()
}

func (c *comparison) compareMetadata(before, after object.Doc) {
	before, after = differingMembers(before, after)
	for _, member := range changedMembers(before, after) {
		switch member {
		case "description", "annotations", "labels":
			entries := len(object.At[object.Doc](before, member)) + len(object.At[object.Doc](after, member))
			if member != "description" && entries == 0 {
				continue // an empty map is the same as none
			}
			change := c.addChange(Neutral)
			change.say(clause{verb: "Changes", what: "the " + member, link: "of"})
			if member == "labels" && isSite(c.object.Kind) {
				change.addCheck(checkLabelSelectors)
			}
		default:
			c.addUnexplained("metadata." + member)
		}
	}
}

// checkLabelSelectors looks for policies that choose their sites by label.
func checkLabelSelectors(ctx context.Context, t Tenant, change *Change) {
	site, err := t.After.Site(ctx, change.Object)
	var policies []waap.PolicyInForce
	if err == nil {
		policies, err = site.Policies(change.now)
	}
	maySelect := func(p waap.PolicyInForce) bool {
		if p.Spec == nil {
			return waap.MayRelaxWAF(p.Link) // it could not be read, and is not one of F5's own
		}
		return len(p.Spec.Selector.Expressions) > 0
	}
	if err != nil || slices.ContainsFunc(policies, maySelect) || len(site.Spec.RateLimit.Own.Policies) > 0 {
		change.addRisk(UnjudgedChange, "It changes the labels, by which a policy in force may choose the sites that it applies to.")
	}
}
