package posture

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A certificate is one that the load balancer presents, and that could be read.
type certificate struct {
	at   Evidence
	name string
	waap.ServedCertificate
}

func (s *subject) findCertificates() {
	for _, served := range s.Spec.Certificates() {
		c := certificate{s.at(served.Path), "the " + served.Source + " certificate", served}
		if served.Source == waap.Uploaded {
			to := served.Ref.Resolve(catalog.Certificate, s.Namespace)
			validity, err := s.Certificate(to)
			if err != nil {
				continue
			}
			c.name = to.String()
			c.Validity = validity
		}
		if c.Condition(s.now) == waap.UnknownExpiry {
			s.unread = append(s.unread, flawAt(c.at, "XC does not say when %s expires", c.name))
		}
		s.certificates = append(s.certificates, c)
	}
}

// certificatesThatAre makes a check for one of the conditions of a certificate.
func certificatesThatAre(condition waap.Condition) func(*subject) []flaw {
	return func(s *subject) (found []flaw) {
		for _, c := range s.certificates {
			if c.Condition(s.now) == condition {
				found = append(found, flawAt(c.at, "%s", c.describe(s.now)))
			}
		}
		return found
	}
}

// describe says how long the certificate lasts or what state it is in, and what it waits for.
func (c certificate) describe(now time.Time) string {
	text := c.name + " is valid until " + day(c.Expires)
	if c.Condition(now) == waap.NotIssued || c.Expires.IsZero() {
		text = c.name + " is in state " + c.State
	}
	if awaits := c.Awaits(now); awaits != "" {
		text += "; " + awaits
	}
	return text
}

func plainHTTP(s *subject) []flaw {
	return s.flawIf(s.Spec.Plain != nil, "http", "the load balancer serves HTTP without TLS")
}

func oldTLS(s *subject) []flaw {
	params, path := s.Spec.Params()
	version := params.Level.OldVersion()
	return s.flawIf(version != "", path+".tls_config", "clients may use "+version)
}

func useHighTLS(d *edit.Draft, s *subject, f flaw) {
	level := "default_security"
	if s.Kind == catalog.CDNLoadBalancer && s.Spec.AutoHTTPS != nil {
		level = "tls_12_plus"
	}
	d.Set(f.at.Path+"."+level, marker())
}

func noRedirect(s *subject) []flaw {
	tls, path := s.Spec.TLS()
	return s.flawIf(tls != nil && !tls.Redirect, path+".http_redirect", "HTTP is not redirected to HTTPS")
}

func turnOnFlag(d *edit.Draft, _ *subject, f flaw) { d.Set(f.at.Path, true) }

func noHSTS(s *subject) []flaw {
	tls, path := s.Spec.TLS()
	return s.flawIf(tls != nil && !tls.HSTS, path+".add_hsts", "XC adds no Strict-Transport-Security header")
}

func turnOnHSTS(d *edit.Draft, s *subject, f flaw) {
	turnOnFlag(d, s, f)
	d.Warn("Browsers remember HSTS, even after a revert. They then refuse plain HTTP to the site, and any certificate that is not valid.")
}
