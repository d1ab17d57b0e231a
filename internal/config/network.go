package config

import (
	"cmp"
	"crypto/x509"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	consoleDomain = ".console.ves.volterra.io"
	stagingDomain = ".staging.volterra.us"
)

var (
	dnsLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?$`)
	hostPort = regexp.MustCompile(`^([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?$`)
)

// baseURL returns the address of the tenant's API.
func (p *parser) baseURL() *url.URL {
	tenant := strings.TrimSuffix(authority(keyword(p.Tenant)), consoleDomain)
	if tenant == "" {
		p.refuse(&p.Tenant, "required: the first part of your console's address, such as acme")
	} else if !dnsLabel.MatchString(tenant) {
		p.refuse(&p.Tenant, "must be a short name such as acme, or its console URL; for another host, also set F5XC_API_URL")
	}
	base := p.url(&p.APIURL, "https")
	if base == nil {
		return &url.URL{Scheme: "https", Host: tenant + consoleDomain}
	}
	path := strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api")
	base = &url.URL{Scheme: base.Scheme, Host: strings.ToLower(base.Host), Path: path}
	for _, domain := range []string{consoleDomain, stagingDomain} {
		owner, isConsole := strings.CutSuffix(strings.TrimSuffix(base.Hostname(), "."), domain)
		if isConsole {
			base.Path = "" // the URL was pasted from a page of the console
			if owner != tenant {
				p.refuse(&p.APIURL, "is the console of another tenant than F5XC_TENANT")
			}
		}
	}
	return base
}

// authority returns the host and port of something that may be a pasted URL.
func authority(value string) string {
	if _, rest, ok := strings.Cut(value, "://"); ok {
		value = rest
	}
	if end := strings.IndexAny(value, "/?#"); end >= 0 {
		return value[:end]
	}
	return value
}

// url returns nil if the setting is empty or bad.
func (p *parser) url(setting *string, schemes ...string) *url.URL {
	value := strings.TrimSpace(*setting)
	if value == "" {
		return nil
	}
	u, err := url.Parse(value)
	switch {
	case err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme):
		p.refuse(setting, "must be a URL that starts with %s://", strings.Join(schemes, ":// or "))
	case u.User != nil && setting != &p.ValkeyURL:
		p.refuse(setting, "must not hold credentials")
	default:
		return u
	}
	return nil
}

// proxy takes the login out before the URL is parsed: a password is often pasted
// unescaped, and a part of it would then be read, and printed, as the host.
func (p *parser) proxy() (*url.URL, secret.Token) {
	var login string
	scheme, rest, _ := strings.Cut(p.Proxy, "://")
	//guard:proxy-login at >= 0 => false
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		login = rest[:at]
		p.Proxy = scheme + "://" + rest[at+1:]
	}
	if unescaped, err := url.PathUnescape(login); err == nil {
		login = unescaped
	}
	return p.url(&p.Proxy, "http", "https"), secret.New(login)
}

func (p *parser) valkeyURL() secret.Token {
	if u := p.url(&p.ValkeyURL, "redis", "rediss", "valkey", "valkeys"); u != nil {
		return secret.New(u.String())
	}
	return secret.Token{}
}

// roots returns the system's certificate authorities with those of the CA bundle, or nil if there is no bundle.
func (p *parser) roots() *x509.CertPool {
	path := strings.TrimSpace(p.CABundle)
	if path == "" {
		return nil
	}
	pem, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		p.refuse(&p.CABundle, "must name a readable file")
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		p.refuse(&p.CABundle, "cannot be added to the system's certificates: %v", err)
	} else if !roots.AppendCertsFromPEM(pem) {
		p.refuse(&p.CABundle, "the file holds no PEM certificate")
	}
	return roots
}

func (p *parser) otlpEndpoint() *url.URL {
	const traces = "/v1/traces"
	u := p.url(&p.OTLPEndpoint, "http", "https")
	if u != nil {
		u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), traces) + traces
	}
	return u
}

func (p *parser) otlpHeaders() map[string]secret.Token {
	headers := map[string]secret.Token{}
	for item := range strings.SplitSeq(p.OTLPHeaders, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		name, value, ok := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(value)
		if !ok || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			p.refuse(&p.OTLPHeaders, "must be a comma list of name=value, with a percent sign written %%25")
			break
		}
		headers[name] = secret.New(value)
	}
	return headers
}

// listener checks the settings that depend on the transport.
func (p *parser) listener(c *Config) {
	host := cmp.Or(strings.Trim(keyword(p.BindHost), "[]"), "127.0.0.1")
	port := p.number(&p.BindPort, bounds{fallback: 8765, least: 0, most: 65535})
	c.BindAddress = net.JoinHostPort(host, strconv.Itoa(port))
	for _, item := range list(p.AllowedHosts) {
		item = authority(item)
		if !hostPort.MatchString(item) {
			p.refuse(&p.AllowedHosts, "must be a comma list of host names, each with or without a port; no wildcards")
		}
		c.AllowedHosts = append(c.AllowedHosts, item)
	}
	for _, item := range list(p.AllowedOrigins) {
		scheme, _, ok := strings.Cut(item, "://")
		if !ok || !hostPort.MatchString(authority(item)) {
			p.refuse(&p.AllowedOrigins, "must be a comma list of origins such as https://app.example.com; no wildcards")
		}
		c.AllowedOrigins = append(c.AllowedOrigins, scheme+"://"+authority(item))
	}
	c.AddressHeader = strings.TrimSpace(p.AddressHeader)
	if c.AddressHeader != "" && !dnsLabel.MatchString(keyword(c.AddressHeader)) {
		p.refuse(&p.AddressHeader, "must be the name of one header, such as X-Forwarded-For")
	}
	exposed := p.flag(&p.AllowNonLoopback)

	if !c.HTTP {
		return
	}
	if _, _, err := net.SplitHostPort(host); err == nil {
		p.refuse(&p.BindHost, "must be an address alone; the port goes in F5XC_MCP_BIND_PORT")
		return
	}
	if !Loopback(host) && !exposed {
		p.refuse(&p.BindHost, "is not loopback, which needs F5XC_MCP_ALLOW_NON_LOOPBACK_BIND=true and TLS in front of the server")
	}
	if !Loopback(host) && c.AllowedHosts == nil {
		p.refuse(&p.AllowedHosts, "required off loopback: the host names that clients use")
	}
}

// Loopback reports whether a host name or address is this machine's own.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && addr.IsLoopback())
}
