package logs

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// An Op is how a filter compares.
type Op string

// The comparisons. In and NotIn take values with commas between them.
const (
	Eq       Op = "eq"
	Ne       Op = "ne"
	In       Op = "in"
	NotIn    Op = "not_in"
	Prefix   Op = "prefix"
	Contains Op = "contains"
	Regex    Op = "regex"
	NotRegex Op = "not_regex"

	// The next two are for the server alone. Their values are not UTF-8, so no caller's JSON can hold them.

	// likeLogged is Eq for a value that an attacker chose: see [Like].
	likeLogged Op = "\xfflike"
	// serverRegex matches any of some expressions that the server wrote, one on each line.
	serverRegex Op = "\xffown"
)

// spellings are the other names of an Op, XC's among them.
var spellings = map[Op]Op{
	"": Eq, "=": Eq, "==": Eq, "equals": Eq, "is": Eq, "!=": Ne, "neq": Ne, "not_equals": Ne,
	"not in": NotIn, "starts_with": Prefix, "=~": Regex, "!~": NotRegex,
}

// canonical returns the Op that op spells.
func (op Op) canonical() Op {
	if op == likeLogged || op == serverRegex {
		return op
	}
	op = Op(strings.ToLower(string(op)))
	return cmp.Or(spellings[op], op)
}

// A Filter is one comparison that a record must pass.
type Filter struct {
	Field string
	Op    Op
	Value string
}

// Is returns the filter for a field that has this value. For src_ip, that may be an
// IPv4 or IPv6 prefix, and for status a class such as 5xx.
func Is(field, value string) Filter { return Filter{field, Eq, value} }

// AnyOf returns the filter for a field that has one of these values, of which there may
// be [MaxValues]. A list that is too long for one query is sent in several.
func AnyOf(field string, values ...string) Filter {
	return Filter{field, In, strings.Join(values, ",")}
}

// Like is [Is] for a value out of a record, which is never refused. Where the
// value cannot be written in a query, the filter matches a little more.
func Like(field, value string) Filter { return Filter{field, likeLogged, value} }

// matchingAny returns the filter for a field that matches one of the server's own expressions.
func matchingAny(field string, expressions ...string) Filter {
	return Filter{field, serverRegex, strings.Join(expressions, "\n")}
}

// OldCiphers returns the filter for the access logs whose cipher XC's high TLS level lacks:
// one in CBC mode, or one with an RSA key exchange.
func OldCiphers() Filter { return matchingAny("tls_cipher", ".*_CBC_.*", ".*TLS_RSA_.*") }

// StartsWith returns the filter for a field that has one of these beginnings.
func StartsWith(field string, beginnings ...string) Filter {
	if field == pathField {
		beginnings = beforeTokens(beginnings)
	}
	return matchingAny(field, prose.Each(beginnings, startingWith)...)
}

func startingWith(beginning string) string {
	return quote(beginning[:min(len(beginning), alwaysFits)]) + ".*"
}

// PathsUnder returns the filter for the paths that have one of these beginnings once they
// are normalised and decoded. The logs hold a path as it was sent, so the filter also takes
// every path that has a needless escape, a double slash or a dot segment.
func PathsUnder(beginnings ...string) Filter {
	const (
		needlessEscape = "%(2[d-fD-F]|3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[fF]|7[eE])"
		dotSegment     = "/([.]|%2[eE]){1,2}/"
		// maxBeginning bounds n in the ".{0,n}" below, since XC refuses a complex expression.
		maxBeginning = 100
	)
	var expressions []string
	longest := 0
	for _, beginning := range beforeTokens(beginnings) {
		beginning = neverEscaped.FindString(beginning[:min(len(beginning), maxBeginning)])
		longest = max(longest, len(beginning))
		expressions = append(expressions, startingWith(beginning))
	}
	expressions = append(expressions, fmt.Sprintf(".{0,%d}(//|%s).*", longest, needlessEscape), ".*"+dotSegment+".*")
	return matchingAny(pathField, expressions...)
}

// neverEscaped matches the beginning of a path, up to the first character that a browser may escape.
var neverEscaped = regexp.MustCompile(`^[\w/.~-]*`)

// LoadBalancers returns the HTTP load balancers that the filter asks for by name.
func (f Filter) LoadBalancers() []string {
	op := f.Op.canonical()
	onLoadBalancer := f.Field == "load_balancer" || f.Field == "vh_name"
	if !onLoadBalancer || (op != Eq && op != In) {
		return nil
	}
	var names []string
	for value := range strings.SplitSeq(strings.ToLower(f.Value), ",") {
		name := loadBalancer(strings.TrimSpace(value))
		if name != "" && !strings.HasPrefix(name, generatedPrefix) {
			names = append(names, name)
		}
	}
	return names
}
