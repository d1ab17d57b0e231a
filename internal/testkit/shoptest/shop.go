// Package shoptest builds a small monitored site with a few days of ordinary traffic, to which
// a test of the judgement adds the clients that it is about.
package shoptest

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The shop's objects.
var (
	LoadBalancer = object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}
	Firewall     = object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "shop-waf"}
)

// A Shop is a tenant with one site.
type Shop struct {
	*sim.Tenant
	logging Logging
	now     time.Time
	sent    int
}

// Logging says how requests reach the shop's logs.
type Logging struct {
	// SampleEvery logs one in so many of the requests that raise no event.
	SampleEvery int
	// BehindCDN sends every request through one of 60 proxies.
	BehindCDN bool
}

// New returns a shop whose firewall monitors, and which people have used for five days.
func New(logging Logging) *Shop {
	s := &Shop{Tenant: sim.New(), logging: logging, now: time.Now()}
	s.Put(Firewall.Kind, "prod", Firewall.Name, `{"monitoring": {}}`)
	s.Put(LoadBalancer.Kind, "prod", LoadBalancer.Name, `{"domains": ["shop.example.com", "*.shops.example.com"], "app_firewall": {"name": "shop-waf"}}`)
	const visits = 120
	var logged []sim.Visit
	for i := range visits {
		logged = append(logged, sim.Visit{
			Time: s.HoursAgo(i + 1), ClientIP: fmt.Sprint("192.0.2.", 1+i), Path: "/products", SampleRate: 1 / float64(max(1, logging.SampleEvery)),
		})
	}
	s.Add(logged...)
	s.Set(sim.Options{SampleEvery: logging.SampleEvery})
	return s
}

// HoursAgo returns a time before the shop was made.
func (s *Shop) HoursAgo(hours int) time.Time { return s.now.Add(-time.Duration(hours) * time.Hour) }

// Address returns the nth of some addresses that are each in a network of their own.
func Address(n int) string { return fmt.Sprintf("198.%d.%d.7", 18+n/250%2, n%250) }

// Proxy returns the nth address of the CDN.
func Proxy(n int) string { return fmt.Sprint("198.51.100.", 1+n%60) }

// Add sends visits, and returns the last of them as it was sent, with its ID.
func (s *Shop) Add(visits ...sim.Visit) sim.Visit {
	for i := range visits {
		v := &visits[i]
		s.sent++
		v.ID = fmt.Sprintf("00000000-0000-4000-8000-%012d", s.sent)
		if s.logging.BehindCDN {
			v.Headers = http.Header{"X-Forwarded-For": {v.ClientIP}}
			v.ClientIP = Proxy(s.sent)
		}
	}
	s.Send("prod", visits...)
	return visits[len(visits)-1]
}

// Clients sends what each of n clients does. Each starts as a visit with the client's address,
// and a time of its own within the last four days. It returns the last visit.
func (s *Shop) Clients(n int, do func(i int, v sim.Visit) []sim.Visit) sim.Visit {
	var all []sim.Visit
	for i := range n {
		all = append(all, do(i, sim.Visit{ClientIP: Address(i), Time: s.HoursAgo(2 + i*37%96)})...)
	}
	return s.Add(all...)
}

// Get returns a visit for a path, with the origin's answer.
func Get(v sim.Visit, path string, status int) sim.Visit {
	v.Path = path
	v.Status = status
	return v
}

// Trip returns a visit in which the firewall finds a signature in an input, such as "parameter (q)".
func Trip(v sim.Visit, signature, input, value string, rating int) sim.Visit {
	v.Rating = rating
	v.Signatures = []sim.Signature{{ID: signature, Context: input, Match: value}}
	return v
}

// Post returns a visit that sends a form to a path, where one field trips signature 200000001.
func Post(v sim.Visit, path, field, value string, rating int) sim.Visit {
	v.Method = http.MethodPost
	v.Path = path
	return Trip(v, "200000001", "parameter ("+field+")", value, rating)
}

// Probe returns a scanner's request for a path that the shop does not have.
func Probe(v sim.Visit, path string) sim.Visit {
	v = Trip(Get(v, path, http.StatusNotFound), "200010038", "url", path, 3)
	v.Signatures[0].AttackType = "ATTACK_TYPE_PREDICTABLE_RESOURCE_LOCATION"
	return v
}

// View returns a new call's view of the shop.
func (s *Shop) View() *tenant.View {
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	reader := xc.NewClient(c, s.Transport(), "test").Reader(secret.New(sim.Token))
	return &tenant.View{XC: reader, Now: time.Now(), Limits: config.Limits{MaxWindow: 30 * logs.Day}}
}

// Week returns the shop's traffic as the tools look at it.
func Week(view *tenant.View) evidence.Traffic {
	return evidence.On(view.Recent(evidence.Lookback), LoadBalancer)
}
