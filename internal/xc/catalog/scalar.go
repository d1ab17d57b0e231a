package catalog

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

func checkCount(rules data.Rules, n int, unit string) error {
	switch {
	case rules.Min != nil && int64(n) < *rules.Min && n == 0:
		return errors.New("must not be empty")
	case rules.Min != nil && int64(n) < *rules.Min:
		return fmt.Errorf("needs at least %d %s, not %d", *rules.Min, unit, n)
	case rules.Max != nil && *rules.Max == 0 && n > 0:
		return errors.New("must be empty or left out")
	case rules.Max != nil && int64(n) > *rules.Max:
		return fmt.Errorf("takes at most %d %s, not %d", *rules.Max, unit, n)
	}
	return nil
}

func checkInteger(rules data.Rules, number json.Number) error {
	ranges := rules.Ranges
	if ranges == nil {
		ranges = [][2]int64{{0, math.MaxUint32}} // XC's integers are uint32 unless a rule says otherwise
		if rules.Min != nil {
			ranges[0][0] = *rules.Min
		}
		if rules.Max != nil {
			ranges[0][1] = *rules.Max
		}
	}
	n, err := number.Int64()
	if err == nil && slices.ContainsFunc(ranges, func(r [2]int64) bool { return r[0] <= n && n <= r[1] }) {
		return nil
	}
	allowed := make([]string, len(ranges))
	for i, r := range ranges {
		allowed[i] = strconv.FormatInt(r[0], 10)
		if r[1] != r[0] {
			allowed[i] = fmt.Sprintf("an integer from %d to %d", r[0], r[1])
		}
	}
	return fmt.Errorf("must be %s, not %s", strings.Join(allowed, " or "), shorten(number.String()))
}

func checkString(n *data.Node, s string) error {
	if n.Enum != nil && !slices.Contains(n.Enum, s) {
		return fmt.Errorf("unknown value %s; %s", quote(s), alternatives(s, n.Enum))
	}
	if err := checkCount(n.Rules, utf8.RuneCountInString(s), "characters"); err != nil {
		return err
	}
	if n.MaxBytes > 0 && len(s) > n.MaxBytes {
		return fmt.Errorf("takes at most %d bytes, not %d", n.MaxBytes, len(s))
	}
	f, known := formats[n.Format]
	if known && !f.valid(s) {
		return fmt.Errorf("must be %s, not %s", f.expected, quote(s))
	}
	if n.Pattern != "" {
		if ok, _ := regexp.MatchString(n.Pattern, s); !ok {
			return fmt.Errorf("must match %s, which %s does not", n.Pattern, quote(s))
		}
	}
	if n.WithinSeconds > 0 {
		limit := time.Duration(n.WithinSeconds) * time.Second
		t, _ := parseTime(s) // its format was checked above
		if time.Until(t) > limit {
			return fmt.Errorf("must be at most %d days from now, not %s", limit/(24*time.Hour), quote(s))
		}
	}
	return nil
}

const dnsLabel = `[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?`

// formats holds the syntaxes that are checked, under XC's names for them. Other
// syntaxes are left to XC, which refuses a bad value and then writes nothing.
var formats = map[string]struct {
	expected string
	valid    func(string) bool
}{
	"ves_object_name": {
		"a name of at most 63 lower-case letters, digits and dashes that starts with a letter and does not end with a dash",
		matches(`[a-z]([-a-z0-9]{0,61}[a-z0-9])?`),
	},
	"hostname":          {"a host name such as www.example.com, with no wildcard, port or scheme", matches(dnsLabel + `(\.` + dnsLabel + `)*\.?`)},
	"http_header_field": {"an HTTP header name", matches(":?[-!#$%&'*+.^_`|~0-9a-zA-Z]+")},
	"http_status_range": {"a status or a range of them such as 200-299", matches(`[1-5]\d\d(-[1-5]\d\d)?`)},
	"http_path":         {"a path that starts with / and has no space or control character", isPath},
	"port_range":        {"a port or a range of them such as 8000-8080", isPortRange},
	"ipv4":              {"an IPv4 address", parsesTo(netip.ParseAddr, netip.Addr.Is4)},
	"ipv6":              {"an IPv6 address", parsesTo(netip.ParseAddr, netip.Addr.Is6)},
	"ipv4_prefix":       {"an IPv4 prefix such as 192.0.2.0/24", parsesTo(netip.ParsePrefix, func(p netip.Prefix) bool { return p.Addr().Is4() })},
	"ipv6_prefix":       {"an IPv6 prefix such as 2001:db8::/48", parsesTo(netip.ParsePrefix, func(p netip.Prefix) bool { return p.Addr().Is6() })},
	"regex":             {"a regular expression in RE2 syntax", parses(regexp.Compile)},
	"hex":               {"pairs of hexadecimal digits", parses(hex.DecodeString)},
	"timestamp":         {"an RFC 3339 time such as 2030-01-31T12:00:00Z", parses(parseTime)},
}

func matches(pattern string) func(string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString
}

// parses accepts what parse accepts.
func parses[T any](parse func(string) (T, error)) func(string) bool {
	return parsesTo(parse, func(T) bool { return true })
}

// parsesTo also demands that the parsed value passes a test.
func parsesTo[T any](parse func(string) (T, error), accept func(T) bool) func(string) bool {
	return func(s string) bool {
		v, err := parse(s)
		return err == nil && accept(v)
	}
}

func parseTime(s string) (time.Time, error) { return time.Parse(time.RFC3339, s) }

func isPath(s string) bool {
	return strings.HasPrefix(s, "/") && !strings.ContainsFunc(s, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
}

func isPortRange(s string) bool {
	from, to, isRange := strings.Cut(s, "-")
	if !isRange {
		to = from
	}
	low, errLow := strconv.ParseUint(from, 10, 16)
	high, errHigh := strconv.ParseUint(to, 10, 16)
	return errLow == nil && errHigh == nil && low <= high
}
