package tools_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var exclusionSequences = flag.Int("exclusion-sequences", 10, "how many random sequences of exclusions and reverts to try")

const firstSignature, signaturesInPlay = 200000001, 5

var (
	ownDomains    = []string{"web.example.com", "www.example.com"}
	rulePaths     = []string{"/api", "/api/v1", "/api/v1/notes", "/login", "/orders"}
	ruleRegexes   = []string{"^/login$", "^/api$", "^/api/v1/notes$", "^/orders/7/notes$", "^/orders/[0-9]+/notes$", "^/api/v[12]/.*$"}
	looseRegexes  = []string{"/login", "/orders/.*"}
	probedPaths   = []string{"/", "/api", "/api-docs", "/api/v1", "/api/v1/notes", "/api/v2/login", "/login", "/login-admin", "/orders/7/notes", "/orders/8/notes", "/orders/x"}
	probedMethods = []string{"GET", "POST"}
)

// A story is a site whose exclusions change. The simulated tenant is the oracle, and shares
// no code with the product: a twin of it holds only the rules that were there at the start.
type story struct {
	bench
	*rand.Rand
	start time.Time
	// baseline is what passes on the twin, for each probe under each anchoring.
	baseline []int

	layout string
	// held has the first rules of each list, and gone is one of them that has been removed.
	held map[string][]sim.Doc
	gone string
	// asked has the added rules that should be in force, by name.
	asked map[string]sim.Doc
	log   []string
	tally map[string]int
}

func oneOf[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

func (s *story) rule(name string, first bool) sim.Doc {
	rule := narrow(name, oneOf(s.Rand, rulePaths...), firstSignature+s.IntN(signaturesInPlay))
	switch n := s.IntN(20); {
	case n < 7:
		rule = patched(rule, `"path_prefix": null, "path_regex": "`+oneOf(s.Rand, ruleRegexes...)+`"`)
	case n == 7:
		rule = patched(rule, `"path_prefix": null`)
	case n == 8 && first:
		rule = patched(rule, `"path_prefix": null, "path_regex": "`+oneOf(s.Rand, looseRegexes...)+`"`)
	}
	rule = patched(rule, oneOf(s.Rand, ``, ``, ``, `"exact_value": "www.example.com"`, `"exact_value": null`, `"exact_value": null, "suffix_value": "example.com"`))
	rule = patched(rule, oneOf(s.Rand, ``, ``, `"methods": ["POST"]`, `"methods": ["GET"]`, `"methods": ["GET", "POST"]`))
	if hours := s.IntN(8) - 1; (hours > 0 && hours < 4) || (hours < 0 && first) {
		rule["expiration_timestamp"] = s.start.Add(time.Duration(hours) * time.Hour).Format(time.RFC3339)
	}
	if s.IntN(20) == 0 {
		rule = patched(rule, `"app_firewall_detection_control": null, "waf_skip_processing": {}`)
	}
	return rule
}

// build gives a tenant the site, and another that shares its policies.
func (s *story) build(tenant *sim.Tenant) {
	rules := func(list string) []sim.Doc {
		return slices.DeleteFunc(slices.Clone(s.held[list]), func(rule sim.Doc) bool { return object.RuleName(rule) == s.gone })
	}
	uses := func(policy string) string { return `"waf_exclusion_policy": {"name": "` + policy + `"}` }
	route := func(match, options string) string {
		return `{"simple_route": {` + match + `, "advanced_options": {` + options + `}}}`
	}
	for _, policy := range []string{"common", "routed"} {
		tenant.Put(catalog.WAFExclusionPolicy, "prod", policy, `{"waf_exclusion_rules": `+listOf(rules(policy)...)+`}`)
	}
	tenant.Put(catalog.Route, "prod", "custom", `{"routes": [{"match": [{"path": {"regex": "/orders/[0-9]+/.*"}}], `+uses("routed")+`}]}`)
	members := map[string]string{
		"inline": inline(rules("own")...),
		"older":  `"waf_exclusion_rules": ` + listOf(append(rules("own"), narrow("apart", "/zz", firstSignature))...),
		"policy": `"waf_exclusion": {` + uses("common") + `}`,
		"routes": inline(rules("own")...) + `, "routes": [` + route(`"path": {"path": "/api"}`, uses("routed")) + `,` +
			route(`"path": {"prefix": "/api/v1"}, "http_method": "POST"`, uses("common")) + `,` + route(`"path": {"prefix": "/login"}`, "") + `]`,
		"custom": `"waf_exclusion": {` + uses("common") + `}, "routes": [{"custom_route_object": {"route_ref": {"name": "custom"}}}]`,
	}[s.layout]
	const shared = `"http": {"port": 80}, "app_firewall": {"name": "web-waf", "namespace": "prod"}, `
	tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"blocking": {}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "web", `{"domains": ["web.example.com", "www.example.com"], `+shared+members+`}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "second", `{"domains": ["second.example.com"], `+shared+`"waf_exclusion": {`+uses("common")+`}}`)
}

// passing returns a bit for each signature that does not block a visit.
func passing(tenant *sim.Tenant, v sim.Visit) int {
	bits := 1<<signaturesInPlay - 1
	for i := range signaturesInPlay {
		v.Signatures = append(v.Signatures, sim.Signature{ID: fmt.Sprint(firstSignature + i), Context: "parameter (q)"})
	}
	for i, found := range tenant.Decide("prod", v).WAF.Signatures {
		if found.State == sim.Enabled {
			bits &^= 1 << i
		}
	}
	return bits
}

// granted returns the same bits for what one added rule is meant to do.
func granted(doc sim.Doc) func(sim.Visit) int {
	rule := gjson.ParseBytes(object.Encode(doc))
	domain, prefix, regex := rule.Get("exact_value").Str, rule.Get("path_prefix").Str, regexp.MustCompile(rule.Get("path_regex").Str)
	methods, expires, bits := rule.Get("methods").Raw, rule.Get("expiration_timestamp").Time(), 1<<signaturesInPlay-1
	if id := rule.Get(signatureIDs + "|0"); id.Exists() {
		bits = 1 << (id.Int() - firstSignature)
	}
	return func(v sim.Visit) int {
		inScope := v.LoadBalancer == "web" && (domain == "" || domain == v.Domain) && strings.HasPrefix(v.Path, prefix) && regex.MatchString(v.Path)
		if inScope && (methods == "" || strings.Contains(methods, v.Method)) && (expires.IsZero() || v.Time.Before(expires)) {
			return bits
		}
		return 0
	}
}

// check compares every request, in every hour and under both anchorings, with what was asked.
func (s *story) check(also ...sim.Doc) {
	s.t.Helper()
	var grants []func(sim.Visit) int
	for _, rule := range also {
		grants = append(grants, granted(rule))
	}
	for _, rule := range s.asked {
		grants = append(grants, granted(rule))
	}
	n := 0
	s.probe(s.Tenant, func(v sim.Visit, got int) {
		want := s.baseline[n]
		n++
		for _, grant := range grants {
			want |= grant(v)
		}
		if s.tally["verdicts"]++; got != want {
			s.t.Fatalf("%s %s%s after %s: signatures %05b pass, want %05b\n%s %s\n%s\nnow %s\n%s\n%s", v.Method, v.Domain, v.Path, v.Time.Sub(s.start), got, want,
				s.layout, object.Encode(s.held), strings.Join(s.log, "\n"), s.web(), s.stored(catalog.WAFExclusionPolicy, "common"), s.stored(catalog.WAFExclusionPolicy, "routed"))
		}
	})
}

func (s *story) probe(tenant *sim.Tenant, each func(v sim.Visit, passing int)) {
	for _, anchored := range []bool{false, true} {
		tenant.Set(sim.Options{Assume: sim.Assumptions{AnchoredRegex: anchored}})
		for _, v := range s.probes() {
			each(v, passing(tenant, v))
		}
	}
}

// setGone measures the baseline without one of the first rules, or with all.
func (s *story) setGone(name string) {
	twin := sim.New()
	s.gone, s.baseline = name, nil
	s.build(twin)
	s.probe(twin, func(_ sim.Visit, passing int) { s.baseline = append(s.baseline, passing) })
}

func (s *story) probes() (visits []sim.Visit) {
	for _, domain := range append(ownDomains, "second.example.com") {
		site := map[bool]string{true: "web", false: "second"}[slices.Contains(ownDomains, domain)]
		for _, path := range probedPaths {
			for _, method := range probedMethods {
				for hour := range 4 {
					visits = append(visits, sim.Visit{LoadBalancer: site, Domain: domain, Path: path, Method: method, Time: s.start.Add(time.Duration(hour)*time.Hour + time.Minute)})
				}
			}
		}
	}
	return visits
}

// try plans and applies a change, and returns its plan unless it is refused.
func (s *story) try(kind, tool string, args servertest.Args) (planned gjson.Result, code fault.Code) {
	s.t.Helper()
	text, failed := s.Call(tool, args)
	s.log = append(s.log, fmt.Sprintf("%s %s: %.200s", tool, object.Encode(args), text))
	s.tally[kind]++
	if !failed {
		s.OK("apply_plan", servertest.PlanID(gjson.Parse(text)))
		return gjson.Parse(text), ""
	}
	for _, code := range []fault.Code{fault.NoChange, fault.Conflict, fault.RevertConflict, fault.DiffTooLarge} {
		if strings.HasPrefix(text, string(code)) {
			s.t.Log(text)
			s.tally[kind+" "+string(code)]++
			return planned, code
		}
	}
	s.t.Fatalf("%s\n%s", text, strings.Join(s.log, "\n"))
	return planned, ""
}

// An undoing is an applied plan, and what its revert does to what should hold.
type undoing struct {
	planned gjson.Result
	undo    func()
}

func (s *story) play() {
	var applied []undoing
	revertOne := func() {
		i := s.IntN(len(applied))
		if _, refused := s.try("reverts", "plan_revert", servertest.PlanID(applied[i].planned)); refused == "" {
			applied[i].undo()
		}
		applied = slices.Delete(applied, i, i+1)
		s.check()
	}
	for n := range 2 + s.IntN(5) {
		name := fmt.Sprint("new-", n)
		rule := s.rule(name, false)
		switch planned, refused := s.try("adds", addExclusion, onWeb("rule", rule)); refused {
		case "":
			s.asked[name], applied = rule, append(applied, undoing{planned, func() { delete(s.asked, name) }})
			s.check()
		case fault.NoChange:
			s.check(rule)
		default:
		}
		if own := s.held["own"]; s.gone == "" && len(own) > 0 && s.layout != "policy" && s.layout != "custom" && s.IntN(5) == 0 {
			name := object.RuleName(oneOf(s.Rand, own...))
			if planned, refused := s.try("removals", removeExclusion, onWeb("rule_name", name)); refused == "" {
				applied = append(applied, undoing{planned, func() { s.setGone("") }})
				s.setGone(name)
				s.check()
			}
		}
		if len(applied) > 0 && s.IntN(4) == 0 {
			revertOne()
		}
	}
	for len(applied) > 0 {
		revertOne()
	}
}

//proves:inherit exclusions: A joint rule includes the exclusions of the rule that it stands before
//proves:joint-expiry exclusions: A joint rule ends with the first of its parts
//proves:copies-go exclusions: A revert or a removal takes an exclusion's copies too
//proves:shared-policy exclusions: An exclusion for one load balancer does not reach others through a shared policy
func TestExclusionsAndTheirRevertsDoExactlyWhatWasAsked(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	tallies := make([]map[string]int, *exclusionSequences)
	t.Cleanup(func() { checkRefusals(t, tallies) })
	for seed := range tallies {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			tallies[seed] = map[string]int{}
			s := &story{
				bench: newBench(t, ""), Rand: rand.New(rand.NewPCG(uint64(seed), 11)), start: time.Now().UTC().Truncate(time.Second),
				layout: []string{"inline", "policy", "routes", "older", "custom"}[seed%5], held: map[string][]sim.Doc{}, asked: map[string]sim.Doc{}, tally: tallies[seed],
			}
			for least, list := range []string{"own", "common", "routed"} {
				s.held[list] = []sim.Doc{}
				for n := range min(least, 1) + s.IntN(3) {
					s.held[list] = append(s.held[list], s.rule(fmt.Sprint(list, "-", n), true))
				}
			}
			s.build(s.Tenant)
			s.setGone("")
			s.play()
		})
	}
}

func checkRefusals(t *testing.T, tallies []map[string]int) {
	t.Helper()
	tally := map[string]int{}
	for _, one := range tallies {
		for what, n := range one {
			tally[what] += n
		}
	}
	t.Log(tally)
	const luck = 10 // a few sequences may meet several rules that nothing can join
	if refused := tally["adds conflict"] + tally["adds diff_too_large"]; refused > max(tally["adds"]/10, luck) {
		t.Errorf("%d of %d adds were refused", refused, tally["adds"])
	}
	if refused := tally["reverts revert_conflict"]; refused*50 > tally["reverts"] {
		t.Errorf("%d of %d reverts were refused", refused, tally["reverts"])
	}
}
