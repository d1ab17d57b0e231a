package tools_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	addExclusion    = "plan_add_waf_exclusion_rule"
	removeExclusion = "plan_remove_waf_exclusion_rule"
	inlineRules     = "waf_exclusion.waf_exclusion_inline_rules.rules"
	signatureIDs    = "app_firewall_detection_control.exclude_signature_contexts.#.signature_id"
)

// narrow is a standard-risk rule for prod/web.
func narrow(name, path string, ids ...int) sim.Doc {
	var signatures []any
	for _, id := range ids {
		signatures = append(signatures, sim.Doc{"signature_id": id, "context": "CONTEXT_PARAMETER", "context_name": "q"})
	}
	return sim.Doc{
		"metadata": sim.Doc{"name": name}, "exact_value": "web.example.com", "path_prefix": path,
		"app_firewall_detection_control": sim.Doc{"exclude_signature_contexts": signatures},
	}
}

// patched returns rule with the members of a JSON object; null removes one.
func patched(rule sim.Doc, members string) sim.Doc {
	rule = maps.Clone(rule)
	if err := json.Unmarshal([]byte("{"+members+"}"), &rule); err != nil {
		panic(err)
	}
	maps.DeleteFunc(rule, func(_ string, v any) bool { return v == nil })
	return rule
}

func listOf(rules ...sim.Doc) string { return string(object.Encode(rules)) }

func inline(rules ...sim.Doc) string {
	return `"waf_exclusion": {"waf_exclusion_inline_rules": {"rules": ` + listOf(rules...) + `}}`
}

func (b bench) putPolicy(name string, rules ...sim.Doc) {
	b.Tenant.Put(catalog.WAFExclusionPolicy, "prod", name, `{"waf_exclusion_rules": `+listOf(rules...)+`}`)
}

// blockedAt logs a request that signature 200000009 blocked, and returns its support ID.
func (b bench) blockedAt(path string, edits ...func(*sim.Visit)) servertest.Args {
	visit := sim.Visit{LoadBalancer: "web", Path: path, Signatures: []sim.Signature{{ID: "200000009", Context: "parameter (q)"}}}
	for _, edit := range edits {
		edit(&visit)
	}
	event := visit.WAFEvent()
	b.Tenant.AddRecords(sim.Events, "prod", event)
	return servertest.Args{"request_id": event["req_id"]}
}

func TestWhichExclusionsAreHighRisk(t *testing.T) {
	b := newBench(t, "")
	control := func(list, entry string) string {
		return `"app_firewall_detection_control": {"` + list + `": [` + entry + `]}`
	}
	for members, reason := range map[string]string{
		``:                                      "",
		`"methods": ["post"]`:                   "",
		`"exact_value": null`:                   "every domain",
		`"exact_value": null, "any_domain": {}`: "every domain",
		`"exact_value": null, "suffix_value": "example.com"`:                                                                    `every domain under "example.com"`,
		`"exact_value": null, "suffix_value": "co.uk"`:                                                                          "public suffix",
		`"path_prefix": null`:                                                                                                   "every path",
		`"path_prefix": "/"`:                                                                                                    "every path",
		`"path_prefix": null, "path_regex": "^/a$"`:                                                                             "",
		`"path_prefix": null, "path_regex": "^/a.$"`:                                                                            "regular expression",
		`"app_firewall_detection_control": null, "waf_skip_processing": {}`:                                                     "whole WAF off",
		control("exclude_signature_contexts", `{"signature_id": "200000001", "context": "CONTEXT_URL"}`):                        "",
		control("exclude_signature_contexts", `{"signature_id": 0, "context": "CONTEXT_URL"}`):                                  "every signature",
		control("exclude_signature_contexts", `{"context": "CONTEXT_URL"}`):                                                     "every signature",
		control("exclude_signature_contexts", `{"signature_id": 200000001, "context": "CONTEXT_HEADER", "context_name": "x*"}`): "wildcard in a context name",
		control("exclude_attack_type_contexts", `{"exclude_attack_type": "ATTACK_TYPE_SQL_INJECTION"}`):                         "attack types",
		control("exclude_violation_contexts", `{"exclude_violation": "VIOL_JSON_MALFORMED"}`):                                   "violations",
		control("exclude_bot_name_contexts", `{"bot_name": "curl"}`):                                                            "bots",
	} {
		b.risk(b.OK(addExclusion, onWeb("rule", patched(narrow("new", "/a", 200000001), members))), reason)
	}
	five := []int{200000001, 200000002, 200000003, 200000004, 200000005}
	b.risk(b.OK(addExclusion, onWeb("rule", narrow("new", "/a", five...))), "")

	// What counts is the rule as it will stand.
	b.putWeb(inline(narrow("old", "/a", five...)))
	b.risk(b.OK(addExclusion, onWeb("rule", narrow("new", "/a", 200000006))), "more than 5 signatures")
	b.NoWrites()
}

func TestBadExclusionsAreRefusedAtPlanTime(t *testing.T) {
	b := newBench(t, inline(narrow("taken", "/other", 200000001)))
	for members, cause := range map[string]string{
		`"path_prefx": "/a"`:                             "path_prefx",
		`"exact_value": "*.example.com"`:                 "wildcard",
		`"any_path": {}`:                                 "any_path",
		`"methods": ["FETCH"]`:                           "FETCH",
		`"methods": "GET"`:                               "methods",
		`"metadata": {"name": "Not A Name"}`:             "name",
		`"app_firewall_detection_control": null`:         "excludes nothing",
		`"expiration_timestamp": "2020-01-01T00:00:00Z"`: "expired",
		`"expiration_timestamp": "tomorrow"`:             "expiration_timestamp",
	} {
		b.says(b.Fail(addExclusion, onWeb("rule", patched(narrow("new", "/a", 200000001), members)), fault.InvalidArgument), cause)
	}
	b.Fail(addExclusion, onWeb(), fault.InvalidArgument)
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/a", 200000001), "ttl", "soon"), fault.InvalidArgument)
	b.Fail(addExclusion, onWeb("rule", narrow("taken", "/a", 200000001)), fault.Conflict)
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/other/deeper", 200000001)), fault.NoChange)
	many := make([]int, 30)
	for i := range many {
		many[i] = 200000001 + i
	}
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/a", many...)), fault.DiffTooLarge)
	b.NoWrites()
}

func TestAnExclusionIsPlacedForFirstMatch(t *testing.T) {
	soon := after(time.Hour)
	expiring := func(rule sim.Doc, at string) sim.Doc { return patched(rule, `"expiration_timestamp": "`+at+`"`) }
	for _, c := range []struct {
		name        string
		held        []sim.Doc
		want, warns string
	}{
		{"the same scope", []sim.Doc{narrow("old", "/a/b", 200000001)}, `[["mcp-joint-1",[200000001,200000009],null],["old",[200000001],null],["new",[200000009],null]]`, "joint rule"},
		{
			"a covering rule",
			[]sim.Doc{narrow("x", "/x", 200000002), narrow("old", "/a", 200000001)},
			`[["x",[200000002],null],["mcp-joint-1",[200000001,200000009],null],["old",[200000001],null],["new",[200000009],null]]`, `shares with "old"`,
		},
		{
			"a covering rule that expires",
			[]sim.Doc{expiring(narrow("old", "/a/b", 200000001), soon)},
			`[["mcp-joint-1",[200000001,200000009],"` + soon + `"],["old",[200000001],"` + soon + `"],["new",[200000009],null]]`, "while both last",
		},
		{
			"a regex",
			[]sim.Doc{patched(narrow("old", "", 200000001), `"path_prefix": null, "path_regex": "^/z"`)},
			`[["old",[200000001],null],["new",[200000009],null]]`, "",
		},
		{
			"an expired rule",
			[]sim.Doc{expiring(narrow("old", "/a", 200000001), "2020-01-01T00:00:00Z")},
			`[["new",[200000009],null],["old",[200000001],"2020-01-01T00:00:00Z"]]`, "",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t, inline(c.held...))
			b.has(b.Change(addExclusion, onWeb("rule", narrow("new", "/a/b", 200000009))).Get("warnings"), c.warns)
			var rows []string
			for _, rule := range b.web().Get(inlineRules).Array() {
				expiry, _ := json.Marshal(rule.Get("expiration_timestamp").Value())
				rows = append(rows, fmt.Sprintf("[%s,%s,%s]", rule.Get("metadata.name").Raw, rule.Get(signatureIDs), expiry))
			}
			b.is(gjson.Parse("["+strings.Join(rows, ",")+"]"), c.want)
		})
	}
}

func TestAnExclusionGoesWhereTheRulesAre(t *testing.T) {
	old := narrow("old", "/other", 200000001)
	older, policy := `"waf_exclusion_rules": `+listOf(old), `"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`
	route := func(members string) string {
		return `"routes": [{"simple_route": {` + members + `, "advanced_options": {"waf_exclusion_policy": {"name": "common"}}}}]`
	}
	for _, c := range []struct{ name, members, changes, warns string }{
		{"none yet", ``, "web spec.waf_exclusion", ""},
		{"inline", inline(old), `web spec.` + inlineRules + `["new"]`, ""},
		{"the older list", older, `web spec.waf_exclusion_rules["new"]`, ""},
		{"a policy", policy, `common spec.waf_exclusion_rules["new"]`, "prod/{second, web}"},
		{"a route's policy", route(`"path": {"prefix": "/a"}`), `common spec.waf_exclusion_rules["new"]`, "prod/{second, web}"},
		{"another route's policy", route(`"path": {"prefix": "/z"}`), "web spec.waf_exclusion", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t, c.members)
			b.putPolicy("common", old)
			b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "second", "{"+policy+"}")
			untouched := b.web().Get("[routes,waf_exclusion.waf_exclusion_policy]").Raw
			planned := b.Change(addExclusion, onWeb("rule", narrow("new", "/a/b", 200000009)))
			if got := planned.Get("name").Str + " " + planned.Get("changes.0.path").Str; got != c.changes || planned.Get("changes.#").Int() != 1 {
				t.Errorf("got %s, want only %s", planned.Get("changes"), c.changes)
			}
			b.has(planned.Get("warnings"), c.warns)
			b.is(b.web().Get("[routes,waf_exclusion.waf_exclusion_policy]"), untouched)
			b.Change(removeExclusion, onWeb("rule_name", "new"))
		})
	}

	b := newBench(t, inline(old)+","+older)
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/other", 200000009)), fault.Conflict)
	b.Fail(removeExclusion, onWeb("rule_name", "old"), fault.Conflict)
	b.Tenant.Put(catalog.WAFExclusionPolicy, "shared", "common", `{"waf_exclusion_rules": `+listOf(old)+`}`)
	b.putWeb(`"waf_exclusion": {"waf_exclusion_policy": {"name": "common", "namespace": "shared"}}`)
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/a", 200000009)), fault.NamespaceProtected)
	b.putWeb(route(`"path": {"prefix": "/a"}, "headers": [{"name": "x-beta", "presence": true}]`))
	b.putPolicy("common", old)
	b.is(b.OK(addExclusion, b.blockedAt("/a")).Get("objects"), "2") // it may take either route
	b.NoWrites()
}

func TestAPolicyAttachedMeanwhileIsNotDetached(t *testing.T) {
	b := newBench(t, "")
	// Once, or the form's two reads could see different versions, which is a conflict too.
	attach := sync.OnceFunc(func() { b.putWeb(`"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`) })
	b.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.Get(), Skip: 1, Before: attach})
	b.Fail(addExclusion, onWeb("rule", narrow("new", "/a", 200000009)), fault.Conflict)
}

//proves:unknown-sharers exclusions: High risk: editing an exclusion policy whose users cannot be read
func TestAPolicyWhoseUsersAreUnknownIsHighRisk(t *testing.T) {
	b := newBench(t, `"waf_exclusion": {"waf_exclusion_policy": {"name": "pooled"}}`)
	b.putPolicy("pooled", narrow("old", "/other", 200000001))
	b.Tenant.Put(catalog.HTTPLoadBalancer, "finance", "hidden", `{"waf_exclusion": {"waf_exclusion_policy": {"name": "pooled", "namespace": "prod"}}}`)
	b.risk(b.OK(addExclusion, onWeb("rule", narrow("new", "/a", 200000009))), "Not all the load balancers that use")
}

func TestAnExclusionFromASupportID(t *testing.T) {
	b := sampleBench(t)
	planned := b.Change(addExclusion, servertest.Args{"request_id": "Your support ID is: " + strings.ToUpper(sim.FalsePositiveID) + " [Go Back]", "ttl": "30d"})
	b.risk(planned, "")
	b.is(planned.Get("impact.[requests,clients]"), "[41,26]")
	rule := b.stored(catalog.HTTPLoadBalancer, "shop").Get(inlineRules + "|@reverse|0")
	b.is(rule.Get("[exact_value,path_regex,methods,app_firewall_detection_control.exclude_signature_contexts.#.[signature_id,context,context_name]]"),
		`["shop.example.com","^/checkout/address$",["POST"],[[200002147,"CONTEXT_PARAMETER","street"],[200002476,"CONTEXT_PARAMETER","street"]]]`)
	if left := time.Until(rule.Get("expiration_timestamp").Time()); left.Round(time.Hour) != 30*24*time.Hour {
		t.Errorf("it expires in %s", left)
	}
	b.has(b.OK(addExclusion, servertest.Args{"request_id": sim.AttackID}).Get("warnings"), sim.AttackerIP, "UNION SELECT", "as it does real attacks")
	b.Fail(addExclusion, servertest.Args{"request_id": sim.FalsePositiveID, "ttl": "7d"}, fault.NoChange)
	b.Fail(addExclusion, servertest.Args{"request_id": sim.FalsePositiveID, "load_balancer": "api"}, fault.InvalidArgument)
	b.Fail(addExclusion, servertest.Args{"request_id": sim.PolicyBlockID}, fault.InvalidArgument)
	b.Fail(addExclusion, servertest.Args{"request_id": "00000000-0000-4000-8000-000000000000"}, fault.NotFound)
}

//proves:event-domain injection: An event's domain must be one that the load balancer serves
//proves:event-id injection: An attack filed under a customer's request ID is not excluded with it
func TestAnEventIsTheAttackersText(t *testing.T) {
	b := newBench(t, "")
	for _, context := range []string{"parameter (*)", "parameter ()", "somewhere new"} {
		b.Fail(addExclusion, b.blockedAt("/"+strings.Fields(context)[1], func(v *sim.Visit) { v.Signatures[0].Context = context }), fault.InvalidArgument)
	}
	b.Fail(addExclusion, b.blockedAt("/host", func(v *sim.Visit) { v.Domain = "other.example.net" }), fault.InvalidArgument)
	b.Fail(addExclusion, b.blockedAt("/"+strings.Repeat("x", 280)), fault.InvalidArgument)
	b.Fail(addExclusion, b.blockedAt("/method", func(v *sim.Visit) { v.Method = "ANY" }), fault.InvalidArgument)

	customer := b.blockedAt("/form")
	b.blockedAt("/form", func(v *sim.Visit) { v.ID, v.ClientIP = customer["request_id"].(string), "203.0.113.9" })
	b.Fail(addExclusion, customer, fault.Conflict)
	b.NoWrites()

	b.Change(addExclusion, b.blockedAt("/x`*_.*$(a)"))
	b.is(b.web().Get(inlineRules+".0.path_regex"), "^/x`"+`\*_\.\*\$\(a\)$`)
	b.says(b.Dialogs()[0], `"/x\u0060*_.*$(a)"`)
}

func TestAnExclusionIsPlannedThoughTheLogsFail(t *testing.T) {
	b := newBench(t, "")
	request := b.blockedAt("/api")
	request["namespace"] = "prod"
	b.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Skip: 1, Status: 500})
	planned := b.OK(addExclusion, request)
	b.risk(planned, "its impact could not be measured")
	b.has(planned.Get("warnings"), "may stay blocked elsewhere")
}

func TestExclusionImpactFollowsContextsAndRoutes(t *testing.T) {
	b := newBench(t, `"routes": [{"simple_route": {"path": {"prefix": "/a/admin"}, "advanced_options": {"waf_exclusion_policy": {"name": "admin"}}}}]`)
	id := b.blockedAt("/a")["request_id"].(string)
	b.blockedAt("/a", func(v *sim.Visit) { v.ID = id }) // its second event
	b.blockedAt("/a/admin/x")
	b.putPolicy("admin", narrow("already", "/a/admin", 200000009))
	const signature, attack = `"exclude_signature_contexts": [{"signature_id": 200000009`, `"exclude_attack_type_contexts": [{"exclude_attack_type": "ATTACK_TYPE_SQL_INJECTION"`
	for entry, want := range map[string]string{
		signature + `, "context": "CONTEXT_PARAMETER", "context_name": "q"`:  "1",
		signature + `, "context": "CONTEXT_PARAMETER", "context_name": "*"`:  "1",
		signature + `, "context": "CONTEXT_PARAMETER", "context_name": "q*"`: "1",
		signature + `, "context": "CONTEXT_PARAMETER", "context_name": "*z"`: "0",
		signature + `, "context": "CONTEXT_COOKIE", "context_name": "q"`:     "0",
		signature: "1",
		attack + `, "context": "CONTEXT_COOKIE", "context_name": "z"`: "0",
		attack: "1",
	} {
		planned := b.OK(addExclusion, onWeb("rule", patched(narrow("new", "/a"), `"app_firewall_detection_control": {`+entry+`}]}`)))
		if got := planned.Get("impact.requests").String(); got != want {
			t.Errorf("%s lets %s through, want %s", entry, got, want)
		}
		if warned := strings.Contains(planned.Get("warnings").Raw, "no context"); warned == strings.Contains(entry, "context_name") {
			t.Errorf("%s: %s", entry, planned.Get("warnings"))
		}
	}
	b.has(b.OK(addExclusion, onWeb("rule", narrow("new", "/api/*", 200000001))).Get("warnings"), "no wildcard")
}

func TestRemovingAnExclusion(t *testing.T) {
	skip := patched(narrow("skip", "/a"), `"app_firewall_detection_control": null, "waf_skip_processing": {}`)
	b := newBench(t, inline(narrow("copy", "/a/b/c", 200000001, 200000002), narrow("mine", "/a/b", 200000001), skip, narrow("apart", "/z", 200000003)))
	planned := b.OK(removeExclusion, onWeb("rule_name", "mine"))
	b.risk(planned, `"skip" takes over`)
	b.has(planned.Get("warnings"), `later "skip"`)

	planned = b.OK(removeExclusion, onWeb("rule_name", "copy"))
	b.risk(planned, "")
	b.has(planned.Get("warnings"), `later "mine"`)
	b.is(b.OK(removeExclusion, onWeb("rule_name", "apart")).Get("warnings"), `["Requests that \"apart\" let through can be blocked again."]`)
	b.says(b.Fail(removeExclusion, onWeb("rule_name", "typo"), fault.NotFound), "copy, mine, skip and apart")

	b.putPolicy("common", skip)
	b.putWeb(`"waf_exclusion": {"waf_exclusion_policy": {"name": "common"}}`)
	b.says(b.Fail(removeExclusion, onWeb("rule_name", "skip"), fault.Conflict), "last rule")
	b.NoWrites()
}
