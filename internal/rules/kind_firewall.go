package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var modeMembers = []string{"blocking", "monitoring", "use_loadbalancer_setting"}

// firewallMode is whether a firewall blocks or only monitors.
var firewallMode = &Kind{
	holders:                 []catalog.Kind{catalog.AppFirewall},
	stages:                  []waap.Stage{waap.AppFirewall},
	members:                 modeMembers,
	compare:                 compareMode,
	directionDependsOnSites: true,
}

// firewallSettings is what a firewall detects and masks.
var firewallSettings = &Kind{
	holders: []catalog.Kind{catalog.AppFirewall},
	stages:  []waap.Stage{waap.AppFirewall},
	members: []string{
		"default_detection_settings", "detection_settings", "default_bot_setting", "bot_protection_setting",
		"disable_ai_enhancements", "enable_ai_enhancements", "allow_all_response_codes", "allowed_response_codes",
		"default_anonymization", "custom_anonymization", "disable_anonymization", "use_default_blocking_page", "blocking_page",
	},
	compare:                 compareFirewallSettings,
	directionDependsOnSites: true,
}

// firewallAttachment is which firewall a site uses, if any.
var firewallAttachment = &Kind{
	holders:                 siteKinds,
	stages:                  []waap.Stage{waap.AppFirewall},
	members:                 []string{"app_firewall", "disable_waf"},
	compare:                 compareAttachment,
	directionDependsOnSites: true,
}

func reachEveryDetection(reach *Reach) {
	reach.Detections.All = true
	reach.Detections.anySignature = true
	reach.Firewalls = true
}

func compareMode(c *comparison) {
	c.markExplained(modeMembers...)
	if c.creates {
		return // its mode matters where it is attached
	}
	if c.wholeAfter["blocking"] != nil {
		change := c.addChange(Stricter)
		change.phase = enforcing
		change.say(clause{verb: "Switches", rest: " to blocking", term: permanently + ": what it detects will be refused"})
		change.affects(reachEveryDetection)
		return
	}
	change := c.addChange(Looser)
	change.phase = monitoring
	change.say(clause{verb: "Switches", rest: " to monitoring", term: permanently + ": it will block nothing"})
	change.addRisk(OnlyMonitors, "The firewall will only monitor: attacks will be logged and let through.")
	change.affects(reachEveryDetection)
}

func compareFirewallSettings(c *comparison) {
	before, after, ok := decode[waap.Firewall](c)
	if !ok || c.creates {
		return
	}
	incomparable := waap.IncomparableSettings(pick(c.before, "detection_settings"), pick(c.after, "detection_settings"))
	c.markExplained(c.kind.members...)

	describe := func(w waap.Weakness) string { return diff.ASCII(w.What) }
	lost := prose.Each(after.WeakerThan(before), describe)
	gained := prose.Each(before.WeakerThan(after), describe)
	if len(lost) > 0 {
		change := c.addChange(Looser)
		change.say(clause{verb: "Makes", rest: " detect less", term: permanently + ": " + prose.List(lost)})
		for _, weakness := range lost {
			change.addRisk(WeakerFirewall, "The firewall will detect less: %s.", weakness)
		}
	}
	if len(gained) > 0 {
		c.addChange(Stricter).say(clause{verb: "Makes", rest: " detect more", term: permanently + "; until now: " + prose.List(gained)})
	}
	for _, setting := range incomparable {
		c.addUnexplained("spec.detection_settings." + diff.ASCII(setting))
	}
	if after.MayMaskLessThan(before) {
		change := c.addChange(Neutral)
		change.say(clause{verb: "Changes which values", rest: " masks in its logs", term: permanently})
		change.addRisk(MasksLess, "The firewall may log sensitive values that it masks today.")
	}
	if len(c.changesOfKind())+len(incomparable) == 0 {
		c.addChange(Stricter).say(clause{verb: "Changes", what: "settings", link: "of", term: ", and it detects no less"})
	}
	for _, change := range c.changesOfKind() {
		change.affects(reachEveryDetection)
	}
}

// pick returns a spec with just one of its members.
func pick(spec object.Doc, member string) object.Doc { return object.Doc{member: spec[member]} }

// refer resolves a reference of the object that is being compared. It is zero for none.
func (c *comparison) refer(kind catalog.Kind, reference *waap.Reference) object.Ref {
	if reference == nil || reference.Name == "" {
		return object.Ref{}
	}
	return reference.Resolve(kind, c.object.Namespace)
}

// ownFirewalls returns the firewall that a site names itself, before and after. It is zero for none.
func (c *comparison) ownFirewalls() (before, after object.Ref, ok bool) {
	former, next, ok := decode[*waap.Reference](c, "app_firewall")
	return c.refer(catalog.AppFirewall, former), c.refer(catalog.AppFirewall, next), ok
}

func compareAttachment(c *comparison) {
	former, next, ok := c.ownFirewalls()
	if !ok {
		return
	}
	c.markExplained(c.kind.members...)
	if former == next && !c.creates {
		return
	}

	var none object.Ref
	change := c.addChange(EitherWay)
	change.affects(reachEveryDetection)
	switch {
	case next == none && c.creates:
		change.say(clause{verb: "Leaves", rest: " without a WAF", term: permanently})
	case next == none:
		change.Direction = Looser
		change.say(clause{verb: "Turns off the WAF", link: "of", term: permanently})
	case former == none:
		change.Direction = Stricter
		change.say(clause{verb: "Attaches firewall", what: next.ID(), link: "to", term: permanently})
	default:
		change.say(clause{verb: "Attaches firewall", what: next.ID(), link: "to", rest: " in place of " + former.ID(), term: permanently})
	}
	if next == none {
		change.addRisk(WAFOff, "The load balancer will have no WAF.")
		return
	}
	change.addCheck(checkReplacement(former, next))
}

// checkReplacement returns the check that requests lose nothing by meeting one firewall in
// place of a former one, which is zero if there was none.
func checkReplacement(former, next object.Ref) func(context.Context, Tenant, *Change) {
	return func(ctx context.Context, t Tenant, c *Change) {
		attached, err := readFirewall(ctx, t.After, next)
		switch {
		case err != nil:
			c.addRisk(Unreadable, "Firewall %s cannot be read (%s), so what it stops is unknown.", next.ID(), codeOf(err))
			return
		case attached.disabled:
			c.addRisk(WAFOff, "Firewall %s is disabled.", next.ID())
		case !attached.Blocks():
			c.addRisk(OnlyMonitors, "Firewall %s only monitors: it will log attacks, and stop none.", next.ID())
		}
		if former == (object.Ref{}) {
			return
		}

		replaced, err := readFirewall(ctx, t.Before, former)
		if fault.Is(err, fault.NotFound) {
			return // it protected nothing
		}
		if err != nil {
			c.addRisk(Unreadable, "The present firewall, %s, cannot be read (%s), so the new one may detect less.", former.ID(), codeOf(err))
			return
		}
		weaknesses := prose.Each(attached.WeakerThan(replaced.Firewall), func(w waap.Weakness) string {
			return fmt.Sprintf("detects less than %s: %s", former.ID(), w.What)
		})
		incomparable := prose.Each(waap.IncomparableSettings(attached.spec, replaced.spec), func(setting string) string {
			return fmt.Sprintf("differs from %s in %q, and may detect less", former.ID(), setting)
		})
		for _, how := range slices.Concat(weaknesses, incomparable) {
			c.addRisk(WeakerFirewall, "Firewall %s %s.", next.ID(), how)
		}
		if attached.MayMaskLessThan(replaced.Firewall) {
			c.addRisk(MasksLess, "Firewall %s may log sensitive values that %s masks.", next.ID(), former.ID())
		}
	}
}

type firewall struct {
	waap.Firewall
	spec     object.Doc
	disabled bool
}

func readFirewall(ctx context.Context, view *tenant.View, ref object.Ref) (firewall, error) {
	o, err := view.Get(ctx, ref)
	if err != nil {
		return firewall{}, err
	}
	f := firewall{disabled: o.Disabled}
	err = errors.Join(o.Decode(&f.Firewall), o.Decode(&f.spec))
	return f, err
}
