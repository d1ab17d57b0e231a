package config

import (
	"crypto/x509"
	"errors"
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// approval checks the settings of the approval page and of a second approval.
func (p *parser) approval(c *Config) {
	public := p.publicURL()
	if c.HTTP {
		c.PublicURL = public
	}
	c.SecondApproval = p.choice(&p.SecondApproval, "off", "high", "all")
	approvers := list(p.Approvers)
	for i, item := range approvers {
		address, err := mail.ParseAddress(item)
		if err != nil {
			p.refuse(&p.Approvers, "item %d is not an e-mail address; list each one, with commas between", i+1)
		} else if c.SecondApproval != "off" {
			c.Approvers = append(c.Approvers, address.Address)
		}
	}
	if approvers != nil && keyword(p.SecondApproval) == "" {
		p.refuse(&p.SecondApproval, "required with F5XC_MCP_APPROVERS, who are otherwise never asked: high, all or off")
	}
	webhook := p.url(&p.NotifyURL, "https")
	if webhook != nil && keyword(p.SecondApproval) == "" {
		p.refuse(&p.NotifyURL, "needs F5XC_MCP_SECOND_APPROVAL: it is told only of plans that wait for a second person")
	}
	if c.SecondApproval == "off" {
		return
	}
	if webhook != nil {
		c.NotifyURL = secret.New(webhook.String())
	}
	//guard:second-needs-http !c.HTTP => false
	if !c.HTTP {
		p.refuse(&p.SecondApproval, "needs F5XC_MCP_TRANSPORT=streamable-http: over stdio the requester owns the settings, and could turn it off")
	}
	if strings.TrimSpace(p.PublicURL) == "" {
		p.refuse(&p.PublicURL, "required with F5XC_MCP_SECOND_APPROVAL: the address at which approvers reach this server")
	}
	if approvers == nil {
		p.refuse(&p.Approvers, "required with F5XC_MCP_SECOND_APPROVAL: the XC e-mail addresses of those who may give it")
	}
}

func (p *parser) publicURL() *url.URL {
	if keyword(p.PublicURL) == "" {
		return nil
	}
	server, problem := ServerURL(p.PublicURL)
	if problem != "" {
		p.refuse(&p.PublicURL, "%s", problem)
	}
	return server
}

// ParseClient returns only the settings that are needed to call a shared server.
func (s Settings) ParseClient() (secret.Token, *x509.CertPool, error) {
	p := &parser{Settings: &s}
	token := p.userToken()
	roots := p.roots()
	return token, roots, errors.Join(p.problems...)
}

// pathPrefix matches a path that needs no escaping in a URL, a route or a page.
var pathPrefix = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

// ServerURL reads the address of a server, or says what keeps passkeys from working there.
// The result has its host in lower case and no default port, as a browser writes an origin.
// A final /mcp or /approve is removed, so https://waap.example.com/mcp gives https://waap.example.com.
func ServerURL(address string) (server *url.URL, problem string) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || !hostPort.MatchString(strings.ToLower(u.Host)) || u.User != nil {
		return nil, "must be an address such as https://waap.example.com"
	}
	u.Host = strings.ToLower(u.Host)
	path := strings.TrimRight(u.Path, "/")
	last := strings.LastIndex(path, "/")
	if last >= 0 && slices.Contains([]string{"/mcp", "/approve"}, strings.ToLower(path[last:])) {
		path = path[:last]
	}
	_, err = netip.ParseAddr(u.Hostname())
	isIP := err == nil
	local := u.Hostname() == "localhost"
	switch {
	case isIP, !local && !strings.Contains(u.Hostname(), "."):
		return nil, "must have a full host name, or localhost: a passkey is bound to one"
	case u.Scheme != "https" && (u.Scheme != "http" || !local):
		return nil, "must start with https://, unless its host is localhost"
	case path == "/mcp" || path == "/approve":
		return nil, "must not have /mcp or /approve twice"
	case !pathPrefix.MatchString(path):
		return nil, "must have a plain path such as /tools/waap, of letters, digits and . _ ~ -"
	}
	usualPort := map[string]string{"https": ":443", "http": ":80"}[u.Scheme]
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(u.Host, usualPort), Path: path}, ""
}
