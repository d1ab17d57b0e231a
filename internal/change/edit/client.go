package edit

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// BlockedClients is a load balancer's list of blocked clients.
var BlockedClients = List{"blocked_clients"}

// A Client is some addresses or, if AS is set, a whole network.
type Client struct {
	Prefix netip.Prefix
	AS     uint32
}

// asNumber is AS64500, or NAME(64500) as results print it. The name cannot hide an address or a list.
var asNumber = regexp.MustCompile(`^(?i:asn? *(\d{1,9})|\pL[^,:()]*(?:, *(?:inc|llc|ltd)\.?)? *\((\d{1,9})\))$`)

// ParseClient reads an address, a prefix or AS64500.
func ParseClient(text string, width Width) (Client, error) {
	if m := asNumber.FindStringSubmatch(text); m != nil {
		if n, _ := strconv.ParseUint(m[1]+m[2], 10, 32); n > 0 {
			return Client{AS: uint32(n)}, nil
		}
	}
	prefix, err := width.Parse(strings.TrimPrefix(text, "IP-")) // as an event's user has it
	if err != nil {
		return Client{}, fault.Invalid("client %v", err).Then("give one address, one prefix or a network such as AS64500")
	}
	return Client{Prefix: prefix}, nil
}

// ClientOf returns whom a rule matches. It is zero for a rule about a header or a cookie.
func ClientOf(r waap.ClientRule) Client {
	prefix, _ := r.Prefix()
	return Client{prefix, r.ASNumber}
}

func (c Client) String() string {
	switch {
	case c.AS != 0:
		return fmt.Sprintf("AS%d", c.AS)
	case c.Prefix.IsSingleIP():
		return c.Prefix.Addr().String()
	}
	return c.Prefix.String()
}

func (c Client) covers(other Client) bool {
	return c.AS != 0 && c.AS == other.AS || contains(c.Prefix, other.Prefix)
}

// overlapping returns the live rules that match some of the client's requests.
func (d *Draft) overlapping(rules []waap.ClientRule, c Client) []waap.ClientRule {
	return slices.DeleteFunc(slices.Clone(rules), func(r waap.ClientRule) bool {
		return !r.Live(d.now) || !ClientOf(r).covers(c) && !c.covers(ClientOf(r))
	})
}

// Block adds a rule that blocks c until it expires.
func (d *Draft) Block(c Client, expires time.Time, reason string) error {
	blocked, err := view[[]waap.ClientRule](d, BlockedClients...)
	if err != nil {
		return err
	}
	for _, r := range d.overlapping(blocked, c) {
		if !ClientOf(r).covers(c) {
			continue
		}
		if outlasts(r.Expires.Time, expires) {
			return fault.New(fault.NoChange, "rule %q of %s already blocks %s for at least that long", r.Name(), d.Base.Ref, c).Then("there is nothing to apply")
		}
		d.Warn("Rule %q already blocks %s until %s; this adds a longer one beside it.", r.Name(), c, stamp(r.Expires.Time))
	}
	if err := d.warnOfTrust(c); err != nil {
		return err
	}
	metadata := object.Doc{"name": d.freshName(BlockedClients, "block-"+c.String())}
	if reason != "" {
		metadata["description"] = reason
	}
	rule := object.Doc{"metadata": metadata, "expiration_timestamp": stamp(expires)}
	switch {
	case c.AS != 0:
		rule["as_number"] = json.Number(fmt.Sprint(c.AS))
	case c.Prefix.Addr().Is4():
		rule["ip_prefix"] = c.Prefix.String()
	default:
		rule["ipv6_prefix"] = c.Prefix.String()
	}
	return d.insert(BlockedClients, len(blocked), rule)
}

func (d *Draft) warnOfTrust(c Client) error {
	trusted, err := view[[]waap.ClientRule](d, "trusted_clients")
	if both := d.overlapping(trusted, c); len(both) > 0 {
		d.Warn("%s also matches the trusted client rule %s, and F5 does not say which list wins.", c, quoted(both))
	}
	return err
}

// Unblock removes one rule of the blocked clients: the named one, or the only one
// for exactly that client.
func (d *Draft) Unblock(name string) error {
	blocked, err := view[[]waap.ClientRule](d, BlockedClients...)
	if err != nil {
		return err
	}
	if c, err := ParseClient(name, 0); err == nil && d.index(BlockedClients, name) < 0 {
		if own := slices.DeleteFunc(slices.Clone(blocked), func(r waap.ClientRule) bool { return ClientOf(r) != c }); len(own) == 1 {
			name = own[0].Name()
		}
	}
	i := d.index(BlockedClients, name)
	if err := d.remove(BlockedClients, name); err != nil {
		return err
	}
	client := ClientOf(blocked[i])
	if others := d.overlapping(slices.Delete(blocked, i, i+1), client); len(others) > 0 {
		d.Warn("Some or all of %s stays blocked by %s.", client, quoted(others))
	}
	return nil
}
