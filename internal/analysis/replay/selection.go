package replay

import (
	"net/netip"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A selection is some records: all, or those that have any of the values.
type selection struct {
	all    bool
	values map[string][]string
	// signatures, unless anySignature, narrows the detections further.
	signatures   []string
	anySignature bool
}

const (
	byAddress, byNetwork, byCountry, byJA4, byMethod = "src_ip", "asn", "country", "ja4", "method"
	// These two take the beginning of a value.
	byPath, byIPv6 = "path", "ipv6"
)

func (s *selection) add(field string, values ...string) {
	if s.values == nil {
		s.values = map[string][]string{}
	}
	for _, value := range values {
		s.values[field] = append(s.values[field], value)
		s.all = s.all || value == "" || (field == byPath && value == "/")
	}
}

func (s selection) empty() bool { return !s.all && len(s.values) == 0 }

func (s *selection) addPrefixes(texts ...string) {
	for _, text := range texts {
		if addr, err := netip.ParseAddr(text); err == nil {
			text = netip.PrefixFrom(addr, addr.BitLen()).String()
		}
		switch prefix, err := netip.ParsePrefix(text); {
		case err != nil:
			s.all = true
		case prefix.Addr().Is4() || prefix.IsSingleIP():
			s.add(byAddress, prefix.Masked().String())
		default:
			s.add(byIPv6, logs.LeadingGroups(prefix))
		}
	}
}

// queries returns the filters of as few searches as find the selection. Those that hold all
// of a client's records come first: a flood is counted in the first search that meets it.
func (s selection) queries(log *logs.Source) [][]logs.Filter {
	const maxQueries = 8
	var queries [][]logs.Filter
	for _, field := range []string{byAddress, byIPv6, byNetwork, byCountry, byJA4, byMethod, byPath} {
		filter := func(values []string) []logs.Filter {
			switch field {
			case byPath:
				return []logs.Filter{logs.PathsUnder(values...)}
			case byIPv6:
				return []logs.Filter{logs.StartsWith("src_ip", values...)}
			}
			return []logs.Filter{logs.AnyOf(field, values...)}
		}
		fits := func(values []string) bool {
			const maxBytes = 1000
			query, err := log.Query(filter(values))
			return err == nil && (len(query) <= maxBytes || len(values) == 1)
		}
		for rest := slices.Compact(slices.Sorted(slices.Values(s.values[field]))); len(rest) > 0 && !s.all; {
			n := 0
			for n < len(rest) && fits(rest[:n+1]) {
				n++
			}
			s.all = n == 0 || len(queries) == maxQueries
			queries, rest = append(queries, filter(rest[:n])), rest[n:]
		}
	}
	if s.all {
		queries = [][]logs.Filter{nil}
	}
	signatures := logs.AnyOf("signature_id", slices.Compact(slices.Sorted(slices.Values(s.signatures)))...)
	if _, err := log.Query([]logs.Filter{signatures}); err == nil && !s.anySignature {
		for i := range queries {
			queries[i] = append(queries[i], signatures)
		}
	}
	return queries
}
