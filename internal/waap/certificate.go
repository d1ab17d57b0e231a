package waap

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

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
	// records prove to the issuer of an automatic certificate who owns the domains. XC gives
	// none where it runs the DNS zone itself.
	records []DNSRecord
}

// AwaitedRecords returns the DNS records without which XC cannot issue or renew an automatic
// certificate, if it is due and has not done so.
func (c ServedCertificate) AwaitedRecords(now time.Time) []DNSRecord {
	condition := c.Condition(now)
	if c.State == issued && (condition == Valid || condition == UnknownExpiry) {
		return nil
	}
	return c.records
}

// Awaits puts [ServedCertificate.AwaitedRecords] in a clause, or returns "".
func (c ServedCertificate) Awaits(now time.Time) string {
	records := c.AwaitedRecords(now)
	if len(records) == 0 {
		return ""
	}
	return "XC needs DNS to have " + prose.Few(prose.Each(records, DNSRecord.String))
}

// issued is the state of an automatic certificate that needs nothing.
const issued = "CertificateValid"

// Validity says whom a certificate is for, and until when.
type Validity struct {
	Subject string `json:"subject,omitempty"`
	Issuer  string `json:"issuer,omitempty"`
	// Expires is zero if XC does not say.
	Expires time.Time `json:"expires,omitzero"`
	// State is XC's word for how far an automatic certificate has got.
	State string `json:"state,omitempty"`
}

// A Condition says whether a certificate needs attention.
type Condition string

// The conditions.
const (
	Expired       Condition = "expired"
	NotIssued     Condition = "not_issued"
	Expiring      Condition = "expiring"
	UnknownExpiry Condition = "unknown"
	Valid         Condition = "valid"
)

// Condition says whether the certificate needs attention. It is expiring in its last 30 days,
// or in its last 14 if it is an automatic one, which XC should renew itself.
func (v Validity) Condition(now time.Time) Condition {
	isAutomatic := v.State != "" // no other certificate has a state
	days := 30
	if isAutomatic {
		days = 14
	}
	switch {
	case v.State == "CertificateExpired", !v.Expires.IsZero() && !v.Expires.After(now):
		return Expired
	case v.State == "CertificateInvalid", v.Expires.IsZero() && isAutomatic && v.State != issued:
		return NotIssued
	case v.Expires.IsZero():
		return UnknownExpiry
	case v.Expires.Before(now.AddDate(0, 0, days)):
		return Expiring
	}
	return Valid
}

// Certificates returns those that the listener presents.
func (l Listener) Certificates() []ServedCertificate {
	params, path := l.Params()
	if l.AutoHTTPS != nil || l.AutoTCP != nil {
		auto := l.AutoCert
		validity := Validity{
			Subject: auto.Subject,
			Issuer:  auto.Issuer,
			Expires: cmp.Or(auto.Expires.Time, earliest(l.Expirations)),
			State:   cmp.Or(l.CertState, auto.State),
		}
		return []ServedCertificate{{Source: Automatic, Path: path, Validity: validity, records: auto.Records}}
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

func (c *Certificate) compile(*compiler) any { return c.Validity() }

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
