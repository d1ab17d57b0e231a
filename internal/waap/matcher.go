package waap

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Matchers say which requests a rule is for. Service policies, rate limiter policies
// and API rules each use some of them. All must hold. One that is empty always holds.
type Matchers struct {
	Method  Methods     `json:"http_method"`
	Path    PathMatcher `json:"path"`
	Domain  Texts       `json:"domain_matcher"`
	Port    Ports       `json:"port_matcher"`
	Body    Texts       `json:"body_matcher"`
	Headers []Named     `json:"headers"`
	Query   []Named     `json:"query_params"`
	Cookies []Named     `json:"cookie_matchers"`
	Args    []Named     `json:"arg_matchers"`
	Claims  []Named     `json:"jwt_claims"`

	Prefixes  PrefixList `json:"ip_prefix_list"`
	Addresses struct {
		PrefixSets []Reference `json:"prefix_sets"`
		Invert     bool        `json:"invert_matcher"`
	} `json:"ip_matcher"`
	ASNs    ASNumbers `json:"asn_list"`
	ASNSets struct {
		Sets []Reference `json:"asn_sets"`
	} `json:"asn_matcher"`
	Selector Selector     `json:"client_selector"`
	Threats  Threats      `json:"ip_threat_category_list"`
	JA3      Fingerprints `json:"tls_fingerprint_matcher"`
	JA4      Fingerprints `json:"ja4_tls_fingerprint"`
	User     Texts        `json:"user_identity_matcher"`
}

// conditions compiles the matchers at a path, the cheapest first.
func (m *Matchers) conditions(c *compiler, path string) conditions {
	headers := slices.Clone(m.Headers)
	for i := range headers {
		headers[i].Name = strings.ToLower(headers[i].Name)
	}
	prefixSets := c.inSets(below(path, "ip_matcher.prefix_sets"), catalog.IPPrefixSet, m.Addresses.PrefixSets)
	asnSets := c.inSets(below(path, "asn_matcher.asn_sets"), ASNSet, m.ASNSets.Sets)
	single := nonEmpty(
		m.Method.condition(),
		m.ASNs.condition(),
		m.Prefixes.condition(),
		m.Port.condition(),
		m.JA3.ja3(),
		m.JA4.ja4(),
		m.Threats.condition(),
		m.Selector.client(),
		m.Path.condition(),
		prefixSets.inverted(m.Addresses.Invert),
		asnSets,
		m.Domain.of((*query).domain),
		m.User.of((*query).user),
		m.Body.of((*query).body),
	)
	return slices.Concat(
		single,
		named(headers, (*query).header),
		named(m.Query, (*query).parameter),
		named(m.Cookies, (*query).cookie),
		named(m.Args, (*query).argument),
		named(m.Claims, (*query).claim),
	)
}

// oneOf matches a fact of the request that is among some values.
func oneOf[T comparable](values []T, fact Facts, of func(*query) T) condition {
	if len(values) == 0 {
		return nil
	}
	return func(q *query) truth {
		var notGiven T
		value := of(q)
		if value == notGiven {
			return unknown(fact)
		}
		return known(slices.Contains(values, value))
	}
}

func (q *query) domain() (string, Facts) {
	if !q.hasOneDomain() {
		return "", FactDomain
	}
	return q.Domain, 0
}

// body returns the empty body of a request that is known to have none. Any other body is a missing fact.
func (q *query) body() (string, Facts) { return "", FactBody &^ q.Complete }

// of returns the condition that one piece of a request, such as its domain, fits the matcher.
func (t Texts) of(piece func(*query) (string, Facts)) condition {
	if t.empty() {
		return nil
	}
	fits := t.compile()
	return func(q *query) truth {
		text, missing := piece(q)
		if missing != 0 {
			return unknown(missing)
		}
		return fits(text)
	}
}

// Methods is a matcher of HTTP methods.
type Methods struct {
	Methods []string `json:"methods"`
	Invert  bool     `json:"invert_matcher"`
}

func (m Methods) condition() condition {
	if slices.Contains(m.Methods, "ANY") {
		return func(*query) truth { return known(!m.Invert) }
	}
	return oneOf(m.Methods, FactMethod, func(q *query) string { return q.Method }).inverted(m.Invert)
}

// A PathMatcher compares the path without its query.
type PathMatcher struct {
	Texts
	Encoded bool `json:"encoded_path_matcher"`
	Invert  bool `json:"invert_matcher"`
}

func (m PathMatcher) condition() condition {
	if m.empty() {
		return condition(nil).inverted(m.Invert)
	}
	fits := m.compile()
	everyPath := sync.OnceValue(m.matchesEveryPath)
	return func(q *query) truth {
		var match truth
		switch {
		case q.Path == "" && everyPath():
			match = yes
		case q.Path == "":
			match = unknown(FactPath)
		case m.Encoded:
			match = fits(q.encodedPath)
		default:
			match = fits(q.decodedPath)
		}
		if m.Invert {
			return match.not()
		}
		return match
	}
}

// Ports is a matcher of the port that the client connected to.
type Ports struct {
	// Ranges are like 443 or 8000-8080.
	Ranges []string `json:"ports"`
	Invert bool     `json:"invert_matcher"`
}

func (p Ports) condition() condition {
	if len(p.Ranges) == 0 {
		return condition(nil).inverted(p.Invert)
	}
	return condition(func(q *query) truth {
		if q.Port == 0 {
			return unknown(FactPort)
		}
		return p.include(q.Port)
	}).inverted(p.Invert)
}

func (p Ports) include(port int) truth {
	return some(p.Ranges, func(text string) truth {
		from, to, _ := strings.Cut(strings.TrimSpace(text), "-")
		low, lowErr := strconv.Atoi(from)
		high, highErr := strconv.Atoi(cmp.Or(to, from))
		if lowErr != nil || highErr != nil {
			return unknown(FactUndocumented)
		}
		return known(low <= port && port <= high)
	})
}

// Named is a matcher of one header, query parameter, cookie, argument or claim.
type Named struct {
	Name string `json:"name"`
	// Key is the name of a query parameter.
	Key     string  `json:"key"`
	Present *Marker `json:"check_present"`
	Absent  *Marker `json:"check_not_present"`
	// Presence is the older way to write Present (true) or Absent (false).
	Presence *bool `json:"presence"`
	Item     Texts `json:"item"`
	Invert   bool  `json:"invert_matcher"`
}

// named compiles matchers of the values that from gives.
func named(matchers []Named, from source) conditions {
	list := make(conditions, len(matchers))
	for i, m := range matchers {
		name := cmp.Or(m.Name, m.Key)
		fits := m.Item.compile()
		list[i] = condition(func(q *query) truth {
			values, missing := from(q, name)
			switch {
			case missing != 0:
				return unknown(missing)
			case m.Present != nil, m.Absent != nil:
				return known((len(values) > 0) == (m.Present != nil))
			case m.Presence != nil:
				return known((len(values) > 0) == *m.Presence)
			case m.Item.empty(): // F5 does not say whether it then needs the value to be there
				return either(yes, known(len(values) > 0), FactUndocumented)
			default:
				return some(values, fits)
			}
		}).inverted(m.Invert)
	}
	return list
}

// Threats is a matcher of the categories in which F5 lists an address.
type Threats struct {
	Categories []string `json:"ip_threat_categories"`
}

func (t Threats) condition() condition {
	if len(t.Categories) == 0 {
		return nil
	}
	return func(q *query) truth {
		if len(q.Threats) == 0 {
			return q.listedByF5()
		}
		return known(slices.ContainsFunc(q.Threats, func(category string) bool { return slices.Contains(t.Categories, category) }))
	}
}

// listedByF5 answers whether the client is on a list that F5 does not publish.
func (q *query) listedByF5() truth {
	if q.reputable {
		return no
	}
	return unknown(FactReputation)
}

// Fingerprints is a matcher of JA3 or JA4 fingerprints.
type Fingerprints struct {
	Exact    []string `json:"exact_values"`
	Classes  []string `json:"classes"`
	Excluded []string `json:"excluded_values"`
}

func (f Fingerprints) ja3() condition {
	return f.condition(FactJA3, func(q *query) string { return q.JA3 })
}

func (f Fingerprints) ja4() condition {
	return f.condition(FactJA4, func(q *query) string { return q.JA4 })
}

func (f Fingerprints) condition(fact Facts, of func(*query) string) condition {
	if len(f.Exact)+len(f.Classes)+len(f.Excluded) == 0 {
		return nil
	}
	among := func(values []string, q *query) truth {
		if match := oneOf(values, fact, of); match != nil {
			return match(q)
		}
		return no
	}
	return func(q *query) truth {
		if q.Scheme == "http" && of(q) == "" {
			return no
		}
		listed := among(f.Exact, q)
		switch {
		case len(f.Classes) > 0:
			listed = listed.or(q.listedByF5())
		case len(f.Exact) == 0: // F5 does not say whether a matcher with only excluded_values matches every other fingerprint
			listed = unknown(FactUndocumented)
		}
		return listed.and(among(f.Excluded, q).not())
	}
}

// fromCountries matches codes that are written like COUNTRY_NL.
func fromCountries(countries []string) condition {
	codes := make([]string, len(countries))
	for i, country := range countries {
		codes[i] = strings.TrimPrefix(country, "COUNTRY_")
	}
	return oneOf(codes, FactCountry, func(q *query) string { return q.Country })
}
