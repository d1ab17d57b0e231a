package sim

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestWhatAReplaceStores(t *testing.T) {
	const ref = `{"name": "waf", "namespace": "prod", "tenant": "` + TenantID + `"}`
	for name, tc := range map[string]struct{ stored, sent, want string }{
		"what is left out is gone, and the WAF is off": {
			`{"app_firewall": ` + ref + `, "add_location": true}`, `{}`, `{"disable_waf": {}}`,
		},
		"a new unknown member is dropped": {`{"disable_waf": {}}`, `{"enable_waf": {}}`, `{"disable_waf": {}}`},
		"a stored unknown member survives": {
			`{"hidden": {"n": 12345678901234567890}}`,
			`{"hidden": {"n": 12345678901234567890}, "add_location": true}`,
			`{"hidden": {"n": 12345678901234567890}, "add_location": true}`,
		},
		"a reference is filled in":        {`{"disable_waf": {}}`, `{"app_firewall": {"name": "waf"}}`, `{"app_firewall": ` + ref + `}`},
		"read-only members cannot be set": {`{"state": "READY"}`, `{"state": "OTHER", "cert_state": "x"}`, `{"state": "READY"}`},
		"a new rule gets zero values and defaults, and its neighbour nothing": {
			`{"waf_exclusion_rules": [{"metadata": {"name": "old"}, "hidden": 1}]}`,
			`{"waf_exclusion_rules": [
				{"metadata": {"name": "new"}, "hidden": 1, "app_firewall_detection_control": {"exclude_signature_contexts": [{}]}},
				{"metadata": {"name": "old"}, "hidden": 1, "methods": ["GET"]}]}`,
			`{"waf_exclusion_rules": [
				{"metadata": {"name": "new", "description": "", "disable": false}, "any_domain": {}, "any_path": {}, "methods": [],
				 "expiration_timestamp": null, "app_firewall_detection_control": {
					"exclude_signature_contexts": [{"signature_id": 0, "context": "CONTEXT_ANY", "context_name": ""}],
					"exclude_violation_contexts": [], "exclude_attack_type_contexts": [], "exclude_bot_name_contexts": []}},
				{"metadata": {"name": "old"}, "hidden": 1, "methods": ["GET"]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, New())
			c.Put(lb, "prod", "shop", tc.stored)
			equal(t, "reply", c.ok(lb.Replace(), "prod/shop", `{"metadata": {"name": "shop"}, "spec": `+tc.sent+`}`), `{}`)
			equal(t, "spec", c.ok(lb.Get(), "prod/shop", "")["spec"], tc.want)
		})
	}
}

func TestReplaceSwapsTheMetadataToo(t *testing.T) {
	c := connect(t, New())
	c.Put(firewall, "prod", "waf", `{"blocking": {}}`)
	c.Edit(firewall, "prod", "waf", func(form Doc) { form["metadata"] = Doc{"labels": Doc{"a": "b"}, "description": "mine"} })
	c.ok(firewall.Replace(), "prod/waf", `{"spec": {}}`)
	equal(t, "form", c.Form(firewall, "prod", "waf"), `{"spec": {"monitoring": {}},
		"metadata": {"name": "waf", "namespace": "prod", "labels": {}, "annotations": {}, "description": "", "disable": false}}`)
}

func TestInvalidWritesChangeNothing(t *testing.T) {
	c := connect(t, New())
	c.Put(lb, "prod", "shop", `{"disable_waf": {}}`)
	blocked := func(prefix string, days int) string {
		return fmt.Sprintf(`{"spec": {"blocked_clients": [{"metadata": {"name": "a"}, "ip_prefix": %q, "expiration_timestamp": %q}]}}`,
			prefix, timestamp(time.Now().AddDate(0, 0, days)))
	}
	for _, body := range []string{
		`{"spec": {]}`, `{"spec": {}} {}`, `{"metadata": {}}`, `{"metadata": {"name": "other"}, "spec": {}}`,
		`{"spec": {"disable_waf": {}, "app_firewall": {"name": "waf"}}}`, `{"spec": {"add_location": "yes"}}`,
		`{"spec": {"default_route_pools": [{"pool": {"name": "missing"}}]}}`,
		blocked("2001:db8::/48", 1), blocked("192.0.2.1/32", 366),
	} {
		found(t, c.want(http.StatusBadRequest, lb.Replace(), "prod/shop", body), "code", "3")
		equal(t, "spec", c.Form(lb, "prod", "shop")["spec"], `{"disable_waf": {}}`)
	}
	c.want(http.StatusNotFound, lb.Replace(), "prod/other", `{"spec": {}}`)
	c.ok(lb.Replace(), "prod/shop", blocked("192.0.2.1/32", 364))
}

func TestResourceVersionGuardsAReplaceOnlyWhenSent(t *testing.T) {
	c := connect(t, New())
	c.Put(firewall, "prod", "waf", `{}`)
	stale := fmt.Sprintf(`{"spec": {}, "resource_version": %q}`, c.ok(firewall.Get(), "prod/waf", "")["resource_version"])
	c.Edit(firewall, "prod", "waf", func(Doc) {})
	c.want(http.StatusConflict, firewall.Replace(), "prod/waf", stale)
	c.ok(firewall.Replace(), "prod/waf", `{"spec": {}, "resource_version": ""}`)

	c.Set(Options{NoResourceVersion: true})
	found(t, c.ok(firewall.Get(), "prod/waf", ""), "resource_version", "")
	c.ok(firewall.Replace(), "prod/waf", stale)
}

func TestOneOfManyRacingReplacesWins(t *testing.T) {
	c := connect(t, New())
	c.Put(firewall, "prod", "waf", `{}`)
	body := fmt.Sprintf(`{"spec": {"blocking": {}}, "resource_version": %q}`, c.ok(firewall.Get(), "prod/waf", "")["resource_version"])
	var wins atomic.Int32
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			_, listErr := c.try(http.MethodGet, firewall.List().Path("prod", "")+"?report_fields", "")
			_, auditErr := c.try(http.MethodPost, catalog.AuditLogs.Path("prod", ""), `{}`)
			rsp, err := c.try(http.MethodPut, firewall.Replace().Path("prod", "waf"), body)
			if listErr == nil && auditErr == nil && err == nil && rsp.status == http.StatusOK {
				wins.Add(1)
			}
		})
	}
	wg.Wait()
	if wins.Load() != 1 {
		t.Errorf("%d replaces won", wins.Load())
	}
}

func TestCreate(t *testing.T) {
	c := connect(t, New())
	const body = `{"metadata": {"name": "waf"}, "spec": {}}`
	c.want(http.StatusNotFound, firewall.Create(), "prod", body)
	c.AddNamespace("prod")
	created := c.ok(firewall.Create(), "prod", body)
	equal(t, "default mode", at[any](created, "spec", "monitoring"), `{}`)
	found(t, created, "system_metadata.creator_id", "secops@example.com")
	found(t, created, "resource_version", "")
	equal(t, "conflict", c.want(http.StatusConflict, firewall.Create(), "prod", body), `{"code": 6, "details": [], "message": "Object already exists"}`)
	c.want(http.StatusBadRequest, firewall.Create(), "prod", `{"metadata": {"name": "Not A Label"}, "spec": {}}`)

	for _, namespace := range []string{"prod", "system"} {
		log := unpack(t, c.ok(catalog.AuditLogs, namespace, `{"query": "{rsp_code=\"200\"}"}`), "logs")
		found(t, log, "user", "secops@example.com")
		found(t, log, "req_path", firewall.Create().Path("prod", ""))
	}
}

func TestEveryWriteIsRecordedEvenIfRefused(t *testing.T) {
	c := connect(t, New())
	c.Put(firewall, "prod", "waf", `{"blocking": {}}`)
	c.ok(catalog.SecurityEvents, "prod", `{}`)
	c.ok(firewall.Replace(), "prod/waf", `{"spec": {}}`)
	c.token = "unknown"
	c.want(http.StatusUnauthorized, firewall.Replace(), "prod/waf", `{}`)
	if _, err := c.try(http.MethodDelete, firewall.Get().Path("prod", "waf"), ""); err != nil {
		t.Fatal(err)
	}
	writes := c.Writes()
	if len(c.Requests()) != 4 || len(writes) != 3 {
		t.Fatalf("requests %+v, of which writes %+v", c.Requests(), writes)
	}
	if w := writes[0]; w.Op != firewall.Replace() || w.Token != Token || string(w.Body) != `{"spec": {}}` {
		t.Errorf("first write: %+v", w)
	}
	equal(t, "before", parse[Doc](t, string(writes[0].Before))["spec"], `{"blocking": {}}`)

	c.ResetRequests()
	c.Set(Options{NoRecording: true})
	c.want(http.StatusUnauthorized, catalog.Whoami, "", "")
	if left := c.Requests(); len(left) != 0 {
		t.Errorf("still recorded: %+v", left)
	}
}
