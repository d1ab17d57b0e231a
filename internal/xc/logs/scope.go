package logs

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// A Scope says which records a question is about.
type Scope struct {
	Namespaces []string
	Window     Window
	Filters    []Filter

	// conditions are the server's own. They may be on keys that no filter offers.
	conditions []condition
}

// WithEvents returns the access logs of the scope whose requests raised a security
// event. XC may not know the key, and then finds none.
func (s Scope) WithEvents() Scope { return s.withValue("has_sec_event", "true") }

// withValue returns the records in which one of XC's keys has the given value.
func (s Scope) withValue(key, value string) Scope { return s.with(hasValue(key, value)) }

// withoutValue returns the records in which one of XC's keys does not have the given value.
func (s Scope) withoutValue(key, value string) Scope { return s.with(hasValue(key, value).not()) }

func hasValue(key, value string) condition {
	return condition{field: field{name: key, key: key}, patterns: []pattern{approximate(value)}}
}

func (c condition) not() condition {
	c.negated = !c.negated
	return c
}

func (s Scope) with(c condition) Scope {
	s.conditions = append(slices.Clip(s.conditions), c)
	return s
}

// Where returns the part of the scope that passes some more filters.
func (s Scope) Where(filters ...Filter) Scope {
	s.Filters = slices.Concat(s.Filters, filters)
	return s
}

// Coverage says what was searched, how much matched, and what could not be read.
type Coverage struct {
	// Query is what was asked, in XC's terms.
	Query string
	// Total is how many records match.
	Total int
	Gaps  []fault.Gap
}
