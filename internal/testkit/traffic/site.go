package traffic

import (
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// The names of a site's objects.
const (
	Namespace    = "prod"
	LoadBalancer = "shop"
	Firewall     = "shop-waf"
	Domain       = "shop.example.com"
)

// A Setup says how a log is replayed.
type Setup struct {
	// End is the time of the log's last request.
	End time.Time
	// SampleEvery keeps one in so many of the access log records that raise no event.
	SampleEvery int
	// Blocking is the firewall's mode. Otherwise it monitors.
	Blocking bool
	// BehindCDN sends every request through one of 60 addresses, with the client's own
	// in X-Forwarded-For.
	BehindCDN bool
	// Scale makes the site so many times as busy: each client of the log gets that many
	// look-alikes, less one. A log of 10,000 requests has a million at 100.
	Scale int
}

// A Site is a log, replayed through one load balancer with a default firewall.
type Site struct {
	Setup
	// Start is the time of the log's first request.
	Start time.Time
	// Probes are the log's own requests that trip the WAF.
	Probes []Labelled

	tenant *sim.Tenant
	// people are the clients that had at least three requests served, tripped nothing
	// and are no bot.
	people []*client
	// pages has the path of every request of theirs that was served, and would trip nothing.
	pages []string
}

// Replay sends every request of a log through a new tenant.
func Replay(log Log, setup Setup) *Site {
	site := &Site{Setup: setup, Start: setup.End.Add(-log.Length()), tenant: newTenant(setup)}
	clients := map[string]*client{}
	visits := make([]sim.Visit, len(log.Requests))
	for i, r := range log.Requests {
		key := r.Address + " " + r.UserAgent
		if clients[key] == nil {
			clients[key] = newClient(r.Address, r.UserAgent)
		}
		v := clients[key].template
		v.ID = requestID(log.Name, i)
		v.Time = site.Start.Add(time.Duration(r.Seconds) * time.Second)
		v.Method = r.Method
		v.Path = r.Path
		v.Status = r.Status
		if !log.TrueAgents {
			v.Bot = sim.Bot{}
		}
		// A page that the site really has is no probe, whatever its name.
		if r.Status >= http.StatusBadRequest {
			v.Signatures = detect(inURL, r.Path, probeSignatures)
			v.Rating = rating(v)
		}
		visits[i] = v
	}
	site.findPeople(visits)
	for i, v := range visits {
		visits[i] = site.routed(v)
		if len(v.Signatures) > 0 {
			site.Probes = append(site.Probes, Labelled{visits[i], Attack})
		}
	}
	site.tenant.SendWithCopies(Namespace, visits, site.lookAlikes)
	return site
}

func newTenant(setup Setup) *sim.Tenant {
	firewall := `{"monitoring":{}}`
	if setup.Blocking {
		firewall = `{"blocking":{}}`
	}
	tenant := sim.New()
	tenant.Set(sim.Options{SampleEvery: setup.SampleEvery, NoRecording: true})
	tenant.Put(catalog.AppFirewall, Namespace, Firewall, firewall)
	tenant.Put(catalog.HTTPLoadBalancer, Namespace, LoadBalancer, fmt.Sprintf(
		`{"domains":[%q,%q],"https_auto_cert":{},"app_firewall":{"namespace":%q,"name":%q}}`,
		Domain, "*."+Domain, Namespace, Firewall))
	return tenant
}

// Tenant returns a new tenant that holds the untouched log. It does not record
// requests, unless its options are set anew.
func (s *Site) Tenant() *sim.Tenant { return s.tenant.Fork() }

func (s *Site) findPeople(visits []sim.Visit) {
	const minServed = 3
	var addresses []string
	served := map[string][]sim.Visit{}
	notPeople := map[string]bool{}
	for _, v := range visits {
		if v.Bot.Class != "" || len(v.Signatures) > 0 {
			notPeople[v.ClientIP] = true
		}
		if v.Status == http.StatusOK {
			served[v.ClientIP] = append(served[v.ClientIP], v)
			if len(served[v.ClientIP]) == minServed {
				addresses = append(addresses, v.ClientIP)
			}
		}
	}
	for _, address := range addresses {
		if notPeople[address] {
			continue
		}
		person := newClient(address, served[address][0].UserAgent)
		person.template.Bot = sim.Bot{}
		for _, v := range served[address] {
			person.times = append(person.times, v.Time)
			if len(detectInPath(v.Path)) == 0 {
				s.pages = append(s.pages, v.Path)
			}
		}
		s.people = append(s.people, person)
	}
}

// routed returns a visit as it reaches XC.
func (s *Site) routed(v sim.Visit) sim.Visit {
	const cdnAddresses = 60
	if !s.BehindCDN {
		return v
	}
	proxy := newClient(fmt.Sprintf("192.0.2.%d", 1+hash(v.ID)%cdnAddresses), "cdn").template
	if v.Headers == nil {
		v.Headers = http.Header{}
	}
	v.Headers.Set("X-Forwarded-For", v.ClientIP+", "+proxy.ClientIP)
	v.ClientIP = proxy.ClientIP
	v.ASN = proxy.ASN
	v.Country = proxy.Country
	v.JA3 = proxy.JA3
	v.JA4 = proxy.JA4
	return v
}

// lookAlikes returns a visit as the client's look-alikes send it. Each has an IPv6 /64
// of its own, and does all that the client does, up to two hours earlier.
func (s *Site) lookAlikes(v sim.Visit) []sim.Copy {
	if s.Scale <= 1 {
		return nil
	}
	copies := make([]sim.Copy, s.Scale-1)
	random := seeded(v.ClientIP)
	for i := range copies {
		address := netip.MustParseAddr("2001:db8::1").As16()
		for b := 4; b < 8; b++ {
			address[b] = byte(random.UintN(256)) //nolint:gosec // it fits
		}
		copies[i].ClientIP = netip.AddrFrom16(address).String()
		copies[i].Time = v.Time.Add(-time.Duration(random.IntN(2*hourSeconds)) * time.Second)
	}
	return copies
}

// requestID returns a UUID that is the same in every run.
func requestID(source string, i int) string {
	return fmt.Sprintf("%08x-%04x-4%03x-8000-ffffffffffff", hash(source), i>>12, i&0xfff)
}
