package rules

import (
	"context"
	"net/netip"
	"slices"
	"sort"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Selection is a set of log records: all of them, or those in which any field has one of
// the values selected for it.
type Selection struct {
	All    bool
	values map[string][]string
	// prefixes are the values of [ByAddress], parsed.
	prefixes []netip.Prefix
	// signatures narrows a selection of detections further, unless anySignature is set.
	signatures   []string
	anySignature bool
}

// The fields by which records are selected.
const (
	ByAddress = "src_ip"
	ByNetwork = "asn"
	ByCountry = "country"
	ByJA4     = "ja4"
	ByMethod  = "method"
	// ByPath takes the beginning of a path.
	ByPath = "path"
)

// Empty reports whether the selection has no record.
func (s Selection) Empty() bool { return !s.All && len(s.values) == 0 }

// Values returns the selected values of a log field, sorted and without repeats.
func (s Selection) Values(field string) []string {
	return slices.Compact(slices.Sorted(slices.Values(s.values[field])))
}

func (s *Selection) add(field string, values ...string) {
	for _, value := range values {
		if s.values == nil {
			s.values = map[string][]string{}
		}
		s.values[field] = append(s.values[field], value)
		if value == "" || (field == ByPath && value == "/") {
			s.All = true
		}
	}
}

func (s *Selection) addPrefix(prefix netip.Prefix) {
	s.prefixes = append(s.prefixes, prefix.Masked())
	s.add(ByAddress, prefix.Masked().String())
}

func (s *Selection) addClients(clients []Client) {
	for _, client := range clients {
		if client.Prefix.IsValid() {
			s.addPrefix(client.Prefix)
		} else {
			s.add(client.LogField())
		}
	}
}

// AddMatch adds the records that a rule may match. All parts of a match must hold, so it
// takes the one part that selects the fewest.
func (s *Selection) AddMatch(m Match) {
	switch {
	case len(m.Clients) > 0 && len(m.prefixSets)+len(m.otherClients) == 0:
		s.addClients(m.Clients)
	case len(m.paths) > 0:
		s.addPaths(m)
	case len(m.methods) > 0:
		s.add(ByMethod, m.methods...)
	default:
		s.All = true
	}
}

func (s *Selection) addPaths(m Match) {
	if len(m.paths) == 0 {
		s.All = true
	}
	s.add(ByPath, prose.Each(m.paths, func(p pathPattern) string { return p.start })...)
}

// addMatchWithPrefixSets is [Selection.AddMatch] that also looks into prefix sets. namespace is the rule's.
func (s *Selection) addMatchWithPrefixSets(ctx context.Context, t Tenant, namespace string, m Match) {
	if len(m.prefixSets) == 0 || len(m.otherClients) > 0 {
		s.AddMatch(m)
		return
	}
	s.addClients(m.Clients)
	for _, set := range waap.ResolveAll(m.prefixSets, catalog.IPPrefixSet, namespace) {
		spec, err := specOf(ctx, t.After, set)
		if err != nil {
			s.All = true
		}
		s.addEntries(prefixEntries(spec))
	}
}

// addEntries adds the entries of a prefix set.
func (s *Selection) addEntries(entries []string) {
	for _, entry := range entries {
		prefix, err := ParsePrefix(entry)
		if err != nil {
			s.All = true
			continue
		}
		s.addPrefix(prefix)
	}
}

func specOf(ctx context.Context, view *tenant.View, ref object.Ref) (spec object.Doc, err error) {
	o, err := view.Get(ctx, ref)
	if err == nil {
		err = o.Decode(&spec)
	}
	return spec, err
}

// Queries returns the filters of the fewest searches that find the selection. A selection with
// too many values becomes one search for everything.
func (s Selection) Queries(log *logs.Source) [][]logs.Filter {
	queries, narrow := s.NarrowQueries(log)
	if !narrow {
		queries = [][]logs.Filter{nil}
	}
	signatures := logs.AnyOf("signature_id", slices.Compact(slices.Sorted(slices.Values(s.signatures)))...)
	_, err := log.Query([]logs.Filter{signatures})
	if err == nil && !s.anySignature {
		for i := range queries {
			queries[i] = append(queries[i], signatures)
		}
	}
	return queries
}

// NarrowQueries returns the searches for the selected values. narrow is false if only a search
// for everything would do.
// Searches by client come first, since a flood is counted in the first search that meets it.
func (s Selection) NarrowQueries(log *logs.Source) (queries [][]logs.Filter, narrow bool) {
	const maxQueries = 8
	if s.All {
		return nil, false
	}
	for _, field := range []string{ByAddress, ByNetwork, ByCountry, ByJA4, ByMethod, ByPath} {
		rest := s.Values(field)
		for len(rest) > 0 {
			// n is how many of the values fit into one query.
			n := sort.Search(len(rest), func(last int) bool { return !log.Fits(filterFor(field, rest[:last+1])) })
			if n == 0 || len(queries) == maxQueries {
				return nil, false
			}
			queries = append(queries, []logs.Filter{filterFor(field, rest[:n])})
			rest = rest[n:]
		}
	}
	return queries, true
}

func filterFor(field string, values []string) logs.Filter {
	if field == ByPath {
		return logs.PathsUnder(values...)
	}
	return logs.AnyOf(field, values...)
}
