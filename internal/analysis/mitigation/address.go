package mitigation

import (
	"net/netip"
	"slices"
)

// BlocksAddress reports whether an automatic rule blocks all that an address sends.
// For a manual one, ask the model.
func (r Rule) BlocksAddress(addr netip.Addr) bool {
	onlyAddresses := len(r.ASNumbers)+len(r.Countries)+len(r.Fingerprints)+len(r.Paths) == 0
	return r.Source == "automatic" && r.Active && onlyAddresses && slices.ContainsFunc(r.Prefixes, func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(addr)
	})
}
