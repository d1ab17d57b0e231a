package evidence

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// leastFlood is the fewest records of one client that are cheaper to count than to read.
	leastFlood = logs.PageSize / 2
	// enough records of a flooding client show what it does, and no more than plenty are kept.
	enough, plenty = 25, 100

	sender, signature, path, rating = "src_ip", "signature_id", "path", "violation_rating"
)

// floodingClients picks the largest clients until what remains is easy to read,
// and returns how many records that is.
func floodingClients(counts logs.Counts) (floods []*Flood, rest int) {
	rest = counts.Total
	for _, g := range counts.Groups[sender] {
		if g.Count < leastFlood || (rest <= few && g.Count < few) {
			break
		}
		if addr, err := logs.ParseAddr(string(g.Value)); err == nil && addr.String() == string(g.Value) {
			floods, rest = append(floods, &Flood{Client: addr.String(), Records: g.Count, Clients: 1}), rest-g.Count
		}
	}
	return floods, rest
}

func clientsOf(floods []*Flood) []string {
	return prose.Each(floods, func(f *Flood) string { return f.Client })
}

// sampleClients reads some records of each flooding client. A page usually holds
// several of them, so they are asked for together, and again without those that have enough.
func (s *search[R]) sampleClients(ctx context.Context, scope logs.Scope, floods []*Flood) {
	for _, batch := range batches(clientsOf(floods)) {
		theirs := scope.Where(logs.AnyOf("src_ip", batch...))
		samples := map[string][]R{}
		for pending := slices.Clone(batch); len(pending) > 0; {
			page := s.read(ctx, scope.Where(logs.AnyOf("src_ip", pending...)), 0).Records
			byClient, needed := groupByClient(page), max(1, min(enough, len(page)/len(pending)/2))
			waiting := len(pending)
			pending = slices.DeleteFunc(pending, func(client string) bool {
				samples[client] = longer(samples[client], thin(byClient[client], plenty))
				return len(samples[client]) >= needed
			})
			if len(pending) == waiting {
				break
			}
		}
		counts := s.count(ctx, theirs, s.traits()...)
		unlike := groupByClient(s.unlike(ctx, theirs, samples, counts))
		for _, f := range floods {
			if len(samples[f.Client]) > 0 {
				f.Records, f.shape = f.Records-len(unlike[f.Client]), counts.Timeline
				s.keep(unlike[f.Client])
				s.keepFlood(f, samples[f.Client])
			}
		}
	}
}

// thin returns at most n records, evenly spread.
func thin[R any](records []R, n int) []R {
	kept := make([]R, min(n, len(records)))
	for i := range kept {
		kept[i] = records[i*len(records)/len(kept)]
	}
	return kept
}

func longer[R any](a, b []R) []R {
	if len(a) > len(b) {
		return a
	}
	return b
}

func groupByClient[R Record](records []R) map[string][]R {
	byClient := map[string][]R{}
	for _, r := range records {
		client := r.Common().IP
		byClient[client] = append(byClient[client], r)
	}
	return byClient
}

// unlike returns events of flooding clients with a signature, path or rating that XC counts
// and their samples lack. An office's address may flood with one person's scan, and carry
// the others' work too.
func (s *search[R]) unlike(ctx context.Context, theirs logs.Scope, samples map[string][]R, counts logs.Counts) (found []R) {
	read, sampled := map[string]bool{}, map[string][]string{}
	for _, r := range slices.Concat(slices.Collect(maps.Values(samples))...) {
		event, _ := any(r).(logs.Event)
		read[event.ID] = true
		sampled[path], sampled[rating] = append(sampled[path], string(event.Path)), append(sampled[rating], strconv.Itoa(event.Rating))
		for _, f := range event.Signatures {
			sampled[signature] = append(sampled[signature], f.ID)
		}
	}
	for _, trait := range s.traits() {
		values := slices.Compact(slices.Sorted(slices.Values(sampled[trait])))
		lacking := slices.ContainsFunc(counts.Groups[trait], func(g logs.Group) bool { return !slices.Contains(values, string(g.Value)) })
		others := theirs.Where(noneOf(trait, values[:min(len(values), maxValues)]...))
		if _, err := s.log.Query(others.Filters); err != nil || !lacking { // as for paths that cannot be asked for
			continue
		}
		for _, r := range s.read(ctx, others, 0).Records {
			if id := r.Common().ID; !read[id] {
				read[id], found = true, append(found, r)
			}
		}
	}
	return found
}

// A piece says what is known of the records that a search has narrowed down to.
type piece struct {
	// calm says that the flooding clients have been set aside.
	calm bool
	// traits are the fields that are left to divide by, and shared has the values that all records share.
	traits []string
	shared map[string]string
}

// traits returns the fields that tell a botnet's events from the customers' among them.
func (s *search[R]) traits() []string {
	if s.log.Source != logs.Events.Source {
		return nil
	}
	return []string{signature, path, rating}
}

// divideByTrait accounts for a scope with too many records from too many clients.
// It sets aside those with the commonest signature, within them those on the commonest
// path, and within those the commonest rating. What is left each time is read first.
func (s *search[R]) divideByTrait(ctx context.Context, scope logs.Scope, counts logs.Counts, p piece) {
	for i, trait := range p.traits {
		groups := counts.Groups[trait]
		if len(groups) == 0 || groups[0].Count <= few {
			continue
		}
		value := string(groups[0].Value)
		with, without := scope.Where(logs.Is(trait, value)), scope.Where(logs.Filter{Field: trait, Op: logs.Ne, Value: value})
		if _, err := s.log.Query(with.Filters); err != nil || strings.Contains(value, secret.Mask) {
			continue // a path that cannot be asked for
		}
		inner := piece{p.calm, p.traits[i+1:], map[string]string{trait: value}}
		maps.Copy(inner.shared, p.shared)
		if groups[0].Count >= counts.Total {
			s.divideByTrait(ctx, scope, counts, inner)
			return
		}
		const reserved = 2 // a count and a sample
		s.requests -= reserved
		s.divide(ctx, without, counts.Total-groups[0].Count, p)
		s.requests += reserved
		s.divide(ctx, with, groups[0].Count, inner)
		return
	}

	page := s.read(ctx, scope, 0).Records
	if len(page) == 0 || !p.alike() {
		s.keep(page)
		return
	}
	s.keepFlood(&Flood{Client: p.shared[sender], Signature: p.shared[signature], Records: counts.Total, Clients: counts.Clients, shape: counts.Timeline}, page)
}

// alike reports whether a sample can stand for all of a piece. Customers could hide
// among events that the WAF itself doubts, or rates 4 on paths that were not told apart.
func (p piece) alike() bool {
	rated, onePath := p.shared[rating], p.shared[path] != ""
	if p.shared[sender] != "" {
		return p.shared[signature] != "" && onePath
	}
	//guard:evidence-crowd p.shared[signature] != "" && => true ||
	return p.shared[signature] != "" && (rated == "5" || (rated == "4" && onePath))
}
