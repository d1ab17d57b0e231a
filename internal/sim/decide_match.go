package sim

import (
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// allHold reports whether the visit meets every condition in spec. Each condition is a member whose
// value is a matcher, such as "path": {"prefix_values": ["/api"]}. A reference in spec that names
// no namespace is in that of owner.
func (x *exchange) allHold(owner *object, spec Doc) bool {
	for member, matcher := range spec {
		if !x.holds(owner, member, matcher) {
			return false
		}
	}
	return true
}

// holds reports whether the visit meets one condition of a rule, whose matcher is m. A member that
// is empty, or is not a condition, is always met.
func (x *exchange) holds(owner *object, member string, m any) bool {
	if !hasCriteria(m) {
		return true
	}
	inverted := at[bool](m, "invert_matcher")
	switch member {
	case "path":
		if at[bool](m, "encoded_path_matcher") {
			return x.fits(m, x.encodedPath) != inverted
		}
		return x.fits(m, x.decodedPath) != inverted
	case "http_method":
		return x.hasMethod(values(m, "methods")) != inverted
	case "port_matcher":
		return x.onPort(values(m, "ports")) != inverted
	case "domain_matcher":
		return x.fits(m, x.host)
	case "user_identity_matcher":
		return x.fits(m, x.User)
	case "body_matcher":
		return x.fits(m, x.Body)
	case "headers", "query_params", "cookie_matchers", "arg_matchers", "jwt_claims":
		return !slices.ContainsFunc(at[[]any](m), func(entry any) bool { return !x.entryHolds(member, entry) })
	case "api_group_matcher":
		return overlap(values(m, "match"), x.APIGroups) != inverted
	case "request_constraints", "label_matcher", "segment_policy", "client_name", "client_name_matcher":
		// These never match here: a simulated client has no name and no network segment, shares
		// no label with the server, and exceeds no size limit.
		return false
	}
	return x.clientHolds(owner, member, m)
}

// clientHolds is [exchange.holds] for the conditions on who sent the request.
func (x *exchange) clientHolds(owner *object, member string, m any) bool {
	switch member {
	case "ip_prefix_list":
		return x.inPrefixList(m)
	case "ip_matcher":
		return x.inPrefixSets(owner, at[any](m, "prefix_sets")) != at[bool](m, "invert_matcher")
	case "asn_list":
		return x.inAS(values(m, "as_numbers"))
	case "asn_matcher":
		return x.inASSets(owner, at[any](m, "asn_sets"))
	case "country_list":
		return x.inCountry(values(m, "country_codes")) != at[bool](m, "invert_match")
	case "client_selector":
		labels := Doc{"geoip.ves.io/country": x.Country}
		for key, value := range x.Labels {
			labels[key] = value
		}
		return selects(m, labels)
	case "ip_threat_category_list":
		return overlap(values(m, "ip_threat_categories"), x.ThreatCategories)
	case "tls_fingerprint_matcher":
		return x.hasFingerprint(m)
	case "ja4_tls_fingerprint":
		return slices.Contains(values(m, "exact_values"), x.JA4)
	}
	return true
}

// hasCriteria reports whether a matcher names anything to match. Flags, markers and transformers do not.
func hasCriteria(v any) bool {
	switch v := v.(type) {
	case nil, bool:
		return false
	case string:
		return v != ""
	case []any:
		return len(v) > 0
	case Doc:
		for member, child := range v {
			if member != "transformers" && hasCriteria(child) {
				return true
			}
		}
		return false
	}
	return true
}

// entryHolds evaluates a condition on one named header, parameter, cookie, argument or claim.
func (x *exchange) entryHolds(member string, entry any) bool {
	var sent []string
	name := at[string](entry, "name")
	switch member {
	case "headers":
		sent = x.headers().Values(name)
	case "query_params":
		sent = parameters(x.Query)[at[string](entry, "key")]
	case "arg_matchers":
		sent = parameters(x.Body)[name]
	case "jwt_claims":
		sent = x.Claims[name]
	case "cookie_matchers":
		for _, cookie := range (&http.Request{Header: x.headers()}).CookiesNamed(name) {
			sent = append(sent, cookie.Value)
		}
	}
	met := len(sent) > 0
	switch {
	case has(entry, "check_not_present"):
		met = !met
	case hasCriteria(at[any](entry, "item")):
		met = x.fitsAny(at[any](entry, "item"), sent)
	}
	return met != at[bool](entry, "invert_matcher")
}

func parameters(query string) url.Values {
	parsed, _ := url.ParseQuery(query) // it keeps the pairs that are well formed
	return parsed
}

// hasHeaders evaluates the simpler header matchers of routes and client rules.
func (x *exchange) hasHeaders(matchers []any, anchored bool) bool {
	for _, m := range matchers {
		sent := x.headers().Values(at[string](m, "name"))
		met := x.fitsExactOrRegex(m, sent, anchored)
		if at[any](m, "presence") == false {
			met = len(sent) == 0
		}
		if met == at[bool](m, "invert_match") {
			return false
		}
	}
	return true
}

// fitsExactOrRegex reports whether a sent value equals m's exact, or matches m's regex.
// If m has neither, any sent value fits.
func (x *exchange) fitsExactOrRegex(m any, sent []string, anchored bool) bool {
	return slices.ContainsFunc(sent, func(value string) bool {
		switch {
		case has(m, "exact"):
			return value == at[string](m, "exact")
		case has(m, "regex"):
			return x.fitsRegex(at[string](m, "regex"), value, anchored)
		}
		return true
	})
}

func (x *exchange) fitsAny(m any, inputs []string) bool {
	return slices.ContainsFunc(inputs, func(input string) bool { return x.fits(m, input) })
}

// fits reports whether the input, once transformed, fits any of the matcher's values.
func (x *exchange) fits(m any, input string) bool {
	for _, transformer := range values(m, "transformers") {
		input = transform(transformer, input)
	}
	return slices.Contains(values(m, "exact_values"), input) ||
		slices.ContainsFunc(values(m, "prefix_values"), func(prefix string) bool { return strings.HasPrefix(input, prefix) }) ||
		slices.ContainsFunc(values(m, "suffix_values"), func(suffix string) bool { return strings.HasSuffix(input, suffix) }) ||
		slices.ContainsFunc(values(m, "regex_values"), func(re string) bool { return x.fitsRegex(re, input, x.assume.AnchoredRegex) })
}

// fitsRegex reports whether a pattern matches. One that does not compile matches nothing.
func (x *exchange) fitsRegex(pattern, input string, anchored bool) bool {
	if anchored {
		pattern = "^(?:" + pattern + ")$"
	}
	cached, ok := x.tenant.patterns.Load(pattern)
	if !ok {
		cached, _ = regexp.Compile(pattern)
		x.tenant.patterns.Store(pattern, cached)
	}
	re := at[*regexp.Regexp](cached)
	return re != nil && re.MatchString(input)
}

// transform leaves alone what it cannot decode.
func transform(transformer, s string) string {
	const space = " \t\r\n\f\v"
	switch transformer {
	case "LOWER_CASE":
		return strings.ToLower(s)
	case "UPPER_CASE":
		return strings.ToUpper(s)
	case "BASE64_DECODE":
		if decoded, err := base64.StdEncoding.DecodeString(s); err == nil {
			return string(decoded)
		}
	case "URL_DECODE":
		if decoded, err := url.PathUnescape(s); err == nil {
			return decoded
		}
	case "NORMALIZE_PATH":
		return normalizePath(s)
	case "REMOVE_WHITESPACE":
		return strings.Join(strings.Fields(s), "")
	case "TRIM_LEFT":
		return strings.TrimLeft(s, space)
	case "TRIM_RIGHT":
		return strings.TrimRight(s, space)
	case "TRIM":
		return strings.Trim(s, space)
	}
	return s
}

// normalizePath resolves dot segments, escaped ones too, and merges slashes. A final slash stays.
func normalizePath(p string) string {
	if !strings.HasPrefix(p, "/") {
		return p
	}
	p = strings.ReplaceAll(strings.ReplaceAll(p, "%2e", "."), "%2E", ".")
	clean := path.Clean(p)
	last := p[strings.LastIndex(p, "/")+1:]
	if clean != "/" && slices.Contains([]string{"", ".", ".."}, last) {
		return clean + "/"
	}
	return clean
}

// selects reports whether labels satisfy the label selector m.
func selects(m any, labels Doc) bool {
	s, err := parseSelector(strings.Join(values(m, "expressions"), ","))
	return err == nil && s.matches(labels)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

func (x *exchange) hasMethod(methods []string) bool {
	return len(methods) == 0 || overlap(methods, []string{"ANY", x.Method})
}

// onPort reports whether the visit's port is among some ports and ranges, such as 8000-8080.
func (x *exchange) onPort(ranges []string) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		ends := strings.Split(strings.TrimSpace(text), "-")
		low, _ := strconv.Atoi(ends[0])
		high, _ := strconv.Atoi(ends[len(ends)-1])
		return low <= x.Port && x.Port <= high
	})
}

func (x *exchange) clientInPrefixes(prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(text string) bool {
		prefix, err := netip.ParsePrefix(text)
		return text == x.client.String() || (err == nil && prefix.Contains(x.client))
	})
}

func (x *exchange) inPrefixList(m any) bool {
	return x.clientInPrefixes(slices.Concat(values(m, "ip_prefixes"), values(m, "ipv6_prefixes"))) != at[bool](m, "invert_match")
}

func (x *exchange) inPrefixSets(owner *object, refs any) bool {
	for _, set := range x.followAll(owner, catalog.IPPrefixSet, refs) {
		for _, key := range []string{"ipv4_prefixes.ipv4_prefix", "ipv6_prefixes.ipv6_prefix", "prefix", "ipv6_prefix"} {
			if x.clientInPrefixes(values(set.spec, key)) {
				return true
			}
		}
	}
	return false
}

func (x *exchange) inAS(numbers []string) bool { return slices.Contains(numbers, strconv.Itoa(x.ASN)) }

func (x *exchange) inASSets(owner *object, refs any) bool {
	return slices.ContainsFunc(x.followAll(owner, "bgp_asn_set", refs), func(set *object) bool { return x.inAS(values(set.spec, "as_numbers")) })
}

func (x *exchange) inCountry(codes []string) bool {
	return slices.Contains(codes, "COUNTRY_"+x.Country)
}

func (x *exchange) hasFingerprint(m any) bool {
	listed := slices.Contains(values(m, "exact_values"), x.JA3) || overlap(values(m, "classes"), x.TLSClasses)
	return listed && !slices.Contains(values(m, "excluded_values"), x.JA3)
}
