package waap_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var tenants = flag.Int("tenants", 150, "how many random tenants the model is compared on")

var (
	noon         = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	shop         = object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}
	errForbidden = errors.New("forbidden")
)

// A world is a simulated tenant that a site can be built from.
type world struct {
	*sim.Tenant
	exists map[object.Ref]bool
	active []object.Ref
}

func newWorld() *world { return &world{Tenant: sim.New(), exists: map[object.Ref]bool{}} }

func (w *world) put(kind catalog.Kind, namespace, name, members string) {
	w.Put(kind, namespace, name, "{"+members+"}")
	w.exists[object.Ref{Kind: kind, Namespace: namespace, Name: name}] = true
}

func (w *world) activate(policies ...string) {
	w.SetActivePolicies("prod", policies...)
	for _, name := range policies {
		ref := object.Ref{Namespace: "prod", Name: name}
		if namespace, name, ok := strings.Cut(name, "/"); ok {
			ref = object.Ref{Namespace: namespace, Name: name}
		}
		w.active = append(w.active, ref)
	}
}

func (w *world) part(ref object.Ref) *waap.Part {
	switch {
	case ref.Kind == waap.ActivePolicies:
		return waap.ActiveList(ref.Namespace, w.active)
	case !w.exists[ref]:
		return waap.Absent(ref, waap.ErrMissing)
	}
	form := w.Form(ref.Kind, ref.Namespace, ref.Name)
	o := waap.Object{Ref: ref, Disabled: object.At[bool](form, "metadata", "disable"), Decode: func(view any) error { return object.Convert(form["spec"], view) }}
	_ = object.Convert(object.At[any](form, "metadata", "labels"), &o.Labels)
	return waap.Compile(o)
}

func (w *world) site() *waap.Site { return waap.NewSite(w.part(shop), w.part) }

// requestOf says all that a log could of a visit.
func requestOf(v sim.Visit) waap.Request {
	r := waap.Request{
		Domain: v.Domain, Path: v.Path, Method: v.Method, Query: v.Query, Scheme: "https", Port: v.Port, Headers: map[string][]string{},
		IP: netip.MustParseAddr(v.ClientIP), ASN: uint32(v.ASN & math.MaxInt32), Country: v.Country, JA3: v.JA3, JA4: v.JA4,
		Complete: waap.FactQuery | waap.FactHeaders, Threats: v.ThreatCategories, Inspection: &waap.Inspection{},
	}
	if v.Body == "" {
		r.Complete |= waap.FactBody
	}
	for name, values := range v.Headers {
		r.Headers[strings.ToLower(name)] = values
	}
	add := func(h waap.Hit) { r.Inspection.Hits = append(r.Inspection.Hits, h) }
	for _, s := range v.Signatures {
		id, _ := strconv.ParseUint(s.ID, 10, 32)
		part, name, _ := strings.Cut(strings.TrimSuffix(s.Context, ")"), " (")
		h := waap.Hit{Accuracy: strings.TrimSuffix(s.Accuracy, "_accuracy")}
		h.Detection = waap.Detection{SignatureID: uint32(id), AttackType: s.AttackType, Context: "CONTEXT_" + strings.ToUpper(part), ContextName: name}
		if s.New {
			h.State = waap.Staged
		} else if s.State == sim.AutoSuppressed {
			h.State = waap.AutoSuppressed
		}
		add(h)
	}
	for _, violation := range v.Violations {
		add(waap.Hit{Detection: waap.Detection{Violation: violation.Name, Context: "CONTEXT_REQUEST"}})
	}
	if v.Bot.Class != "" {
		add(waap.Hit{Detection: waap.Detection{Bot: v.Bot.Name}, BotClass: v.Bot.Class})
	}
	return r
}

// forget takes some facts away.
func (d dice) forget(r waap.Request) waap.Request {
	for _, drop := range []func(){
		func() { r.Domain = "" }, func() { r.Path = "" }, func() { r.Method = "" }, func() { r.Port = 0 },
		func() { r.IP = netip.Addr{} }, func() { r.ASN = 0 }, func() { r.Country = "" }, func() { r.JA3, r.JA4 = "", "" },
		func() { r.Query, r.Complete = "", r.Complete&^waap.FactQuery }, func() { r.Headers, r.Complete = nil, r.Complete&^waap.FactHeaders },
		func() { r.Threats = nil }, func() { r.Inspection = nil },
	} {
		if d.chance(20) {
			drop()
		}
	}
	return r
}

// assumptions are some of the ways that XC may be where F5 does not say. That an expired
// rule stops applying is documented.
func (d dice) assumptions() []sim.Assumptions {
	all := slices.DeleteFunc(sim.EveryAssumption(), func(a sim.Assumptions) bool { return a.InactiveExclusionsMatch })
	i := d.IntN(len(all))
	return []sim.Assumptions{all[i], all[len(all)-1-i]} // each is true in one of the two
}

var controls = map[waap.Stage]sim.Control{
	waap.DDoSRules: sim.DDoSRules, waap.BlockedClients: sim.BlockedClients, waap.IPReputation: sim.IPReputation,
	waap.ServicePolicies: sim.ServicePolicies, waap.APIRules: sim.APIProtection,
}

// contradiction returns what a decision is sure of, and the oracle refutes.
func contradiction(got waap.Decision, want sim.Decision, v sim.Visit) string {
	listed := len(v.ThreatCategories)+len(v.TLSClasses) > 0
	for stage, control := range controls {
		result := got.Step(stage).Result
		open := result == waap.Undecided || (result == waap.MayBlock && listed)
		if !open && (result == waap.Denies) != want.DeniedBy(control) {
			return string(stage)
		}
	}
	if want.DeniedBy(sim.APIValidation) && got.Step(waap.APIValidation).Result != waap.MayBlock {
		return string(waap.APIValidation)
	}
	mayBlock := slices.ContainsFunc(got.Steps, func(s waap.Step) bool { return s.Result == waap.MayBlock && s.Stage != waap.RateLimits })
	policy, limits := got.Step(waap.ServicePolicies), got.Step(waap.RateLimits)
	switch {
	case got.Verdict == waap.Blocked && !want.Blocked(), got.Verdict == waap.Allowed && want.Blocked() && !mayBlock:
		return "verdict"
	case policy.Needs == 0 && policy.At.Rule != "" && policy.At.Rule != want.Policy.Rule:
		return "deciding rule"
	case got.Route.Needs == 0 && got.Route.At.Ref == shop && got.Route.At.Path != routePath(want.Route):
		return "route"
	case len(got.Limits) > 0 && (got.Limits[0].Requests != want.Limit.Requests || got.Limits[0].Per != want.Limit.Per):
		return "rate"
	case limits.Needs == 0 && len(got.Limits) == 0 && want.Limit.Requests > 0:
		return "rate limit"
	case want.DeniedBy(sim.ServicePolicies):
		return "" // it meets no firewall
	}
	return wafContradiction(got, want.WAF)
}

func routePath(index int) string {
	if index < 0 {
		return "default_route_pools"
	}
	return fmt.Sprintf("routes[%d]", index)
}

// inspects is false where the oracle's firewall lets every signature by.
func inspects(w sim.Inspection) bool {
	return w.Mode != sim.NoFirewall && w.Mode != sim.Skipped && slices.ContainsFunc(w.Signatures, func(s sim.Signature) bool { return s.State == sim.Enabled })
}

func wafContradiction(d waap.Decision, want sim.Inspection) string {
	got, step := d.WAF, d.Step(waap.AppFirewall)
	sure := func(r waap.Result) bool { return r != waap.Undecided && r != waap.MayBlock }
	switch {
	case got.Mode == waap.WAFSkipped && inspects(want):
		return "skip"
	case got.Mode != waap.WAFSkipped && got.Mode != waap.WAFUnknown && string(got.Mode) != string(want.Mode):
		return "mode"
	case got.Firewall.Name != "" && want.Firewall != "" && got.Firewall.ID() != want.Firewall:
		return "firewall"
	case got.Needs == 0 && got.Mode != waap.WAFNone && want.Mode != sim.NoFirewall && got.Exclusion.Rule != want.Exclusion:
		return "exclusion"
	case sure(got.WouldBlock) && (got.WouldBlock == waap.Denies) != want.WouldBlock():
		return "would block"
	case sure(step.Result) && (step.Result == waap.Denies) != want.Blocks():
		return "blocks"
	}
	return ""
}

// postureContradiction returns the mode of a whole site, if one request refutes it.
func postureContradiction(mode posture.Mode, want sim.Decision, v sim.Visit) string {
	served := !want.DeniedBy(sim.ServicePolicies) && !strings.Contains(v.ClientIP, ":")
	switch {
	case mode == posture.None && served && inspects(want.WAF),
		mode == posture.Monitoring && served && want.WAF.Mode == sim.Blocking && inspects(want.WAF),
		mode == posture.Blocking && (want.WAF.Mode == sim.NoFirewall || want.WAF.Mode == sim.Monitoring):
		return "posture " + string(mode)
	}
	return ""
}

// The simulated tenant decides with code of its own, from raw objects. Whatever the model
// is sure of must be so there: with every fact, with some taken away, with some objects
// unreadable, and however XC settles what F5 leaves open.
func TestTheModelIsRightOrUnknown(t *testing.T) {
	const visits = 20
	// beyondLogs are the facts that even a complete request leaves open.
	const beyondLogs = waap.FactAnchoring | waap.FactUndocumented | waap.FactObject | waap.FactAPIGroup | waap.FactBody | waap.FactReputation
	verdicts, modes := map[waap.Verdict]int{}, map[waap.WAFMode]int{}
	for seed := range *tenants {
		d := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
		w := d.tenant()
		site := w.site()
		partial := waap.NewSite(site.Part, func(ref object.Ref) *waap.Part {
			if d.chance(25) {
				return waap.Absent(ref, errForbidden)
			}
			return site.Find(ref)
		})
		for range visits {
			v := d.visit()
			request := requestOf(v)
			whole := site.Decide(request, v.Time)
			verdicts[whole.Verdict]++
			modes[whole.WAF.Mode]++
			if lacks := (whole.Needs() | whole.WAF.Needs) &^ beyondLogs; lacks != 0 {
				t.Fatalf("seed %d: it asks for %v, which it has\n%+v\n%+v", seed, lacks.Names(), v, whole)
			}
			decisions := []waap.Decision{whole, site.Decide(d.forget(request), v.Time), partial.Decide(request, v.Time)}
			postures := []posture.Mode{posture.Assess(site, v.Time, 0).WAF, posture.Assess(partial, v.Time, 0).WAF}
			for _, assume := range d.assumptions() {
				w.Set(sim.Options{Assume: assume})
				want := w.Decide("prod", v)
				for i, got := range decisions {
					if what := contradiction(got, want, v); what != "" {
						t.Fatalf("seed %d, decision %d, assuming %+v: wrong %s\nvisit %+v\ngot %+v\nwant %+v\n%s", seed, i, assume, what, v, got, want, w.dump(site))
					}
				}
				for _, mode := range postures {
					if what := postureContradiction(mode, want, v); what != "" {
						t.Fatalf("seed %d, assuming %+v: wrong %s\nvisit %+v\nwant %+v\n%s", seed, assume, what, v, want, w.dump(site))
					}
				}
			}
		}
	}
	t.Log(verdicts, modes)
	// A model that always said unknown would never be wrong.
	all := *tenants * visits
	if verdicts[waap.Unknown] > all/8 || modes[waap.WAFUnknown] > all/8 || min(verdicts[waap.Blocked], verdicts[waap.Allowed]) < all/5 || len(modes) < 5 {
		t.Errorf("of %d complete requests: %v, %v", all, verdicts, modes)
	}
}

// dump prints the objects of a site, for a failure.
func (w *world) dump(site *waap.Site) string {
	var text strings.Builder
	seen := map[object.Ref]bool{}
	for _, link := range append([]waap.Link{{To: shop}}, site.Links()...) {
		if ref := link.To; w.exists[ref] && !seen[ref] {
			seen[ref] = true
			fmt.Fprintf(&text, "%s (%v): %s\n", ref, link.Err, object.Encode(w.Form(ref.Kind, ref.Namespace, ref.Name)["spec"]))
		}
	}
	return fmt.Sprint(text.String(), "active: ", w.active)
}
