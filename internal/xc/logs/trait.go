package logs

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

// This file narrows a scope by values that the server took from XC's own records and
// counts. No caller of a tool can supply them, so they need none of a filter's checks.

// A Trait is a field of the records by which the server's own analysis divides them.
type Trait struct {
	// Name is the key of its groups in [Counts].
	Name string
	// key is its name in a query.
	key string
	// pattern returns the pattern for one value.
	pattern func(string) pattern
}

// inputField is where in a request a signature matched, such as "cookie (sid)". The sender
// chooses the name, which may hold a secret, so it is not among the fields of a filter.
const inputField = "input"

// forwardedKey holds a list of addresses, which commas separate. A pattern is for one of them.
const forwardedKey = "x_forwarded_for"

// The traits. A value of ByClient or ByForwardedClient is an address or an IPv6 /64. In a
// value of ByInput, a * stands for any text.
var (
	ByClient          = Trait{Name: "src_ip", key: "src_ip", pattern: clientPattern}
	ByForwardedClient = Trait{key: forwardedKey, pattern: clientPattern}
	BySite            = Trait{Name: "load_balancer", key: "vh_name", pattern: func(name string) pattern { return approximate(waap.VirtualHostPrefix + name) }}
	ByPath            = Trait{Name: "path", key: "req_path", pattern: field{name: pathField, convert: urlPath}.like}
	ByStatus          = Trait{Name: "status", key: "rsp_code", pattern: approximate}
	BySignature       = Trait{Name: "signature_id", key: "signatures.id", pattern: approximate}
	ByViolation       = Trait{Name: "violation", key: "violations.name", pattern: approximate}
	ByInput           = Trait{Name: inputField, key: "signatures.context", pattern: wildcardPattern}
	ByRating          = Trait{Name: "violation_rating", key: "violation_rating", pattern: approximate}
	ByBot             = Trait{Name: "bot", key: "bot_info.name", pattern: approximate}
)

// Batches divides values into lists that each fit one expression, and one count's groups.
func (t Trait) Batches(values []string) [][]string {
	const maxExpression = lucene.MaxLength * 9 / 10 // an expression grows a little in translation
	var batches [][]string
	size := maxExpression // as if a batch were full, so that the first value starts one
	for _, value := range values {
		length := len(t.pattern(value).expression()) + len("|")
		if size+length > maxExpression || len(batches[len(batches)-1]) == MaxGroups-1 {
			batches = append(batches, nil)
			size = 0
		}
		size += length
		batches[len(batches)-1] = append(batches[len(batches)-1], value)
	}
	return batches
}

func (t Trait) condition(values []string) condition {
	c := condition{field: field{name: t.Name, key: t.key}}
	for _, value := range values {
		c.patterns = append(c.patterns, t.pattern(value))
	}
	return c
}

// Among returns the records that have any of the values. One of [Trait.Batches] takes one query.
func (s Scope) Among(t Trait, values ...string) Scope {
	if len(values) == 0 {
		values = []string{""} // with no values, ask for the empty one rather than for everything
	}
	return s.with(t.condition(values))
}

// Except returns the records that have none of the values.
func (s Scope) Except(t Trait, values ...string) Scope { return s.with(t.condition(values).not()) }

// Having returns the records that have any value of the trait.
func (s Scope) Having(t Trait) Scope {
	return s.with(condition{field: field{name: t.Name, key: t.key}, patterns: []pattern{expression(".+")}})
}

// WithoutEvents returns the access logs of the scope whose requests raised no security
// event. XC may not know the key, and then finds none.
func (s Scope) WithoutEvents() Scope { return s.withoutValue("has_sec_event", "true") }

func clientPattern(client string) pattern {
	p, err := addresses(client)
	if err != nil {
		return approximate(client)
	}
	return p
}

func wildcardPattern(value string) pattern {
	if len(value) > alwaysFits {
		value = value[:alwaysFits] + "*"
	}
	return expression(strings.Join(prose.Each(strings.Split(value, "*"), quote), ".*"))
}

// groupOf returns the trait's name in an aggregation, which differs between the logs.
func (s *Source) groupOf(t Trait) string {
	for _, f := range s.fields {
		if f.name == t.Name {
			return f.group
		}
	}
	return "SIGNATURE_CONTEXT" // of the one trait that is not a field
}
