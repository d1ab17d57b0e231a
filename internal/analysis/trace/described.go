package trace

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// maxHeaders is more than any real request has.
const maxHeaders = 100

// withoutBody are the methods whose requests are taken to have none.
var withoutBody = []string{"GET", "HEAD"}

// A Described request is one that a person gives in words. What it leaves out is not
// known, except that the headers, if it has any, are all of them.
type Described struct {
	URL     string   `json:"url,omitempty"`
	Method  string   `json:"method,omitempty" jsonschema:"Default GET"`
	IP      string   `json:"ip,omitempty"`
	Country string   `json:"country,omitempty" jsonschema:"Two letters"`
	ASN     string   `json:"asn,omitempty"`
	JA4     string   `json:"ja4,omitempty"`
	Headers []string `json:"headers,omitempty" jsonschema:"All that it has, each Name: value"`
}

// Request reads the description. Its errors repeat no value that may be a secret.
func (d Described) Request() (waap.Request, error) {
	r, err := parseURL(d.URL)
	if err != nil {
		return r, err
	}
	r.Method = "GET"
	r, err = d.ApplyTo(r)
	if err == nil && slices.Contains(withoutBody, r.Method) {
		r.Complete |= waap.FactBody
	}
	return r, err
}

// urlParts does not use net/url for the path, which would refuse or rewrite the very
// paths that people want to trace.
var urlParts = regexp.MustCompile(`(?s)^(?:(?P<scheme>\w+)://)?(?P<authority>[^/?#]*)(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?`)

func parseURL(text string) (waap.Request, error) {
	m := urlParts.FindStringSubmatch(unbracket(strings.TrimSpace(text)))
	part := func(name string) string { return m[urlParts.SubexpIndex(name)] }
	r := waap.Request{Scheme: strings.ToLower(part("scheme")), Path: part("path"), Query: part("query"), Complete: waap.FactQuery}
	authority, err := url.Parse("//" + part("authority"))
	if err != nil || authority.Hostname() == "" || strings.Contains(part("authority"), "*") || (r.Scheme != "" && waap.UsualPort(r.Scheme) == 0) {
		return r, fault.Invalid("url must have one host name, and be http or https").Then("write it like https://shop.example.com/login")
	}
	r.Domain, err = idna.ToASCII(waap.Hostname(authority.Hostname()))
	if err != nil {
		return r, fault.Invalid("the host in url is not a valid name").Then("write it as the load balancer's domains have it")
	}
	r.Port = waap.UsualPort(r.Scheme)
	if port := authority.Port(); port != "" {
		r.Port, err = strconv.Atoi(port)
		if err != nil || r.Port < 1 || r.Port > 65535 {
			return r, fault.Invalid("the port in url must be from 1 to 65535").Then("correct it, or leave it out")
		}
	}
	if r.Path == "" {
		r.Path = "/"
	}
	return r, nil
}

// unbracket takes a URL out of the <> that mail and chat put around it.
func unbracket(text string) string {
	if inside, ok := strings.CutPrefix(text, "<"); ok {
		return strings.TrimSuffix(inside, ">")
	}
	return text
}

// CheckListener refuses a request that the site would never serve, and so has no verdict.
func CheckListener(site *waap.Site, r waap.Request) error {
	if site.Err != nil || site.Spec.Takes(r) {
		return nil
	}
	next := "write url with " + site.Spec.BaseURL(r.Domain) + ", as a client or a proxy in front of it would"
	if site.Spec.Redirects(r) {
		return fault.Invalid("%s answers http only with a redirect to https", site.Ref).Then("%s", next)
	}
	scheme, ports := site.Spec.Serves()
	return fault.Invalid("%s takes only %s, on port %s", site.Ref, scheme, prose.List(ports)).Then("%s", next)
}

var (
	methodForm  = regexp.MustCompile(`^[A-Z][A-Z-]{0,19}$`)
	countryForm = regexp.MustCompile(`^(?:COUNTRY[_:])?([A-Z]{2})$`)
	// asnForm takes 64500, AS64500, and NAME(64500) as results print it.
	asnForm    = regexp.MustCompile(`^(?:(?:ASN?)? ?(\d+)|.*\((\d+)\))$`)
	headerForm = regexp.MustCompile(`^\s*(:?[\w!#$%&'*+.^|~-]+)\s*:(.*)$`)
)

// ApplyTo returns a request in which each fact that the description gives, other than its URL,
// replaces what was known.
func (d Described) ApplyTo(r waap.Request) (waap.Request, error) {
	upper := func(text string) string { return strings.ToUpper(strings.TrimSpace(text)) }
	if method := upper(d.Method); method != "" {
		if !methodForm.MatchString(method) || method == "ANY" {
			return r, fault.Invalid("method %.40q is not one HTTP method", d.Method).Then("use one such as GET or POST")
		}
		r.Method = method
	}
	if ip := strings.TrimSpace(d.IP); ip != "" {
		addr, err := parse.Addr(ip)
		if err != nil {
			return r, fault.Invalid("ip %.60q is not one address", ip).Then("use one such as 192.0.2.10")
		}
		if addr != r.IP { // the other facts were about a different client
			r.IP = addr
			r.ASN = 0
			r.Country = ""
			r.User = ""
			r.Threats = nil
			r.FlaggedBy = nil
		}
	}
	if country := upper(d.Country); country != "" {
		m := countryForm.FindStringSubmatch(country)
		if m == nil || m[1] == "UK" {
			return r, fault.Invalid("country %.40q is not an ISO code of two letters", d.Country).Then("use one such as NL or GB")
		}
		r.Country = m[1]
	}
	if asn := upper(d.ASN); asn != "" {
		n, err := strconv.ParseUint(asnForm.ReplaceAllString(asn, "$1$2"), 10, 32)
		if err != nil || n == 0 {
			return r, fault.Invalid("asn %.40q is not the number of an autonomous system", d.ASN).Then("use one such as 64500")
		}
		r.ASN = uint32(n)
	}
	if ja4 := strings.TrimSpace(d.JA4); ja4 != "" {
		r.JA4 = strings.TrimPrefix(strings.ToLower(ja4), "ja4:")
	}
	if len(d.Headers) == 0 {
		return r, nil
	}
	var err error
	r.Headers, err = parseHeaders(d.Headers)
	r.Complete |= waap.FactHeaders
	return r, err
}

func parseHeaders(lines []string) (map[string][]string, error) {
	if len(lines) > maxHeaders {
		return nil, fault.Invalid("headers has %d entries, and the most is %d", len(lines), maxHeaders).Then("give fewer")
	}
	headers := map[string][]string{}
	for i, line := range lines {
		m := headerForm.FindStringSubmatch(strings.TrimSpace(line))
		if m == nil {
			return nil, fault.Invalid("entry %d of headers is not one header", i+1).Then("write each like X-Api-Version: 2")
		}
		name := strings.ToLower(m[1])
		headers[name] = append(headers[name], strings.TrimSpace(m[2]))
	}
	return headers, nil
}

// AsSeenBy returns a described request with the address that a site gives its client. One
// that trusts a header for it takes it from there, and what was said of the sender no
// longer counts. A logged request has that address already.
func AsSeenBy(site *waap.Site, r waap.Request) waap.Request {
	if site.Spec.ClientIPHeaders == nil {
		return r
	}
	names := site.Spec.ClientIPHeaders.Names
	i := slices.IndexFunc(names, func(name string) bool { return len(r.Headers[strings.ToLower(name)]) > 0 })
	if i < 0 {
		return r
	}
	// Of a list of addresses, F5 does not say which counts.
	header := strings.Join(r.Headers[strings.ToLower(names[i])], ",")
	addr, _ := netip.ParseAddr(strings.Trim(header, "[]"))
	addr = addr.Unmap()
	if addr != r.IP {
		r.IP = addr
		r.ASN = 0
		r.Country = ""
	}
	return r
}
