package edit

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A load balancer's lists of rules about clients.
var (
	BlockedClients = List{"blocked_clients"}
	TrustedClients = List{"trusted_clients"}
	DDoSRules      = List{"ddos_mitigation_rules"}
)

const (
	// maxClients keeps a plan within what a person is asked to review.
	maxClients = 20
	// maxASNumber is XC's own limit.
	maxASNumber = 401308
)

// A Client is some addresses, a network, a country or a TLS fingerprint: one member is set.
type Client struct {
	Prefix  netip.Prefix
	AS      uint32
	Country string
	JA4     string
}

var (
	// asNumber is AS64500, or NAME(64500) as results print it. The name cannot hide an address or a list.
	asNumber    = regexp.MustCompile(`^(?i:asn?[ :]*(\d{1,9})|\pL[^,:()]*(?:, *(?:inc|llc|ltd)\.?)? *\((\d{1,9})\))$`)
	countryForm = regexp.MustCompile(`^(?i:country *[:_= ] *)(.*)$`)
	ja4Form     = regexp.MustCompile(`^(?:ja4 *[:= ] *)?([a-z0-9]{10}_[0-9a-f]{12}_[0-9a-f]{12})$`)

	betweenAddresses = regexp.MustCompile(`[\s;]+(?:and\s+)?`)
)

// ParseClients reads a list of clients. Its error names every bad one.
func ParseClients(items []string, width Width) ([]Client, error) {
	if whole := strings.Join(items, ", "); len(items) == 2 && asNumber.MatchString(whole) {
		if _, err := ParseClient(items[0], width); err != nil {
			items = []string{whole} // the comma is in a company's name
		}
	}
	items = splitAddresses(items)
	switch {
	case len(items) == 0:
		return nil, fault.Invalid("client names nobody").Then("give an address, such as 192.0.2.1")
	case len(items) > maxClients:
		return nil, fault.Invalid("client lists %d, and the most is %d", len(items), maxClients).Then("make several plans, or keep them in an ip_prefix_set")
	}
	var clients []Client
	var bad []error
	for _, item := range items {
		if c, err := ParseClient(item, width); err != nil {
			bad = append(bad, err)
		} else if !slices.Contains(clients, c) {
			clients = append(clients, c)
		}
	}
	// One inside another needs no rule of its own.
	return slices.DeleteFunc(slices.Clone(clients), func(c Client) bool {
		return slices.ContainsFunc(clients, func(wider Client) bool { return wider != c && wider.covers(c) })
	}), fault.Join(bad...)
}

// splitAddresses takes apart each item that is several addresses with no comma between them.
func splitAddresses(items []string) (split []string) {
	for _, item := range items {
		parts := betweenAddresses.Split(item, -1)
		if slices.ContainsFunc(parts, func(part string) bool { _, err := parsePrefix(parse.Refang(part)); return err != nil }) {
			parts = []string{item}
		}
		split = append(split, parts...)
	}
	return split
}

// ParseClient reads an address, a prefix, AS64500, country:NL or ja4:FINGERPRINT.
func ParseClient(text string, width Width) (Client, error) {
	refuse := func(format string, args ...any) (Client, error) {
		return Client{}, fault.Invalid("client "+format, args...).Then("write each as an address, a prefix, AS64500, country:NL or ja4:FINGERPRINT")
	}
	if m := asNumber.FindStringSubmatch(text); m != nil {
		if n, _ := strconv.ParseUint(m[1]+m[2], 10, 32); n > maxASNumber {
			return refuse("AS%d is past %d, the highest as_number that XC takes", n, maxASNumber)
		} else if n > 0 {
			return Client{AS: uint32(n)}, nil
		}
	}
	if m := countryForm.FindStringSubmatch(text); m != nil {
		code := strings.ToUpper(m[1])
		known := catalog.HTTPLoadBalancer.Schema().Member(DDoSRules[0]).Item().Member("ddos_client_source").Member("country_list").Item()
		if len(code) != 2 || known.Check("COUNTRY_"+code) != nil {
			return refuse("%.60q is not a country's ISO code, such as NL or GB", text)
		}
		return Client{Country: code}, nil
	}
	lower := strings.ToLower(text)
	if m := ja4Form.FindStringSubmatch(lower); m != nil {
		return Client{JA4: m[1]}, nil
	} else if strings.HasPrefix(lower, "ja4") {
		return refuse("%.60q is not a JA4 fingerprint of 36 characters", text)
	}
	prefix, err := width.Parse(strings.TrimPrefix(parse.Refang(text), "IP-")) // as an event's user has it
	if err != nil {
		return refuse("%v", err)
	}
	return Client{Prefix: prefix}, nil
}

// ClientOf returns whom a rule matches. It is zero for a rule about a header or a cookie.
func ClientOf(r waap.ClientRule) Client {
	prefix, _ := r.Prefix()
	return Client{Prefix: prefix, AS: r.ASNumber}
}

// ClientsOf returns the clients that a DDoS rule certainly blocks. With sources of several
// sorts there are none, since F5 does not say how those combine.
func ClientsOf(r waap.DDoSRule) (clients []Client) {
	sorts := 0
	add := func(values []string, client func(string) Client) {
		sorts += min(1, len(values))
		for _, value := range values {
			clients = append(clients, client(value))
		}
	}
	add(slices.Concat(r.Addresses.IPv4, r.Addresses.IPv6), func(text string) Client {
		prefix, _ := parsePrefix(text) // an invalid one covers nobody
		return Client{Prefix: prefix}
	})
	add(r.Source.Countries, func(code string) Client { return Client{Country: strings.TrimPrefix(code, "COUNTRY_")} })
	add(r.Source.JA4.Exact, func(ja4 string) Client { return Client{JA4: ja4} })
	sorts += min(1, len(r.Source.ASNs.Numbers))
	for _, number := range r.Source.ASNs.Numbers {
		clients = append(clients, Client{AS: number})
	}
	if sorts > 1 || r.Addresses.Invert || len(r.Source.JA3.Exact)+len(r.Source.JA3.Classes) > 0 {
		return nil
	}
	return clients
}

func (c Client) String() string {
	switch {
	case c.AS != 0:
		return fmt.Sprintf("AS%d", c.AS)
	case c.Country != "":
		return "country:" + c.Country
	case c.JA4 != "":
		return "ja4:" + c.JA4
	case c.Prefix.IsSingleIP():
		return c.Prefix.Addr().String()
	}
	return c.Prefix.String()
}

// NeedsDDoSRule reports whether the lists of blocked and trusted clients cannot name c.
func (c Client) NeedsDDoSRule() bool { return c.Country != "" || c.JA4 != "" }

func (c Client) covers(other Client) bool {
	return c != Client{} && c == other || contains(c.Prefix, other.Prefix)
}

func (c Client) overlaps(other Client) bool { return c.covers(other) || other.covers(c) }

// overlapping returns the live rules that match some of the client's requests.
func (d *Draft) overlapping(rules []waap.ClientRule, c Client) []waap.ClientRule {
	return slices.DeleteFunc(slices.Clone(rules), func(r waap.ClientRule) bool { return !r.Live(d.now) || !ClientOf(r).overlaps(c) })
}

// Block adds a rule that blocks c until it expires. If a rule does so already for at
// least that long, it adds none, and returns that one's name.
func (d *Draft) Block(c Client, expires time.Time, reason string) (already string, err error) {
	spec, err := view[waap.Spec](d)
	if err != nil {
		return "", err
	}
	var shorter *Entry
	for _, e := range ClientEntries(d.Base.Ref, &spec) {
		// A trusted client can skip the DDoS rules, so one of those is no match for a blocked client.
		if !e.Live(d.now) || !slices.Equal(e.List, c.blockList()) || !slices.ContainsFunc(e.Clients, func(has Client) bool { return has.covers(c) }) {
			continue
		}
		//guard:shorter-block outlasts(e.Expires.Time, expires) => true
		if outlasts(e.Expires.Time, expires) {
			return e.Name(), nil
		}
		shorter = &e
	}
	if shorter != nil {
		d.Warn("Rule %q already blocks %s until %s; this adds a longer one beside it.", shorter.Name(), c, stamp(shorter.Expires.Time))
	}
	if tls, _ := spec.TLS(); tls == nil && c.JA4 != "" {
		d.Warn("A JA4 rule matches nothing on a load balancer without TLS.")
	}
	for _, r := range spec.TrustedClients {
		if c.NeedsDDoSRule() && r.Live(d.now) && slices.Contains(r.Actions, skipDDoS) {
			d.Warn("The trusted client %q skips DDoS rules, and so is not blocked by country or JA4.", r.Name())
		}
	}
	return "", cmp.Or(d.warnOfTrust(c), d.addClientRule(c.blockList(), "block-", c, expires, reason, nil))
}

func (c Client) blockList() List {
	if c.NeedsDDoSRule() {
		return DDoSRules
	}
	return BlockedClients
}

func (d *Draft) addClientRule(l List, stem string, c Client, expires time.Time, reason string, actions []string) error {
	metadata := object.Doc{"name": d.freshName(l, stem+c.String())}
	if reason != "" {
		metadata["description"] = reason
	}
	rule := object.Doc{"metadata": metadata, "expiration_timestamp": stamp(expires)}
	switch {
	case c.Country != "":
		rule["block"], rule["ddos_client_source"] = object.Doc{}, object.Doc{"country_list": []any{"COUNTRY_" + c.Country}}
	case c.JA4 != "":
		rule["block"], rule["ddos_client_source"] = object.Doc{}, object.Doc{"ja4_tls_fingerprint_matcher": object.Doc{"exact_values": []any{c.JA4}}}
	case c.AS != 0:
		rule["as_number"] = c.AS
	case c.Prefix.Addr().Is4():
		rule["ip_prefix"] = c.Prefix.String()
	default:
		rule["ipv6_prefix"] = c.Prefix.String()
	}
	if actions != nil {
		rule["actions"] = actions
	}
	return d.insert(l, len(d.items(l)), object.Normalize(rule))
}

func (d *Draft) warnOfTrust(c Client) error {
	trusted, err := view[[]waap.ClientRule](d, TrustedClients...)
	if both := d.overlapping(trusted, c); len(both) > 0 {
		d.Warn("%s also matches the trusted client rule %s, so someone wanted it let in. No trust is known to skip a block.", c, quoted(both))
	}
	return err
}
