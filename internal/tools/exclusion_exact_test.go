package tools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const sigA, sigB, sigTripped = 200000001, 200000002, 200000009

// passes checks, by the simulated tenant's own decision and under both anchorings, which
// paths a signature gets through on after some time. A path that starts with ! is blocked.
func (b bench) passes(signature int, later time.Duration, paths ...string) {
	b.t.Helper()
	for _, anchored := range []bool{true, false} {
		b.Tenant.Set(sim.Options{Assume: sim.Assumptions{AnchoredRegex: anchored}})
		for _, path := range paths {
			path, blocked := strings.CutPrefix(path, "!")
			visit := sim.Visit{LoadBalancer: "web", Path: path, Time: time.Now().Add(later), Signatures: []sim.Signature{{ID: fmt.Sprint(signature), Context: "parameter (q)"}}}
			if b.Tenant.Decide("prod", visit).Blocked() != blocked {
				b.t.Errorf("signature %d on %s after %s: want blocked %v; %s", signature, path, later, blocked, b.web())
			}
		}
	}
}

func (b bench) revert(planned gjson.Result) {
	b.t.Helper()
	b.Change("plan_revert", servertest.PlanID(planned))
}

func byCustomer(n int) func(*sim.Visit) {
	return func(v *sim.Visit) {
		v.ClientIP, v.Query, v.Rating = fmt.Sprintf("198.51.%d.7", n), fmt.Sprint("q=note+", n), 2
	}
}

func TestAnExclusionFromARequestFreesOnlyItsPath(t *testing.T) {
	t.Parallel()
	for sent, want := range map[string]string{
		"/login": "^/login$", "/a/../login": "^/login$", "/%6cogin": "^/login$", "/caf%C3%A9%20menu": "^/café menu$", "/a.b+(c)": `^/a\.b\+\(c\)$`, "/": "^/$",
	} {
		b := newBench(t, "")
		request := b.blockedAt(sent, byCustomer(1))
		request["reason"] = "  Ticket 12,\n free text. "
		b.risk(b.Change(addExclusion, request), "")
		b.is(b.web().Get(inlineRules+".0.path_regex"), want)
		b.is(b.web().Get(inlineRules+".0.metadata.description"), "Ticket 12, free text. Additive.")
		b.passes(sigTripped, 0, sent, "!"+sent+"-admin", "!/x"+sent+"x")
	}
}

//proves:widen-attacks exclusions: Widening never follows a request that is judged an attack
func TestAPlanCountsWhatStaysBlockedAndWidenCoversIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	var request servertest.Args
	for n := range 30 {
		request = b.blockedAt(fmt.Sprintf("/orders/%d/notes", 1000+n), byCustomer(n))
	}
	b.blockedAt("/admin", func(v *sim.Visit) { v.ClientIP, v.Rating = "203.0.113.9", 5 })
	b.blockedAt("/search", byCustomer(40), func(v *sim.Visit) { v.Signatures[0].Context = "parameter (other)" })
	b.has(b.OK(addExclusion, request).Get("warnings"), "stays blocked in 29 other requests", "widen: true")

	b.blockedAt("/profile", byCustomer(41))
	b.blockedAt("/profile", byCustomer(42))
	request["widen"] = true
	planned := b.Change(addExclusion, request)
	b.risk(planned, "regular expression")
	b.is(planned.Get("impact.requests"), "32")
	b.has(planned.Get("warnings"), "not widened for 1 other request")
	b.passes(sigTripped, 0, "/orders/1000/notes", "/orders/77/notes", "/profile", "!/orders/x/notes", "!/orders/1000/notes/x", "!/admin", "!/search")
	b.Fail(addExclusion, request, fault.NoChange)
	b.revert(planned)
	b.passes(sigTripped, 0, "!/orders/1000/notes", "!/profile")
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/a", sigA), "widen", true), fault.InvalidArgument)
}

//proves:widen-suspects exclusions: One suspect request does not make widening open another path
func TestWideningDoesNotFollowASuspectRequestToANewPlace(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	ratedHigh := func(v *sim.Visit) { v.Rating = 4 }
	b.blockedAt("/admin/sql", byCustomer(1), ratedHigh)
	b.blockedAt("/orders/1001/notes", byCustomer(2), ratedHigh)
	request := b.blockedAt("/orders/1002/notes", byCustomer(3))
	request["widen"] = true
	b.has(b.Change(addExclusion, request).Get("warnings"), "not widened for 1 other request")
	b.passes(sigTripped, 0, "/orders/1001/notes", "!/admin/sql")
}

func TestWideningToManyPlacesStaysReviewable(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"domains": ["web.example.com", "www.example.com"]`)
	var paths []string
	for n, word := range strings.Fields("cart help news blog shop jobs team docs home mail chat wiki") {
		paths = append(paths, "/"+word+"/comment")
		b.blockedAt(paths[n], byCustomer(n))
	}
	request := b.blockedAt("/cart/comment", byCustomer(20), func(v *sim.Visit) { v.Domain = "www.example.com" })
	request["widen"] = true
	b.Change(addExclusion, request)
	b.is(b.web().Get(inlineRules+".#.exact_value"), `["web.example.com","www.example.com"]`)
	b.passes(sigTripped, 0, append(paths, "!/cart/comment/x", "!/x/wiki/comment")...)
}

func TestAPermanentExclusionOutlastsARuleOfTheSameScope(t *testing.T) {
	t.Parallel()
	b := newBench(t, inline(patched(narrow("brief", "/a", sigA), `"expiration_timestamp": "`+after(time.Hour)+`"`)))
	b.Change(addExclusion, onWeb("rule", narrow("lasting", "/a", sigA, sigB)))
	b.Change(addExclusion, onWeb("rule", narrow("third", "/a", sigTripped), "ttl", "3h"))
	for later, blocked := range map[time.Duration]string{0: "", 2 * time.Hour: "", 4 * time.Hour: "!"} {
		b.passes(sigA, later, "/a")
		b.passes(sigB, later, "/a")
		b.passes(sigTripped, later, blocked+"/a")
	}
}

func TestAnExclusionHoldsBehindNarrowerRulesAndOnEveryRoute(t *testing.T) {
	t.Parallel()
	b := newBench(t, inline(narrow("versioned", "/api/v1", sigA))+
		`, "routes": [{"simple_route": {"path": {"path": "/api"}, "advanced_options": {"waf_exclusion_policy": {"name": "root"}}}}]`)
	b.putPolicy("root", narrow("everywhere", "/", sigB))
	planned := b.Change(addExclusion, onWeb("rule", narrow("new", "/api", sigB)))
	b.is(planned.Get("objects"), "2")
	b.passes(sigB, 0, "/api", "/api/v1/x", "/api/v2", "!/other")
	b.passes(sigA, 0, "/api/v1/x", "!/api", "!/api/v2")

	b.is(b.Change(removeExclusion, onWeb("rule_name", "new")).Get("objects"), "2")
	b.is(b.web().Get(inlineRules+".#.metadata.name"), `["versioned"]`)
	b.passes(sigB, 0, "/api", "!/api/v1/x", "!/api/v2")
}

func TestARevertLeavesALaterExclusionStanding(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	first := b.Change(addExclusion, onWeb("rule", narrow("a", "/form", sigA)))
	b.Change(addExclusion, onWeb("rule", narrow("b", "/form", sigB), "ttl", "30d"))
	b.passes(sigA, 0, "/form")
	if findings := b.OK("get_lb_security_posture", onWeb()).Raw; strings.Contains(findings, "does not apply") {
		t.Errorf("posture takes a joint rule for a mistake: %s", findings)
	}
	undone := b.Change("plan_revert", servertest.PlanID(first))
	b.risk(undone, "")
	if summary := undone.Get("summary").Raw; strings.Contains(summary, fmt.Sprint(sigB)) {
		t.Errorf("the sentences speak of the exclusion that stays: %s", summary)
	}
	b.passes(sigA, 0, "!/form")
	b.passes(sigB, 0, "/form")
	b.is(b.web().Get(inlineRules+".#.metadata.name"), `["b"]`)

	b.revert(undone)
	b.passes(sigA, 0, "/form")
	b.passes(sigB, 0, "/form")
}

func TestTheFirstReleasesCopiesGoWithTheirSource(t *testing.T) {
	t.Parallel()
	copyOf := func(rule sim.Doc, source string) sim.Doc {
		rule["metadata"].(sim.Doc)["description"] = "Includes the exclusions of " + source + "."
		return rule
	}
	b := newBench(t, inline(
		copyOf(narrow("inner", "/a/b/c", sigA, sigB, sigTripped), "middle"), copyOf(narrow("middle", "/a/b", sigA, sigB), "outer"), narrow("outer", "/a", sigA)))
	planned := b.Change(removeExclusion, onWeb("rule_name", "outer"))
	b.passes(sigA, 0, "!/a", "!/a/b", "!/a/b/c")
	b.passes(sigB, 0, "/a/b", "/a/b/c")
	b.revert(planned)
	b.Change(removeExclusion, onWeb("rule_name", "middle"))
	b.passes(sigA, 0, "/a/b", "/a/b/c")
	b.passes(sigB, 0, "!/a/b", "!/a/b/c")
	b.passes(sigTripped, 0, "/a/b/c")
}

func TestExclusionsAddedToOnePlanAreRevertedTogether(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	open := b.OK(addExclusion, onWeb("rule", narrow("a", "/form", sigA)))
	both := b.Change(addExclusion, onWeb("rule", narrow("b", "/form/long", sigB), "add_to", open.Get("plan_id").Str))
	b.Change(addExclusion, onWeb("rule", narrow("c", "/form", sigTripped)))
	blocked := b.Change("plan_block_client", blockFor("192.0.2.1", "1h"))
	b.is(b.Change("plan_revert", servertest.PlanID(blocked)).Get("changes.#"), "1")
	b.passes(sigA, 0, "/form/long")
	b.revert(both)
	b.is(b.web().Get(inlineRules+".#.metadata.name"), `["c"]`)
}

func TestAPartThatIsAlreadyExcludedOutlivesTheRuleThatCoversIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	uses := `"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`
	b.putPolicy("common", narrow("old", "/other", sigB))
	b.putWeb(`"domains": ["web.example.com", "www.example.com"], ` + uses)
	b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "second", `{"domains": ["second.example.com"], `+uses+`}`)
	first := b.Change(addExclusion, onWeb("rule", narrow("one-domain", "/a", sigA)))
	b.Change(addExclusion, onWeb("rule", patched(narrow("both", "/a", sigA), `"exact_value": null`)))
	b.revert(first)
	b.passes(sigA, 0, "/a")
}

func TestManyExclusionsOnOnePathShareOneJointRule(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	name := func(n int) string { return fmt.Sprint(strings.Repeat("free-text-", 5), n) }
	for n := range 8 {
		b.Change(addExclusion, onWeb("rule", narrow(name(n), "/form", sigA+n)))
	}
	b.is(b.web().Get(inlineRules+".#"), "9")
	b.says(b.Fail(removeExclusion, onWeb("rule_name", "mcp-joint-1"), fault.Conflict), "remove one of those")
	b.Change(removeExclusion, onWeb("rule_name", name(3)))
	for n := range 8 {
		b.passes(sigA+n, 0, map[bool]string{true: "!"}[n == 3]+"/form")
	}
}

func TestAJointRuleEditedInTheConsoleIsNotDroppedUnasked(t *testing.T) {
	t.Parallel()
	b := newBench(t, inline(narrow("old", "/a", sigA)))
	planned := b.Change(addExclusion, onWeb("rule", narrow("new", "/a/b", sigB)))
	edited := strings.Replace(b.web().Get("waf_exclusion").Raw, `"/a/b"`, `"/a/c"`, 1)
	b.Tenant.Edit(catalog.HTTPLoadBalancer, "prod", "web", func(form sim.Doc) {
		form["spec"] = patched(form["spec"].(sim.Doc), `"waf_exclusion": `+edited)
	})
	b.says(b.Fail("plan_revert", servertest.PlanID(planned), fault.RevertConflict), "mcp-joint-1", "remove that joint rule")
	b.Change(removeExclusion, onWeb("rule_name", "mcp-joint-1"))
	b.revert(planned)
	b.is(b.web().Get(inlineRules+".#.metadata.name"), `["old"]`)
}

//proves:joint-scope exclusions: An exclusion is refused where no rule can match just what it shares with another
func TestWhatCannotBeExactIsRefused(t *testing.T) {
	t.Parallel()
	regex := func(pattern string) sim.Doc {
		return patched(narrow("first", "", sigA), `"path_prefix": null, "path_regex": "`+pattern+`"`)
	}
	b := newBench(t, inline(regex("/login")))
	b.says(b.Fail(addExclusion, b.blockedAt("/app/login/x"), fault.Conflict), `"first"`, "anchor its expression")
	b.OK(addExclusion, b.blockedAt("/login"))
	b.OK(addExclusion, b.blockedAt("/search"))

	add := onWeb("rule", narrow("new", "/files/public", sigB))
	b.putWeb(inline(regex("^/files/.*[.]pdf$")))
	b.says(b.Fail(addExclusion, add, fault.Conflict), "overlap in part")
	b.putWeb(inline(patched(narrow("first", "/files", sigA), `"only_on_sundays": true`)))
	b.says(b.Fail(addExclusion, add, fault.Conflict), "only_on_sundays")

	uses := `"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`
	b.putWeb(uses)
	b.says(b.Fail(addExclusion, add, fault.Conflict), "does not exist")
	b.putPolicy("common", narrow("old", "/other", sigA))
	b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "twin", `{"domains": ["web.example.com"], `+uses+`}`)
	b.says(b.Fail(addExclusion, add, fault.Conflict), "prod/twin", "policy of its own")
	b.Tenant.Edit(catalog.WAFExclusionPolicy, "prod", "common", func(form sim.Doc) { form["metadata"].(sim.Doc)["disable"] = true })
	b.says(b.Fail(addExclusion, add, fault.Conflict), "is disabled")
	b.NoWrites()
}

const resetToken = "9f86d081884c7d659a2feaa0c55ad015"

//proves:token-pattern secrets: A token in a path never reaches an exclusion
func TestATokenBecomesAPattern(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	request := b.blockedAt("/reset-password/" + resetToken)
	written := func(member, value string) servertest.Args {
		return onWeb("rule", patched(narrow("", "", sigTripped), `"metadata": null, "path_prefix": null, "`+member+`": "`+value+`"`), "reason", "See /reset-password/"+resetToken)
	}
	seen := b.OK("suggest_waf_exclusion_rule", request).Raw
	b.says(seen, `"path_regex":"^/reset-password/[^/]+`)
	for _, args := range []servertest.Args{
		request, written("path_prefix", "/reset-password/"+resetToken), written("path_prefix", "/reset-password/[masked]"), written("path_regex", "^/reset-password/"+resetToken+"$"),
	} {
		planned := b.Change(addExclusion, args)
		b.risk(planned, "regular expression")
		b.passes(sigTripped, 0, "/reset-password/"+resetToken, "/reset-password/another", "!/reset-password", "!/x/reset-password/another")
		seen += planned.Raw + b.web().Raw
		b.revert(planned)
	}
	seen += b.Fail(addExclusion, written("path_regex", "^/reset-password/"+resetToken+"/?$"), fault.InvalidArgument)
	b.Change(addExclusion, b.blockedAt("/cart;jsessionid="+resetToken))
	b.is(b.web().Get(inlineRules+".0.path_regex"), "^/cart;jsessionid[^/]+$")
	b.putWeb(inline(narrow("console", "/hooks/"+resetToken, sigA)))
	seen += b.Fail(addExclusion, onWeb("rule", narrow("new", "/hooks/", sigB)), fault.SecretFieldRefused)
	if seen += strings.Join(b.Dialogs(), "") + b.Stderr(); strings.Contains(seen, resetToken[:12]) {
		t.Errorf("the token is in %s", seen)
	}
}

//proves:trace-oracle secrets: Tracing a logged request against a plan cannot spell out a masked token
func TestATraceUnderAPlanCannotSpellOutAToken(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	logged := b.blockedAt("/files/" + resetToken)
	for prefix, want := range map[string]string{"/files/9f": "unknown", "/files/8e": "unknown", "/files/": "allowed", "/api/v1": "blocked"} {
		logged["plan_id"] = b.OK(addExclusion, onWeb("rule", narrow("new", prefix, sigTripped))).Get("plan_id").Str
		b.is(b.OK("trace_request", logged).Get("verdict"), want)
	}
}

//proves:rule-oracle secrets: A plan's impact cannot spell out a masked token
func TestAWrittenPathCannotSpellOutAToken(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.blockedAt("/reset-password/" + resetToken)
	b.blockedAt("/files/" + resetToken)
	for _, shape := range []string{
		`"path_prefix": "/reset-password/%s"`, `"path_prefix": "/files/%s"`,
		`"path_prefix": null, "path_regex": "^/files/%s.*$"`, `"path_prefix": null, "path_regex": "^/files/[%s].{31}$"`, `"path_prefix": null, "path_regex": "/%s"`,
	} {
		guess := func(start string) string {
			return b.OK(addExclusion, onWeb("rule", patched(narrow("new", "", sigTripped), fmt.Sprintf(shape, start)))).Get("impact.[status,requests,unknown_requests]").Raw
		}
		if right, wrong := guess("9f"), guess("8e"); right != wrong {
			t.Errorf("%s: %s, but %s", shape, right, wrong)
		}
	}
	b.is(b.OK(addExclusion, onWeb("rule", narrow("new", "/files/", sigTripped))).Get("impact.requests"), "1")
}
