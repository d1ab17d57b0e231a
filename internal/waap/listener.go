package waap

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Listener is how clients reach an HTTP, TCP or CDN load balancer: the part of
// its spec about TLS and certificates.
type Listener struct {
	Plain     *Marker `json:"http"`
	HTTPS     *TLS    `json:"https"`
	AutoHTTPS *TLS    `json:"https_auto_cert"`
	TCP       *TLS    `json:"tls_tcp"`
	AutoTCP   *TLS    `json:"tls_tcp_auto_cert"`

	NotAdvertised *Marker `json:"do_not_advertise"`
	State         string  `json:"state"`
	CertState     string  `json:"cert_state"`
	AutoCert      struct {
		State   string      `json:"auto_cert_state"`
		Expires Time        `json:"auto_cert_expiry"`
		Subject string      `json:"auto_cert_subject"`
		Issuer  string      `json:"auto_cert_issuer"`
		Records []DNSRecord `json:"dns_records"`
	} `json:"auto_cert_info"`
	Expirations []Time `json:"downstream_tls_certificate_expiration_timestamps"`
}

// A DNSRecord is one that XC needs in order to issue a certificate.
type DNSRecord struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

// TLS is a listener that encrypts. Where its settings stand depends on the kind of
// load balancer and on where the certificates come from.
type TLS struct {
	Redirect bool       `json:"http_redirect"`
	HSTS     bool       `json:"add_hsts"`
	Level    TLSLevel   `json:"tls_config"`
	Uploaded *TLSParams `json:"tls_cert_params"`
	Inline   *TLSParams `json:"tls_parameters"`
	CDN      struct {
		Uploaded *TLSParams `json:"tls_cert_params"`
		Inline   *TLSParams `json:"tls_inline_params"`
	} `json:"tls_cert_options"`
}

// TLSParams hold certificates that the tenant supplied.
type TLSParams struct {
	Level    TLSLevel      `json:"tls_config"`
	Uploaded []Reference   `json:"certificates"`
	Inline   []Certificate `json:"tls_certificates"`
}

// A TLSLevel with no member set is XC's high level.
type TLSLevel struct {
	Medium *Marker `json:"medium_security"`
	Low    *Marker `json:"low_security"`
	Custom struct {
		MinVersion string `json:"min_version"`
	} `json:"custom_security"`
}

// AllowsOldVersions reports whether a client may use TLS 1.0 or 1.1.
func (l TLSLevel) AllowsOldVersions() bool {
	return l.Medium != nil || l.Low != nil || slices.Contains([]string{"TLSv1_0", "TLSv1_1"}, l.Custom.MinVersion)
}

// TLS returns the listener that encrypts and its member's name, or nil.
func (l Listener) TLS() (*TLS, string) {
	switch {
	case l.AutoHTTPS != nil:
		return l.AutoHTTPS, "https_auto_cert"
	case l.AutoTCP != nil:
		return l.AutoTCP, "tls_tcp_auto_cert"
	case l.TCP != nil:
		return l.TCP, "tls_tcp"
	}
	return l.HTTPS, "https"
}

// Params returns the listener's level and supplied certificates, and their path.
func (l Listener) Params() (TLSParams, string) {
	switch tls, path := l.TLS(); {
	case tls == nil:
		return TLSParams{}, ""
	case tls.Uploaded != nil:
		return *tls.Uploaded, path + ".tls_cert_params"
	case tls.Inline != nil:
		return *tls.Inline, path + ".tls_parameters"
	case tls.CDN.Uploaded != nil:
		return *tls.CDN.Uploaded, path + ".tls_cert_options.tls_cert_params"
	case tls.CDN.Inline != nil:
		return *tls.CDN.Inline, path + ".tls_cert_options.tls_inline_params"
	default:
		return TLSParams{Level: tls.Level}, path
	}
}

// Where a certificate comes from.
const (
	Automatic = "automatic"
	Uploaded  = "uploaded"
	Inline    = "inline"
)

// A ServedCertificate is one that a load balancer presents.
type ServedCertificate struct {
	Source, Path string
	// Ref names the object that has the validity of an uploaded certificate.
	Ref Reference
	Validity
}

// Validity says whom a certificate is for, and until when.
type Validity struct {
	Subject string `json:"subject,omitempty"`
	Issuer  string `json:"issuer,omitempty"`
	// Expires is zero if XC does not say.
	Expires time.Time `json:"expires,omitzero"`
	// State is XC's word for how far an automatic certificate has got.
	State string `json:"state,omitempty"`
}

// Certificates returns those that the listener presents.
func (l Listener) Certificates() []ServedCertificate {
	params, path := l.Params()
	if l.AutoHTTPS != nil || l.AutoTCP != nil {
		auto := l.AutoCert
		return []ServedCertificate{{Source: Automatic, Path: path, Validity: Validity{
			auto.Subject, auto.Issuer, cmp.Or(auto.Expires.Time, earliest(l.Expirations)), cmp.Or(l.CertState, auto.State),
		}}}
	}
	var served []ServedCertificate
	for i, ref := range params.Uploaded {
		served = append(served, ServedCertificate{Source: Uploaded, Path: fmt.Sprintf("%s.certificates[%d]", path, i), Ref: ref})
	}
	for i, inline := range params.Inline {
		validity := inline.Validity()
		validity.Expires = cmp.Or(validity.Expires, earliest(l.Expirations))
		served = append(served, ServedCertificate{Source: Inline, Path: fmt.Sprintf("%s.tls_certificates[%d]", path, i), Validity: validity})
	}
	return served
}

func earliest(times []Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t.Time
		}
	}
	return first
}

// Certificate is the spec of a certificate, or one inline in a load balancer.
// It leaves out the key.
type Certificate struct {
	URL   string `json:"certificate_url"`
	Infos []struct {
		Name    string `json:"common_name"`
		Issuer  string `json:"issuer"`
		Expires Time   `json:"expiry"`
	} `json:"infos"`
	HTTPUsers []Reference `json:"http_loadbalancers"`
	TCPUsers  []Reference `json:"tcp_loadbalancers"`
}

// Validity describes the leaf, as XC does or else as the certificate itself does.
func (c Certificate) Validity() Validity {
	if len(c.Infos) > 0 && !c.Infos[0].Expires.IsZero() {
		return Validity{Subject: "CN=" + c.Infos[0].Name, Issuer: c.Infos[0].Issuer, Expires: c.Infos[0].Expires.Time}
	}
	text, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(c.URL, "string:///")) // what is not PEM has no validity
	if block, _ := pem.Decode(text); block != nil {
		if leaf, err := x509.ParseCertificate(block.Bytes); err == nil {
			return Validity{Subject: leaf.Subject.String(), Issuer: leaf.Issuer.String(), Expires: leaf.NotAfter}
		}
	}
	return Validity{}
}
