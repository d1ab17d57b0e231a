package logs

import (
	"cmp"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Sighting says when and where a client was seen.
type Sighting struct {
	Time         time.Time `json:"time,omitzero"`
	Namespace    string    `json:"namespace,omitempty"`
	LoadBalancer string    `json:"load_balancer,omitempty"`
	IP           string    `json:"src_ip,omitempty"`
	Country      string    `json:"country,omitempty"`
	// AS reads NAME(64500).
	AS string `json:"asn,omitempty"`
	// User is set only when it says more than the address.
	User string `json:"user,omitempty"`

	virtualHost string
	asNumber    string
	user        sealed[string]
}

func (r record) sighting() Sighting {
	s := Sighting{
		Time: r.when(), Namespace: r.text("namespace"), LoadBalancer: loadBalancer(r.text("vh_name")),
		asNumber: r.raw("as_number"), IP: r.text("src_ip"), Country: r.text("country"), AS: r.text("asn"), virtualHost: r.raw("vh_name"),
	}
	user := r.raw("user", "user_id")
	s.user = seal(user)
	if user != "IP-"+s.IP {
		s.User = Text(sanitize.User(user)).String()
	}
	return s
}

// remark returns a sentence that XC wrote about a client, with any cookie that names the client masked.
func (r record) remark(key string) string {
	user := r.raw("user", "user_id")
	shown := sanitize.User(user)
	text := strings.ReplaceAll(r.raw(key), user, shown)
	if name, masked := strings.CutSuffix(shown, secret.Mask); masked {
		text = maskIn(text, strings.TrimPrefix(user, name))
	}
	return Text(text).String()
}

func loadBalancer(virtualHost string) string {
	return strings.TrimPrefix(virtualHost, waap.VirtualHostPrefix)
}

// LoadBalancerRef names the load balancer that logged the record.
func (s Sighting) LoadBalancerRef() object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: s.Namespace, Name: s.LoadBalancer}
}

// Addr returns the client's address, which is invalid if the record has none.
func (s Sighting) Addr() netip.Addr {
	addr, _ := netip.ParseAddr(s.IP)
	return addr.Unmap()
}

// ASNumber returns the client's autonomous system, or 0.
func (s Sighting) ASNumber() uint32 {
	inParentheses := strings.TrimSuffix(s.AS[strings.LastIndex(s.AS, "(")+1:], ")")
	n, _ := strconv.ParseUint(cmp.Or(s.asNumber, inParentheses), 10, 32)
	return uint32(n)
}

// A Request is what security events and access logs share. Its fields are safe to
// show: Path has no token and Params no value. What the visitor really sent is
// behind the methods whose names start with Raw.
type Request struct {
	Sighting
	ID     string `json:"request_id,omitempty"`
	Method string `json:"method,omitempty"`
	Domain string `json:"domain,omitempty"`
	Path   Text   `json:"path,omitempty"`
	Params string `json:"params,omitempty"`
	// Status does not say whether a request was blocked: a block page is a 200.
	Status    int       `json:"status,omitempty"`
	UserAgent string    `json:"user_agent,omitempty"`
	Policies  Few[Rule] `json:"policies,omitempty"`

	sent sealed[sent]
}

// Scope returns the narrowest scope of an exclusion that holds the request.
func (r Request) Scope() waap.Scope {
	return waap.Scope{Domain: waap.Hostname(r.Domain), PathPrefix: string(r.Path), Methods: []string{r.Method}}
}

func (r record) request() Request {
	return Request{
		Sighting: r.sighting(), ID: r.text("req_id"), Method: r.text("method"),
		Domain: r.text("domain", "original_authority", "authority"), Path: Text(r.path("req_path")),
		Params: sanitize.Text(sanitize.Names(r.raw("req_params")), maxText),
		Status: int(r.number("rsp_code")), UserAgent: r.text("user_agent"),
		Policies: each(r.child("policy_hits"), "policy_hits", record.rule), sent: seal(r.sent()),
	}
}

// An Access is one record of the access log.
type Access struct {
	Request
	// Details is rsp_code_details, which says who answered and why.
	Details   string  `json:"details,omitempty"`
	Flags     string  `json:"response_flags,omitempty"`
	WAFAction string  `json:"waf_action,omitempty"`
	HasEvent  bool    `json:"has_security_event,omitempty"`
	Origin    string  `json:"origin,omitempty"`
	Millis    float64 `json:"duration_ms,omitempty"`
	// SampleRate is the share of requests that XC logged.
	SampleRate float64 `json:"sample_rate,omitempty"`
	// Bot has only the class.
	Bot Bot `json:"-"`
}

func (r record) access() Access {
	seconds := cmp.Or(r.number("total_duration_seconds"), r.number("time_to_last_downstream_tx_byte"))
	seconds = min(max(seconds, 0), Day.Seconds())
	millis := math.Round(seconds*1e4) / 10 // to one decimal place
	return Access{
		Request: r.request(), Details: r.text("rsp_code_details"), Flags: r.text("response_flags"), WAFAction: r.text("waf_action"),
		HasEvent: r["has_sec_event"] == true || r.raw("has_sec_event") == "true" || r.raw("waf_action") == "report",
		Origin:   r.text("dst"), Millis: millis, SampleRate: r.number("sample_rate"),
		Bot: Bot{Class: strings.ToLower(r.text("bot_class"))},
	}
}

// Requests returns how many requests the record stands for.
func (a Access) Requests() int { return int(math.Round(a.Weight())) }

// Blocked reports whether the WAF or a policy stopped the request.
func (a Access) Blocked() bool { return a.WAFAction == block || a.Details == "ext_authz_denied" }

// Common returns what security events and access logs share, to code that takes either.
func (r Request) Common() Request { return r }

// Weight returns how many requests the record stands for.
func (a Access) Weight() float64 { return weightAt(a.SampleRate) }

// weightAt returns how many requests a record stands for at a sample rate: 10 at 0.1. It is 1 for
// a rate that is absent or absurd.
func weightAt(sampleRate float64) float64 {
	const rarest = 1e-6
	if sampleRate < rarest || sampleRate > 1 {
		return 1
	}
	return 1 / sampleRate
}
