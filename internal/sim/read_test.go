package sim

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestTokensNameTheirUsers(t *testing.T) {
	c := connect(t, New())
	found(t, c.ok(catalog.Whoami, "", ""), "email", "secops@example.com")
	c.token = ServiceToken
	found(t, c.ok(catalog.Whoami, "", ""), "type", "SERVICE")

	c.token = "another"
	found(t, c.want(http.StatusUnauthorized, catalog.Whoami, "", ""), "code", "16")
	c.AddUser("another", User{Name: "auditor", Disabled: true})
	me := c.ok(catalog.Whoami, "", "")
	equal(t, "identity", []any{me["name"], me["email"], me["tenant"], me["disabled"]}, `["auditor", "", "`+TenantID+`", true]`)
	c.RemoveUser("another")
	c.want(http.StatusUnauthorized, lb.List(), "system", "")
}

func TestOnlyTheNamespaceItselfSaysThatItIsMissing(t *testing.T) {
	c := connect(t, New())
	c.Put(firewall, "shared", "base", `{}`)
	c.Set(Options{ListsIncludeShared: true})
	equal(t, "list", c.ok(firewall.List(), "nowhere", ""), `{"items": [], "errors": []}`)
	found(t, c.ok(catalog.SecurityEvents, "nowhere", `{}`), "total_hits", "0")
	found(t, c.want(http.StatusNotFound, catalog.GetNamespace, "nowhere", ""), "code", "5")

	c.AddNamespace("nowhere")
	found(t, c.ok(catalog.GetNamespace, "nowhere", ""), "metadata.name", "nowhere")
	found(t, c.ok(firewall.List(), "nowhere", ""), "items.namespace", "shared")
}

func TestListGivesSpecsOnlyWithReportFields(t *testing.T) {
	c := connect(t, New())
	c.Put(lb, "prod", "shop", `{"domains": ["shop.example.com"]}`)
	found(t, c.ok(lb.List(), "prod", ""), "items.get_spec.domains", "")
	found(t, c.ok(lb.List(), "prod?report_fields", ""), "items.get_spec.domains", "shop.example.com")

	c.Set(Options{ListErrors: []string{"cannot convert"}})
	found(t, c.ok(lb.List(), "prod", ""), "errors.message", "cannot convert")
}

func TestListFiltersByLabel(t *testing.T) {
	c := connect(t, New())
	for name, labels := range map[string]string{"a": `{"env": "x", "tier": "web"}`, "b": `{"env": "y"}`, "c": `{}`} {
		if err := c.Load(lb, "prod", name, []byte(`{"metadata": {"labels": `+labels+`}, "spec": {}}`)); err != nil {
			t.Fatal(err)
		}
	}
	for selector, want := range map[string]string{
		"env=x": "a", "env == y": "b", "env!=x": "b c", "env": "a b", "!env": "c",
		"env in (x, y), tier=web": "a", "env notin (x,y)": "c",
	} {
		found(t, c.ok(lb.List(), "prod?label_filter="+url.QueryEscape(selector), ""), "items.name", want)
	}
	c.want(http.StatusBadRequest, lb.List(), "prod?label_filter="+url.QueryEscape("env in x"), "")
}

func TestEachResponseFormatFillsOnlyItsOwnMembers(t *testing.T) {
	c := connect(t, New())
	c.Put(lb, "prod", "shop", `{"app_firewall": {"name": "gone"}}`)
	c.Put("app_api_group", "prod", "orders", `{"http_loadbalancer": {"http_loadbalancer": {"name": "shop"}}}`)
	for number, format := range []struct{ name, filled string }{
		{"DEFAULT", "metadata resource_version spec status system_metadata"},
		{"FOR_CREATE", "create_form resource_version"},
		{"FOR_REPLACE", "replace_form resource_version"},
		{"STATUS", "resource_version status"},
		{"READ", "metadata resource_version spec system_metadata"},
		{"REFERRING_OBJECTS", "referring_objects resource_version"},
		{"BROKEN_REFERENCES", "deleted_referred_objects resource_version"},
	} {
		for _, spelling := range []string{"GET_RSP_FORMAT_" + format.name, strconv.Itoa(number)} {
			got := c.ok(lb.Get(), "prod/shop?response_format="+spelling, "")
			maps.DeleteFunc(got, func(_ string, v any) bool { return v == nil || string(encode(v)) == "[]" })
			if filled := strings.Join(slices.Sorted(maps.Keys(got)), " "); filled != format.filled {
				t.Errorf("format %s fills %s, want %s", spelling, filled, format.filled)
			}
		}
	}
	c.want(http.StatusBadRequest, lb.Get(), "prod/shop?response_format=7", "")
}

func TestSecretsAreOnlyInTheReplaceFormAndStatusIsNot(t *testing.T) {
	c := connect(t, New())
	c.Put(lb, "prod", "shop", `{"state": "READY", "https": {"keys": [{"clear_secret_info": {"url": "k"}}, {"blindfold_secret_info": {"location": "l"}}]}}`)
	const read = `{"state": "READY", "https": {"keys": [{}, {}]}}`
	equal(t, "Get", c.ok(lb.Get(), "prod/shop", "")["spec"], read)
	equal(t, "List", at[Doc](c.ok(lb.List(), "prod?report_fields", "")["items"].([]any)[0], "get_spec"), read)

	form := c.ok(lb.Get(), "prod/shop?response_format=2", "")["replace_form"]
	found(t, form, "spec.https.keys.clear_secret_info.url", "k")
	found(t, form, "spec.state", "")
	equal(t, "inner version", at[any](form, "resource_version"), `""`)

	c.Set(Options{StripReplaceFormSecrets: true})
	equal(t, "stripped form", at[Doc](c.ok(lb.Get(), "prod/shop?response_format=2", ""), "replace_form", "spec"), `{"https": {"keys": [{}, {}]}}`)
}

func TestReferencesAreComputedFromSpecs(t *testing.T) {
	c := connect(t, New())
	c.Put(firewall, "shared", "base", `{}`)
	c.Put(firewall, "prod", "base", `{}`)
	c.Put(lb, "prod", "local", `{"app_firewall": {"name": "base"}, "blocked_clients": [{"metadata": {"name": "base"}}]}`)
	c.Put(lb, "prod", "routed", `{"routes": [{"simple_route": {"advanced_options": {"app_firewall": {"name": "base", "namespace": "shared"}}}}]}`)
	c.Put(lb, "finance", "ledger", `{"app_firewall": {"name": "base", "namespace": "shared"}}`)
	found(t, c.ok(firewall.Get(), "shared/base?response_format=5", ""), "referring_objects.name", "ledger routed")
	found(t, c.ok(firewall.Get(), "prod/base?response_format=5", ""), "referring_objects.name", "local")

	c.Edit(firewall, "prod", "base", func(form Doc) { at[Doc](form, "metadata")["disable"] = true })
	found(t, c.ok(lb.Get(), "prod/local?response_format=6", ""), "disabled_referred_objects.kind", "app_firewall")
	c.Delete(firewall, "prod", "base")
	found(t, c.ok(lb.Get(), "prod/local?response_format=6", ""), "deleted_referred_objects.kind", "app_firewall")
}

func TestAnObjectKeepsItsUIDUntilItIsDeleted(t *testing.T) {
	c := connect(t, New())
	put := func() string {
		c.Put(firewall, "prod", "waf", `{}`)
		return at[string](c.ok(firewall.Get(), "prod/waf", ""), "system_metadata", "uid")
	}
	first, second := put(), put()
	c.Delete(firewall, "prod", "waf")
	if form := c.Form(firewall, "prod", "waf"); form != nil {
		t.Errorf("a deleted object has the form %v", form)
	}
	if third := put(); first != second || third == first {
		t.Errorf("uids %s, %s and, after deletion, %s", first, second, third)
	}
	c.SetOwner(firewall, "prod", "waf", lb, "shop")
	found(t, c.ok(firewall.List(), "prod", ""), "items.owner_view.name", "shop")
}

func TestLoadRefusesWhatIsNoObject(t *testing.T) {
	for name, document := range map[string]string{"a": `[`, "b": `{"metadata": {}}`, "c": `null`, "": `{"spec": {}}`} {
		if New().Load(lb, "prod", name, []byte(document)) == nil {
			t.Errorf("loaded %s as %q", document, name)
		}
	}
}
