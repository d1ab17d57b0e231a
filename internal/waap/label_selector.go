package waap

import (
	"regexp"
	"slices"
	"strings"
)

// A Selector is a matcher of labels, in the syntax of Kubernetes.
type Selector struct {
	Expressions []string `json:"expressions"`
}

// A requirement is one of an expression's terms, which commas separate.
type requirement struct {
	key string
	// values is empty where the label only has to exist.
	values []string
	negate bool
}

// term matches the first requirement: key, !key, key op value, or key op (values).
var term = regexp.MustCompile(`^\s*(!?)\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([^()]*)\))?\s*(?:,|$)`)

func parseSelector(expression string) (list []requirement, ok bool) {
	for expression != "" {
		m := term.FindStringSubmatch(expression)
		if m == nil {
			return nil, false
		}
		absent := m[1] == "!"
		key := m[2]
		// Only one of the two forms has matched, so the other's groups are empty.
		operator := m[3] + m[5]
		values := m[4] + m[6]
		if absent && operator != "" {
			return nil, false
		}
		r := requirement{key: key, negate: absent || operator == "!=" || operator == "notin"}
		if operator != "" {
			for value := range strings.SplitSeq(values, ",") {
				r.values = append(r.values, strings.TrimSpace(value))
			}
		}
		list = append(list, r)
		expression = expression[len(m[0]):]
	}
	return list, true
}

func (r requirement) accepts(value string) truth {
	return known(len(r.values) == 0 || slices.Contains(r.values, value))
}

// condition compiles the selector. has tests whether a request has the label that a
// requirement names, with one of its values.
func (s Selector) condition(has func(*query, requirement) truth) condition {
	if len(s.Expressions) == 0 {
		return nil
	}
	requirements, ok := parseSelector(s.Expressions[0])
	if !ok || len(s.Expressions) > 1 {
		return needing(FactUndocumented)
	}
	list := make(conditions, len(requirements))
	for i, r := range requirements {
		list[i] = condition(func(q *query) truth { return has(q, r) }).inverted(r.negate)
	}
	return list.all
}

// client matches the labels that XC gives to a client.
func (s Selector) client() condition {
	return s.condition(func(q *query, r requirement) truth {
		switch {
		case r.key == "geoip.ves.io/country" && q.Country == "":
			return unknown(FactCountry)
		case r.key == "geoip.ves.io/country":
			return r.accepts(q.Country)
		case strings.HasPrefix(r.key, "geoip.ves.io/"):
			return unknown(FactLocation)
		case strings.HasPrefix(r.key, "ipreputation.ves.io/"):
			return q.listedByF5()
		}
		return unknown(FactUndocumented)
	})
}

// server matches the load balancer's labels, to which XC adds some of its own.
func (s Selector) server() condition {
	return s.condition(func(q *query, r requirement) truth {
		if value, ok := q.site.Labels[r.key]; ok {
			return r.accepts(value)
		}
		if strings.Contains(r.key, "ves.io/") {
			return unknown(FactUndocumented)
		}
		return no
	})
}
