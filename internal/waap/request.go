package waap

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"
)

// A Request is what is known of an HTTP request. A field left at its zero value is a
// missing fact, and a rule that depends on it has an unknown result.
type Request struct {
	Domain string
	// Path and Query are as sent, before decoding.
	Path   string
	Method string
	Query  string
	// Scheme is http or https. A request by http has no TLS fingerprint.
	Scheme string
	Port   int
	// Headers have their names in lower case.
	Headers map[string][]string

	IP  netip.Addr
	ASN uint32
	// Country is a code of two capital letters.
	Country  string
	JA3, JA4 string
	// User is XC's name for the client, where the site identifies users by more than
	// their address.
	User string

	// Complete lists the parts that are given in full: any of [FactQuery], [FactHeaders] and
	// [FactBody]. With FactHeaders, a header that is not in Headers was not sent. With
	// FactBody, the request has no body.
	Complete Facts

	// The remaining fields come from F5's own data, so only a logged request has them.

	// Threats are the reputation categories of the address.
	Threats []string
	// FlaggedBy are the stages that stopped it on a score or a check of their own.
	FlaggedBy []Stage
	// Inspection is nil if no firewall is known to have looked at it.
	Inspection *Inspection
}

// A query is a request that is being decided, in the forms that matchers compare.
type query struct {
	Request
	site *Site
	at   time.Time
	// from is the client's address as a prefix. Only in a survey is it wider than one address.
	from netip.Prefix
	// encodedPath is normalised, and decodedPath also decoded.
	encodedPath, decodedPath string
	// reputable supposes that the client is on none of F5's lists.
	reputable bool

	parameters, cookies map[string][]string
}

func (s *Site) newQuery(r Request, at time.Time) *query {
	r.Domain = Hostname(r.Domain)
	r.IP = r.IP.Unmap().WithZone("")
	q := &query{Request: r, site: s, at: at, from: netip.PrefixFrom(r.IP, r.IP.BitLen()), encodedPath: r.Path}
	tls, _ := s.Spec.TLS()
	if tls == nil || tls.RawPaths == nil {
		q.encodedPath = normalizePath(r.Path)
	}
	q.decodedPath = unescape(q.encodedPath)
	return q
}

// queryWithoutSite returns a query for a rule that is looked at by itself.
func queryWithoutSite(r Request, at time.Time) *query {
	return (&Site{Part: &Part{}, Spec: &Spec{}}).newQuery(r, at)
}

// escapedUnreserved matches the escapes of letters, digits and - . _ ~.
var escapedUnreserved = regexp.MustCompile(`(?i)%(2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)`)

// normalizePath follows RFC 3986, and merges doubled slashes.
func normalizePath(p string) string {
	if strings.Contains(p, "%") {
		p = escapedUnreserved.ReplaceAllStringFunc(p, unescape)
	}
	if !strings.Contains(p, "//") && !strings.Contains(p, "/.") {
		return p
	}
	clean := path.Clean(p)
	folder := strings.HasSuffix(p, "/") || strings.HasSuffix(p, "/.") || strings.HasSuffix(p, "/..")
	if folder && clean != "/" {
		return clean + "/"
	}
	return clean
}

// unescape leaves text that is not validly escaped as it is.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// hasOneDomain is false in a survey of a wildcard domain.
func (q *query) hasOneDomain() bool { return q.Domain != "" && !strings.Contains(q.Domain, "*") }

// A source returns the values that a request has under a name, or else the fact that
// it takes to know them.
type source func(q *query, name string) (values []string, missing Facts)

// header takes a name in lower case.
func (q *query) header(name string) ([]string, Facts) {
	if values, ok := q.Headers[name]; ok {
		return values, 0
	}
	if (name == "host" || name == ":authority") && q.hasOneDomain() {
		return []string{q.Domain}, 0
	}
	return nil, FactHeaders &^ q.Complete
}

func (q *query) parameter(name string) ([]string, Facts) {
	if q.parameters == nil {
		q.parameters = pairs(q.Query, "&", func(text string) string { return unescape(strings.ReplaceAll(text, "+", " ")) })
	}
	return q.parameters[name], FactQuery &^ q.Complete
}

func (q *query) cookie(name string) ([]string, Facts) {
	lines, missing := q.header("cookie")
	if q.cookies == nil {
		q.cookies = pairs(strings.Join(lines, ";"), ";", strings.TrimSpace)
	}
	return q.cookies[name], missing
}

// argument returns the values of a field of the body. They are unknown unless there is no body.
func (q *query) argument(string) ([]string, Facts) { return nil, FactBody &^ q.Complete }

// claim returns the values of a JWT claim. They are unknown if the request has a token, since
// only XC can say whether it is valid.
func (q *query) claim(string) ([]string, Facts) {
	tokens, missing := q.header("authorization")
	if len(tokens) > 0 {
		missing = FactClaims
	}
	return nil, missing
}

// pairs splits a list of name=value. Unlike net/url, it drops none that is malformed.
func pairs(list, separator string, decode func(string) string) map[string][]string {
	found := map[string][]string{}
	for pair := range strings.SplitSeq(list, separator) {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			name = decode(name)
			found[name] = append(found[name], decode(value))
		}
	}
	return found
}

// user returns XC's name for the client, or else the fact that it takes to know it.
func (q *query) user() (string, Facts) {
	switch {
	case q.site.Spec.UserIdentification == nil && q.IP.IsValid():
		return "IP-" + q.IP.String(), 0
	case q.site.Spec.UserIdentification == nil:
		return "", FactIP
	case q.User == "":
		return "", FactUser
	}
	return q.User, 0
}
