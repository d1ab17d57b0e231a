package edit

import (
	"fmt"
	"net/netip"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
)

// minIPv6Bits is the length of the widest IPv6 prefix that may be written.
const minIPv6Bits = 32

// A PrefixLimit is the length of the widest IPv4 prefix that may be written.
type PrefixLimit int

// Parse reads an address or a prefix that is to be written. Its error names the item.
func (limit PrefixLimit) Parse(text string) (netip.Prefix, error) {
	prefix, err := rules.ParsePrefix(text)
	if err != nil {
		return prefix, err
	}
	shortest := int(limit)
	if prefix.Addr().Is6() {
		shortest = minIPv6Bits
	}
	switch {
	case prefix != prefix.Masked():
		return prefix, fmt.Errorf("%s has host bits set, and could mean %s or %s", prefix, prefix.Masked(), prefix.Addr())
	case prefix.Bits() < shortest:
		return prefix, fmt.Errorf("%s is wider than /%d", prefix, shortest)
	}
	return prefix, nil
}
