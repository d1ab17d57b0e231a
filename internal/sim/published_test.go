package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestEveryRealObjectLoadsAndSurvivesAReplace(t *testing.T) {
	for file, document := range spectest.Real(t, "*/*.json") {
		kind := catalog.Kind(path.Dir(file))
		if !slices.Contains(catalog.Kinds(), kind) {
			continue
		}
		t.Run(file, func(t *testing.T) {
			c := connect(t, New())
			if err := c.Load(kind, "prod", "real", document); err != nil {
				t.Fatal(err)
			}
			given := parse[Doc](t, string(document))
			want := string(encode(cmp.Or(given["spec"], given["get_spec"], at[any](given, "replace_form", "spec"))))
			read := c.ok(kind.Get(), "prod/real", "")["spec"].(Doc)
			form := at[Doc](c.ok(kind.Get(), "prod/real?response_format=2", ""), "replace_form")
			if bytes.Contains(encode(read), []byte(`_secret_info":`)) {
				t.Error("Get shows a secret")
			}
			maps.Copy(read, at[Doc](form, "spec"))
			equal(t, "spec", read, want)

			if kind.Replace() != "" {
				c.ok(kind.Replace(), "prod/real", string(encode(form)))
				equal(t, "after a Replace", c.Form(kind, "prod", "real")["spec"], string(encode(form["spec"])))
			}
		})
	}
}

func TestSampleRecordsHaveTheFieldsOfRealOnes(t *testing.T) {
	seen := map[string]bool{
		"has_sec_event bool": true, "total_duration_seconds json.Number": true, "sample_rate json.Number": true, // newer than the captures
		"bot_class string": true, // in F5's reference of the fields
	}
	for _, pattern := range []string{"security_event/*.json", "access_log/*.json"} {
		for _, document := range spectest.Real(t, pattern) {
			for _, field := range fieldsOf(parse[Doc](t, string(document))) {
				seen[field] = true
			}
		}
	}
	c := connect(t, Sample(time.Now()))
	records := slices.Concat(c.lastWeek(catalog.SecurityEvents, "events", "prod", ""), c.lastWeek(catalog.AccessLogs, "logs", "prod", ""))
	for _, field := range fieldsOf(records) {
		if !seen[field] {
			t.Errorf("no real record has %s", field)
		}
	}
}

// fieldsOf lists each path within v with the type of its value.
func fieldsOf(v any) []string {
	fields := map[string]bool{}
	walk(v, func(path []string, doc Doc) {
		for member, value := range doc {
			fields[fmt.Sprintf("%s %T", strings.Join(append(path, member), "."), value)] = true
		}
	})
	return slices.Sorted(maps.Keys(fields))
}

func TestEveryOperationAnswersInThePublishedShape(t *testing.T) {
	files := publishedFiles(t)
	c := connect(t, Sample(time.Now()))
	c.Send("prod", Visit{LoadBalancer: "portal", Signatures: []Signature{{ID: "200104904", New: true}}})
	type request struct{ target, body string }
	search := request{"prod", `{"limit": 1, "scroll": true, ` + pastWeek + `}`}
	requests := map[catalog.Op]request{
		catalog.AlertsHistory:            {"prod?start_time=0&end_time=9999999999", ""},
		catalog.EvaluateAccess:           {"prod", `{"item_lists": [{"list_id": "a", "items": [{"method": "GET", "path": "/api/web/namespaces"}]}]}`},
		catalog.FirewallMetrics:          {"prod", `{"range": "1d", "field_selector": ["TOTAL_REQUESTS"], "group_by": ["VIRTUAL_HOST"]}`},
		catalog.ServiceGraph:             {"prod", `{"range": "1d", "field_selector": {"node": {"metric": {"downstream": ["HTTP_APP_LATENCY"]}}}}`},
		catalog.ReleasedSignatures:       {"prod/" + virtualHostPrefix + "shop", ""},
		catalog.ActiveStagedSignatures:   {"prod/" + virtualHostPrefix + "portal", ""},
		catalog.StagedSignatureHits:      {"prod/" + virtualHostPrefix + "portal", search.body},
		catalog.APIEndpoints:             {"prod/" + virtualHostPrefix + "api", ""},
		catalog.SetActiveServicePolicies: {"prod", `{"namespace": "prod", "service_policies": [{"name": "deny-bad-actors", "namespace": "prod"}]}`},
	}
	for range maxLimit {
		c.AddRecords(AlertHistory, "prod", Doc{})
	}
	for scroll, first := range map[catalog.Op]catalog.Op{
		catalog.SecurityEventsScroll: catalog.SecurityEvents, catalog.IncidentsScroll: catalog.Incidents, catalog.AccessLogsScroll: catalog.AccessLogs,
		catalog.SuspiciousUsersScroll: catalog.SuspiciousUsers, catalog.AuditLogsScroll: catalog.AuditLogs, catalog.AlertsHistoryScroll: catalog.AlertsHistory,
	} {
		r := cmp.Or(requests[first], search)
		requests[scroll] = request{"prod", fmt.Sprintf(`{"scroll_id": %q}`, c.ok(first, r.target, r.body)["scroll_id"])}
	}
	c.Put(catalog.CDNLoadBalancer, "prod", "static", `{"domains": ["static.example.com"], "http": {}}`)
	addresses := []address{{kind: catalog.CDNLoadBalancer, namespace: "prod", name: "static"}}
	for _, form := range slices.Backward(sampleForms(time.Now())) {
		addresses = append(addresses, addressOf(form))
	}
	for _, a := range addresses {
		fresh := c.Form(a.kind, a.namespace, a.name)
		requests[a.kind.List()] = request{a.namespace + "?report_fields", ""}
		requests[a.kind.Get()] = request{a.namespace + "/" + a.name, ""}
		requests[a.kind.Replace()] = request{a.namespace + "/" + a.name, string(encode(fresh))}
		fresh["metadata"] = Doc{"name": "fresh"}
		requests[a.kind.Create()] = request{a.namespace, string(encode(fresh))}
	}
	for _, op := range catalog.Ops() {
		r := cmp.Or(requests[op], request{"prod/shop", search.body})
		api, schema := files.response(t, op)
		for _, problem := range api.departures("", schema, c.ok(op, r.target, r.body)) {
			t.Errorf("%s: %s", op, problem)
		}
	}
}

// openAPIFiles holds the text of F5's files, and those that have been decoded.
type openAPIFiles map[*[]byte]Doc

type openAPI Doc

func publishedFiles(t *testing.T) openAPIFiles {
	names, err := filepath.Glob(filepath.Join(spectest.Dir(t), "openapi", "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	files := openAPIFiles{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[&text] = nil
	}
	return files
}

func (files openAPIFiles) response(t *testing.T, op catalog.Op) (openAPI, Doc) {
	for text, doc := range files {
		if !bytes.Contains(*text, []byte("."+op+`"`)) {
			continue
		}
		if doc == nil {
			doc = parse[Doc](t, string(*text))
			files[text] = doc
		}
		for _, item := range at[Doc](doc, "paths") {
			if operation := at[Doc](item, strings.ToLower(op.Method())); strings.HasSuffix(at[string](operation, "x-ves-proto-rpc"), "."+string(op)) {
				return doc, at[Doc](operation, "responses", "200", "content", "application/json", "schema")
			}
		}
	}
	t.Fatalf("%s is not published", op)
	return nil, nil
}

// departures lists the members, types and enum values in v that the schema lacks.
func (api openAPI) departures(where string, schema Doc, v any) (problems []string) {
	if wrapped := at[[]any](schema, "allOf"); wrapped != nil {
		schema = at[Doc](wrapped[0])
	}
	if ref := at[string](schema, "$ref"); ref != "" {
		schema = at[Doc](Doc(api), "components", "schemas", path.Base(ref))
	}
	fits := v == nil
	switch kind := at[string](schema, "type"); v := v.(type) {
	case Doc:
		fits = kind == "object"
		for member, value := range v {
			if property := at[Doc](schema, "properties", member); property != nil {
				problems = append(problems, api.departures(where+"."+member, property, value)...)
			} else if schema["properties"] != nil && !hidden(where, member, value) {
				problems = append(problems, where+"."+member+" is unknown")
			}
		}
	case []any:
		fits = kind == "array"
		for _, item := range v {
			problems = append(problems, api.departures(where, at[Doc](schema, "items"), item)...)
		}
	case string:
		fits = kind == "string" && (schema["enum"] == nil || slices.Contains(values(schema, "enum"), v))
	case json.Number:
		fits = kind == "integer" || kind == "number"
	case bool:
		fits = kind == "boolean"
	}
	if !fits {
		problems = append(problems, fmt.Sprintf("%s cannot be %v", where, v))
	}
	return problems
}

// hidden excuses the members that XC sends although its files leave them out,
// and the unset ones that the catalog adds to a spec.
func hidden(where, member string, value any) bool {
	unset := value == nil || string(encode(value)) == "[]"
	return unset && strings.Contains(where, "spec") || slices.Contains([]string{
		"resource_version", "disable", "prefix", "ipv6_prefixes", "algo", "challenge_action", "jitter",
		"downstream_tls_certificate_expiration_timestamps",
	}, member)
}
