package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const ttl = 5 * time.Minute

var ann = identity.User{Tenant: "acme-abcdefgh", UUID: "ann"}

func doc(t *testing.T, text string) object.Doc {
	t.Helper()
	var d object.Doc
	if err := object.Decode([]byte(text), &d); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

// draft changes the spec of prod/shop, or creates it if before is empty.
func draft(t *testing.T, kind catalog.Kind, before, after string) plan.Draft {
	t.Helper()
	whole := func(spec string) object.Doc { return doc(t, `{"metadata":{"name":"shop"},"spec":`+spec+`}`) }
	d := plan.Draft{Base: object.Form{Ref: object.Ref{Kind: kind, Namespace: "prod", Name: "shop"}}, After: whole(after)}
	if before != "" {
		d.Base.UID, d.Base.Version, d.Base.Doc = "uid", "7", whole(before)
	}
	return d
}

func modeChange(t *testing.T, reasons ...string) plan.Draft {
	t.Helper()
	d := draft(t, catalog.AppFirewall, `{"blocking":{},"hidden":9007199254740993}`, `{"monitoring":{},"hidden":9007199254740993}`)
	d.Risks = risks(reasons...)
	return d
}

func risks(texts ...string) (all []plan.Risk) {
	for _, text := range texts {
		all = append(all, plan.Risk{Code: "code", Text: text, About: text})
	}
	return all
}

func batch(drafts ...plan.Draft) plan.Batch { return plan.Batch{Drafts: drafts} }

func mustPlan(t *testing.T, drafts ...plan.Draft) *plan.Plan {
	t.Helper()
	p, err := plan.New(batch(drafts...), ann, ttl)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

//proves:secret-diff secrets: A change that touches a secret is refused, so no dialog or store holds one
func TestADraftIsChecked(t *testing.T) {
	const lb, waf, set = catalog.HTTPLoadBalancer, catalog.AppFirewall, catalog.IPPrefixSet
	series := func(n int, format string) string {
		var items []string
		for i := range n {
			items = append(items, fmt.Sprintf(format, i))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	prefixes := func(n int) string { return `{"ipv4_prefixes":` + series(n, `{"ipv4_prefix":"10.0.%d.0/24"}`) + `}` }
	domains := func(n, length int) string { return `{"domains":` + series(n, `"%0`+fmt.Sprint(length)+`d"`) + `}` }
	hidden := func(length int) string { return `{"hidden":"` + strings.Repeat("é", length) + `"}` }
	key := func(url, rest string) string {
		return `{"https":{"tls_parameters":{"tls_certificates":[{"private_key":{"clear_secret_info":{"url":"` + url + `"}}}]}}` + rest + `}`
	}
	blocked := func(rule string) string { return `{"blocked_clients":[{"metadata":{"name":"a"},` + rule + `}]}` }
	for _, tt := range []struct {
		name          string
		kind          catalog.Kind
		before, after string
		want          fault.Code
	}{
		{"no change", waf, `{"blocking":{}}`, `{"blocking":{}}`, fault.NoChange},
		{"a read-only kind", catalog.OriginPool, `{"port":1}`, `{}`, fault.KindNotWritable},
		{"a kind that is never created", lb, "", `{}`, fault.KindNotWritable},
		{"a creation", waf, "", `{"blocking":{}}`, ""},

		{"80 leaves", set, prefixes(0), prefixes(80), ""},
		{"81 leaves", set, prefixes(0), prefixes(81), fault.DiffTooLarge},
		{"300 characters", waf, hidden(300), `{}`, ""},
		{"301 characters", waf, hidden(301), `{}`, fault.DiffTooLarge},
		{"8,000 in all", lb, domains(32, 250), domains(1, 250), fault.DiffTooLarge},

		{"a secret beside the change", lb, key("x", ""), key("x", `,"disable_waf":{}`), ""},
		{"a secret is changed", lb, key("x", ""), key("y", ""), fault.SecretFieldRefused},
		{"a secret is removed", lb, key("x", ""), `{}`, fault.SecretFieldRefused},
		{"XC stripped a secret", lb, key("", ""), key("", `,"disable_waf":{}`), fault.SecretFieldRefused},
		{"a client's cookie", lb, blocked(`"user_identifier":"Cookie-id-abc"`), `{"blocked_clients":[]}`, fault.SecretFieldRefused},
		{"a value that looks secret", waf, `{"hidden":"?token=abc"}`, `{}`, fault.SecretFieldRefused},
		{"a mask copied from a result", set, prefixes(0), `{"ipv4_prefixes":[{"ipv4_prefix":"10.0.0.0/24","description":"[masked]"}]}`, fault.SecretFieldRefused},

		{"an unknown member", lb, `{}`, `{"enable_waf":{}}`, fault.InvalidArgument},
		{"an unknown member of a new object", waf, "", `{"block":{}}`, fault.InvalidArgument},
		{"a wrong type", waf, `{}`, `{"blocking":true}`, fault.InvalidArgument},
		{"two choices of one group", waf, `{"monitoring":{}}`, `{"monitoring":{},"blocking":{}}`, fault.InvalidArgument},
		{"a bad item", lb, `{"blocked_clients":[]}`, blocked(`"ip_prefix":"nonsense"`), fault.InvalidArgument},
		{"a bad member of a rule", lb, blocked(`"as_number":1`), blocked(`"as_number":"1"`), fault.InvalidArgument},
		{"a good member of a rule", lb, blocked(`"as_number":1`), blocked(`"as_number":2`), ""},
		{"an overfull list", lb, domains(32, 2), domains(33, 2), fault.InvalidArgument},
	} {
		if _, err := plan.New(batch(draft(t, tt.kind, tt.before, tt.after)), ann, ttl); codeOf(err) != tt.want {
			t.Errorf("%s: got %v, want %q", tt.name, err, tt.want)
		}
	}
}

//proves:protected-namespace scope: No plan can target `system`, `shared` or `ves-io-shared`
func TestProtectedNamespacesAreNeverPlanned(t *testing.T) {
	for _, namespace := range []string{"system", "shared", "ves-io-shared"} {
		d := modeChange(t)
		d.Base.Namespace = namespace
		if _, err := plan.New(batch(d), ann, ttl); codeOf(err) != fault.NamespaceProtected {
			t.Errorf("%s: got %v", namespace, err)
		}
	}
}

func TestARevertMayRestoreWhatNoSchemaLists(t *testing.T) {
	d := draft(t, catalog.AppFirewall, `{}`, `{"hidden":1}`)
	d.Reverts = []string{"plan_earlier"}
	if _, err := plan.New(batch(d), ann, ttl); err != nil {
		t.Error(err)
	}
}

func TestAStoredPlanRebuildsTheHashedBytes(t *testing.T) {
	d := draft(t, catalog.IPPrefixSet, `{"hidden":9007199254740993,"prefix":["10.0.0.0/24"]}`, `{"hidden":9007199254740993}`)
	object.Set(d.After, []any(nil), "spec", "prefix")
	object.Set(d.After, "cut \xc3", "metadata", "description")
	stored := object.Encode(mustPlan(t, d))
	if strings.Contains(string(stored), "9007199254740993") {
		t.Errorf("the plan holds more than its changes: %s", stored)
	}
	var p plan.Plan
	if err := object.Decode(stored, &p); err != nil {
		t.Fatal(err)
	}
	const want = `{"metadata":{"description":"cut ` + "\ufffd" + `","name":"shop"},"spec":{"hidden":9007199254740993,"prefix":[]},"resource_version":"7"}`
	if _, body, err := p.Steps[0].Rebuild(d.Base); err != nil || string(body) != want || object.Digest(body) != p.SHA256() {
		t.Errorf("got %s, %v", body, err)
	}
}

//proves:hashed-bytes overwrite: The rebuilt request must have the confirmed hash
//proves:stale overwrite: A plan is stale once its object has moved
func TestAPlanIsStaleOnceAnythingHasMoved(t *testing.T) {
	for name, move := range map[string]func(*object.Form, *plan.Plan){
		"uid":             func(f *object.Form, _ *plan.Plan) { f.UID = "other" },
		"version":         func(f *object.Form, _ *plan.Plan) { f.Version = "8" },
		"labels":          func(f *object.Form, _ *plan.Plan) { object.Set(f.Doc, "x", "metadata", "labels", "a") },
		"what it removes": func(f *object.Form, _ *plan.Plan) { object.Set(f.Doc, "x", "spec", "blocking") },
		"its own changes": func(_ *object.Form, p *plan.Plan) { p.Steps[0].Changes = p.Steps[0].Changes[:1] },
	} {
		d := modeChange(t)
		p := mustPlan(t, d)
		move(&d.Base, p)
		if _, body, err := p.Steps[0].Rebuild(d.Base); codeOf(err) != fault.PlanStale || body != nil {
			t.Errorf("%s: got %s, %v", name, body, err)
		}
	}
}

func TestOnlyANewRiskMakesAPlanStale(t *testing.T) {
	p := mustPlan(t, modeChange(t, "a", "b"))
	if err := p.CheckNoNewRisks([]plan.Risk{{Code: "code", About: "b", Text: "with other figures"}}); err != nil {
		t.Error(err)
	}
	if err := p.CheckNoNewRisks(risks("b", "c")); codeOf(err) != fault.PlanStale {
		t.Errorf("got %v", err)
	}
}
