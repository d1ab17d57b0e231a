package config

import (
	"crypto/x509"
	"errors"
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// approval checks the settings of the approval page and of a second approval.
func (p *parser) approval(c *Config) {
	if public := p.publicURL(); c.HTTP {
		c.PublicURL = public
	}
	c.SecondApproval = p.choice(&p.SecondApproval, "off", "high", "all")
	approvers := list(p.Approvers)
	for i, item := range approvers {
		if address, err := mail.ParseAddress(item); err != nil {
			p.refuse(&p.Approvers, "item %d is not an e-mail address; list each one, with commas between", i+1)
		} else if c.SecondApproval != "off" {
			c.Approvers = append(c.Approvers, address.Address)
		}
	}
	if approvers != nil && keyword(p.SecondApproval) == "" {
		p.refuse(&p.SecondApproval, "required with F5XC_MCP_APPROVERS, who are otherwise never asked: high, all or off")
	}
	if c.SecondApproval == "off" {
		return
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
	origin, problem := PageOrigin(p.PublicURL)
	if problem != "" {
		p.refuse(&p.PublicURL, "%s", problem)
	}
	return origin
}

// ParseClient returns the little that it takes to call a shared server.
func (s Settings) ParseClient() (secret.Token, *x509.CertPool, error) {
	p := &parser{Settings: &s}
	token, roots := p.token(false), p.roots()
	return token, roots, errors.Join(p.problems...)
}

// PageOrigin reads a server's address as a browser would write its origin, or says what
// keeps passkeys from working there.
func PageOrigin(address string) (origin *url.URL, problem string) {
	if address = keyword(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || !hostPort.MatchString(u.Host) || u.User != nil {
		return nil, "must be an address such as https://waap.example.com"
	}
	_, notIP := netip.ParseAddr(u.Hostname())
	switch local := u.Hostname() == "localhost"; {
	case notIP == nil, !local && !strings.Contains(u.Hostname(), "."):
		return nil, "must have a full host name, or localhost: a passkey is bound to one"
	case u.Scheme != "https" && (u.Scheme != "http" || !local):
		return nil, "must start with https://, unless its host is localhost"
	case !slices.Contains([]string{"", "/mcp", "/approve"}, strings.TrimRight(u.Path, "/")):
		return nil, "must have no path: the page is at /approve"
	}
	usualPort := map[string]string{"https": ":443", "http": ":80"}[u.Scheme]
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(u.Host, usualPort)}, ""
}
