package soak_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	namespace = "soak"
	// mine names each caller's own firewall, so that the same request has a
	// different answer for every token.
	mine        = "mine"
	tokenPrefix = "soak-token-of-"
)

// A tenant is the sample company with a site for each user, behind a front
// that misbehaves once stormy is set. The front also takes the server's spans.
type tenant struct {
	*sim.Tenant
	t      *testing.T
	front  *httptest.Server
	stormy atomic.Bool

	requests, spoiled, writes atomic.Uint64
}

func startTenant(t *testing.T) *tenant {
	t.Helper()
	x := &tenant{Tenant: sim.Sample(time.Now()), t: t}
	x.Set(sim.Options{NoRecording: true})
	x.front = httptest.NewUnstartedServer(x)
	x.front.EnableHTTP2, x.front.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	x.front.StartTLS()
	t.Cleanup(x.front.Close)
	return x
}

// settings point a server at the tenant.
func (x *tenant) settings() []string {
	bundle := filepath.Join(x.t.TempDir(), "ca.pem")
	must(x.t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: x.front.Certificate().Raw}), 0o600))
	return []string{
		"F5XC_TENANT=acme-corp", "F5XC_ALLOWED_NAMESPACES=prod,shared," + namespace, "F5XC_MCP_CA_BUNDLE=" + bundle,
		"F5XC_API_URL=" + x.front.URL, "F5XC_MCP_OTLP_ENDPOINT=" + x.front.URL + "/v1/traces",
	}
}

// enrol adds a user, their firewall and their load balancer, and returns their token.
func (x *tenant) enrol(name string) string {
	x.AddUser(tokenPrefix+name, sim.User{Name: name, Email: name + "@example.com"})
	x.Put(catalog.AppFirewall, namespace, name, `{"monitoring": {}, "custom_anonymization": {"anonymization_config": [{"query_parameter": {"query_param_name": "`+name+`"}}]}}`)
	x.Put(catalog.HTTPLoadBalancer, namespace, name, `{"domains": ["`+name+`.example.com"], "http": {"port": 80},
		"app_firewall": {"tenant": "`+sim.TenantID+`", "namespace": "`+namespace+`", "name": "`+name+`"}}`)
	return tokenPrefix + name
}

func (x *tenant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/traces" {
		_, _ = io.Copy(io.Discard, r.Body)
		return
	}
	caller := strings.TrimPrefix(r.Header.Get("Authorization"), "APIToken "+tokenPrefix)
	if dir, name := path.Split(r.URL.Path); name == mine {
		r.URL.Path = dir + caller
	} else if userName.MatchString(name) && name != caller {
		x.t.Errorf("%s %s came with the token of %s", r.Method, r.URL.Path, caller)
	}
	if r.Method == http.MethodPut {
		x.writes.Add(1)
	}
	if x.stormy.Load() {
		x.misbehave(w, r)
	} else {
		x.Tenant.ServeHTTP(w, r)
	}
}

func (x *tenant) misbehave(w http.ResponseWriter, r *http.Request) {
	switch n := x.requests.Add(1); {
	case n%2503 == 0: // every connection drops, with all that it carries
		x.front.CloseClientConnections()
	case n%199 == 0: // a stall, until the server gives up
		<-r.Context().Done()
	case n%101 == 0: // the request takes, and its reply is lost
		x.Tenant.ServeHTTP(httptest.NewRecorder(), r)
	case n%499 == 0: // rare, since each slows its endpoint down for seconds
		x.spoiled.Add(1)
		http.Error(w, "Too Many Requests", http.StatusTooManyRequests)
		return
	case n%20 == 0:
		x.spoiled.Add(1)
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
		return
	default:
		x.Tenant.ServeHTTP(w, r)
		return
	}
	x.spoiled.Add(1)
	panic(http.ErrAbortHandler)
}
