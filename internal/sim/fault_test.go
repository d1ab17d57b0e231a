package sim

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestFaultsMatchCountAndQueue(t *testing.T) {
	c := connect(t, New())
	c.Inject(Fault{Op: lb.List(), Namespace: "prod", Skip: 1, Times: 1, Status: http.StatusTooManyRequests})
	c.Inject(Fault{Op: lb.List(), Namespace: "prod", Skip: 1, Times: 2, Status: http.StatusServiceUnavailable})
	for _, status := range []int{200, 429, 503, 503, 200} {
		c.ok(lb.List(), "staging", "")
		c.ok(firewall.List(), "prod", "")
		c.want(status, lb.List(), "prod", "")
	}

	remove := c.Inject(Fault{Body: "<html>", Header: http.Header{"retry-after": {"3"}}})
	rsp, err := c.try(http.MethodGet, catalog.Whoami.Template(), "")
	if err != nil || rsp.status != http.StatusOK || string(rsp.body) != "<html>" || rsp.header.Get("Retry-After") != "3" {
		t.Errorf("reply %+v, error %v", rsp, err)
	}
	remove()
	c.ok(catalog.Whoami, "", "")
}

func TestFaultsDecideWhetherAWriteTakes(t *testing.T) {
	for name, tc := range map[string]struct {
		fault         Fault
		takes, broken bool
	}{
		"200 that keeps the old object": {Fault{Status: http.StatusOK, Body: "{}"}, false, false},
		"error after the write":         {Fault{Status: http.StatusGatewayTimeout, Apply: true}, true, false},
		"dropped before the write":      {Fault{Drop: true}, false, true},
		"dropped after the write":       {Fault{Drop: true, Apply: true}, true, true},
		"truncated":                     {Fault{Truncate: true}, true, true},
	} {
		for _, network := range []string{"in process", "over TLS"} {
			t.Run(name+" "+network, func(t *testing.T) {
				c := connect(t, New())
				if network == "over TLS" {
					server := httptest.NewTLSServer(c.Tenant)
					defer server.Close()
					c.base, c.transport = server.URL, server.Client().Transport
				}
				c.Put(firewall, "prod", "waf", `{"monitoring": {}}`)
				c.Inject(tc.fault)
				_, err := c.try(http.MethodPut, firewall.Replace().Path("prod", "waf"), `{"spec": {"blocking": {}}}`)
				took := at[Doc](c.Form(firewall, "prod", "waf"), "spec", "blocking") != nil
				if took != tc.takes || (err != nil) != tc.broken || len(c.Writes()) != 1 {
					t.Errorf("took %t, error %v, %d writes recorded", took, err, len(c.Writes()))
				}
			})
		}
	}
}

func TestBeforeCanEditTheTenant(t *testing.T) {
	c := connect(t, New())
	c.Inject(Fault{Before: func() { c.Put(firewall, "prod", "late", `{}`) }})
	found(t, c.ok(firewall.List(), "prod", ""), "items.name", "late")
}

func TestADelayEndsWithTheClientsDeadline(t *testing.T) {
	for _, apply := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			tenant := New()
			tenant.Put(firewall, "prod", "waf", `{}`)
			tenant.Inject(Fault{Delay: time.Minute, Apply: apply})
			c := connect(t, tenant)
			c.transport = impatient{c.transport}
			start := time.Now()
			_, err := c.try(http.MethodPut, firewall.Replace().Path("prod", "waf"), `{"spec": {"blocking": {}}}`)
			if waited := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || waited != time.Second {
				t.Errorf("error %v after %s", err, waited)
			}
			time.Sleep(time.Hour)
			if took := at[Doc](tenant.Form(firewall, "prod", "waf"), "spec", "blocking") != nil; took != apply {
				t.Errorf("with Apply %t the write took: %t", apply, took)
			}
		})
	}
}

// impatient gives each request one second.
type impatient struct{ http.RoundTripper }

func (i impatient) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), time.Second)
	defer cancel()
	return i.RoundTripper.RoundTrip(req.WithContext(ctx))
}
