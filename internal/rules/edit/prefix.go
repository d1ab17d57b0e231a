package edit

import (
	"fmt"
	"net/netip"
	"strings"
)

// minIPv6Bits is the length of the widest IPv6 prefix that may be written.
const minIPv6Bits = 32

// A Width is the length of the widest IPv4 prefix that may be written.
type Width int

// Parse reads an address or a prefix that is to be written. Its error names the item.
func (w Width) Parse(text string) (netip.Prefix, error) {
	prefix, err := parsePrefix(text)
	least := int(w)
	if prefix.Addr().Is6() {
		least = minIPv6Bits
	}
	switch {
	case err != nil:
	case prefix != prefix.Masked():
		err = fmt.Errorf("%s has host bits set, and could mean %s or %s", prefix, prefix.Masked(), prefix.Addr())
	case prefix.Bits() < least:
		err = fmt.Errorf("%s is wider than /%d", prefix, least)
	}
	return prefix, err
}

// parsePrefix takes a bare address as a prefix of one, and IPv4 inside IPv6 as IPv4.
func parsePrefix(text string) (netip.Prefix, error) {
	address, length, isPrefix := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(strings.Trim(strings.TrimSpace(address), "[]"))
	prefix := netip.PrefixFrom(addr, addr.BitLen())
	if err == nil && isPrefix {
		prefix, err = netip.ParsePrefix(addr.String() + "/" + strings.TrimSpace(length))
	}
	if addr.Is4In6() {
		prefix = netip.PrefixFrom(addr.Unmap(), prefix.Bits()-(addr.BitLen()-addr.Unmap().BitLen()))
	}
	if err != nil || addr.Zone() != "" || !prefix.IsValid() {
		return netip.Prefix{}, fmt.Errorf("%.60q is not an address or a prefix", text)
	}
	return prefix, nil
}

func contains(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}
