package logs

import (
	"fmt"
	"net/netip"
)

// LeadingGroups returns the text that every address of an IPv6 prefix starts with, which
// is as near as a filter gets to such a prefix. Others may start with it too.
func LeadingGroups(prefix netip.Prefix) (text string) {
	bytes := prefix.Addr().As16()
	for i := range prefix.Bits() / 16 {
		group := int(bytes[2*i])<<8 | int(bytes[2*i+1])
		if group == 0 {
			break // it may be left out
		}
		text += fmt.Sprintf("%x:", group)
	}
	return text
}
