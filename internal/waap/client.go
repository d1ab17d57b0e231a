package waap

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A ClientRule is an entry of blocked_clients or trusted_clients. Only the list
// that holds it decides what it does.
type ClientRule struct {
	Rule
	IPv4Prefix string   `json:"ip_prefix,omitempty"`
	IPv6Prefix string   `json:"ipv6_prefix,omitempty"`
	ASNumber   uint32   `json:"as_number,omitempty"`
	User       User     `json:"user_identifier,omitempty"`
	Header     *Marker  `json:"http_header,omitempty"`
	Actions    []string `json:"actions,omitempty"`
	// SkipAll and SkipWAF are an older way to write actions.
	SkipAll *Marker `json:"skip_processing,omitempty"`
	SkipWAF *Marker `json:"waf_skip_processing,omitempty"`
}

// SkipsWAF reports whether, as a trusted client, it may get past the WAF. F5 does
// not say what an entry without actions skips.
func (r ClientRule) SkipsWAF() bool {
	return len(r.Actions) == 0 || slices.Contains(r.Actions, "SKIP_PROCESSING_WAF") || r.SkipAll != nil || r.SkipWAF != nil
}

// Prefix returns the addresses that the rule matches, if it matches by address.
func (r ClientRule) Prefix() (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(strings.TrimPrefix(string(r.User), "IP-")); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(cmp.Or(r.IPv4Prefix, r.IPv6Prefix))
	return prefix, err == nil
}

// Client says whom the rule matches.
func (r ClientRule) Client() string {
	switch {
	case r.ASNumber != 0:
		return fmt.Sprintf("AS%d", r.ASNumber)
	case r.Header != nil:
		return "requests with a certain header"
	}
	return cmp.Or(r.IPv4Prefix, r.IPv6Prefix, string(r.User))
}

// A User is XC's name for a client. It can hold a cookie's value, which is
// masked as it is decoded.
type User string

// UnmarshalText masks the value.
func (u *User) UnmarshalText(text []byte) error {
	*u = User(sanitize.User(string(text)))
	return nil
}
