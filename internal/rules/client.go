package rules

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A Client is some addresses, a network (by its AS number), a country or a TLS fingerprint (JA4).
// One field is set.
type Client struct {
	Prefix  netip.Prefix
	AS      uint32
	Country string
	JA4     string
}

// String writes the client as a person would type it.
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

// phrase names the client in a sentence, and makes plain how many people that can be.
func (c Client) phrase() string {
	switch {
	case c.AS != 0:
		return "everyone in " + c.String()
	case c.Country != "":
		return "everyone in country " + c.Country
	case c.JA4 != "":
		return "every client with JA4 " + diff.Quote(c.JA4)
	}
	return c.String()
}

// LogField returns the field by which the logs know the client, and its value there.
func (c Client) LogField() (field, value string) {
	switch {
	case c.AS != 0:
		return ByNetwork, strconv.FormatUint(uint64(c.AS), 10)
	case c.Country != "":
		return ByCountry, c.Country
	case c.JA4 != "":
		return ByJA4, c.JA4
	}
	return ByAddress, c.String()
}

// Covers reports whether every request of other is also one of c.
func (c Client) Covers(other Client) bool {
	if c.Prefix.IsValid() {
		return c.Prefix.Bits() <= other.Prefix.Bits() && c.Prefix.Contains(other.Prefix.Addr())
	}
	return c != Client{} && c == other
}

// Overlaps reports whether one of the two covers the other.
func (c Client) Overlaps(other Client) bool { return c.Covers(other) || other.Covers(c) }

// ParsePrefix reads an address or a prefix. It takes a bare address as a prefix of one address,
// and IPv4 inside IPv6 as IPv4.
func ParsePrefix(text string) (netip.Prefix, error) {
	address, length, hasLength := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(strings.Trim(strings.TrimSpace(address), "[]"))
	prefix := netip.PrefixFrom(addr, addr.BitLen())
	if err == nil && hasLength {
		prefix, err = netip.ParsePrefix(addr.String() + "/" + strings.TrimSpace(length))
	}
	if addr.Is4In6() {
		mappingBits := addr.BitLen() - addr.Unmap().BitLen()
		prefix = netip.PrefixFrom(addr.Unmap(), prefix.Bits()-mappingBits)
	}
	if err != nil || addr.Zone() != "" || !prefix.IsValid() {
		return netip.Prefix{}, fmt.Errorf("%.60q is not an address or a prefix", text)
	}
	return prefix, nil
}

// The methods below add clients to a match, from each of XC's ways to write them.

func (m *Match) addPrefixes(lists ...[]string) {
	for _, texts := range lists {
		for _, text := range texts {
			prefix, err := ParsePrefix(text)
			if err != nil {
				m.otherClients = append(m.otherClients, diff.Quote(text))
				continue
			}
			m.Clients = append(m.Clients, Client{Prefix: prefix})
		}
	}
}

func (m *Match) addPrefixList(list waap.PrefixList) {
	m.addPrefixes(list.IPv4, list.IPv6)
	if list.Invert {
		m.invertClients()
	}
}

func (m *Match) addNetworks(numbers []uint32) {
	for _, number := range numbers {
		m.Clients = append(m.Clients, Client{AS: number})
	}
}

func (m *Match) addCountries(codes []string) {
	for _, code := range codes {
		m.Clients = append(m.Clients, Client{Country: strings.TrimPrefix(code, "COUNTRY_")})
	}
}

func (m *Match) addJA4(fingerprints []string) {
	for _, fingerprint := range fingerprints {
		m.Clients = append(m.Clients, Client{JA4: fingerprint})
	}
}

func (m *Match) addJA3(matcher waap.Fingerprints) {
	if len(matcher.Exact)+len(matcher.Classes)+len(matcher.Excluded) > 0 {
		m.otherClients = append(m.otherClients, "clients with certain TLS fingerprints")
	}
}
