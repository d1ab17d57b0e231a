package waap

import (
	"strconv"
	"strings"
)

// Listener is how clients reach an HTTP, TCP or CDN load balancer: the part of
// its spec about TLS and certificates.
type Listener struct {
	Plain     *PortChoice `json:"http"`
	HTTPS     *TLS        `json:"https"`
	AutoHTTPS *TLS        `json:"https_auto_cert"`
	TCP       *TLS        `json:"tls_tcp"`
	AutoTCP   *TLS        `json:"tls_tcp_auto_cert"`

	NotAdvertised *Marker `json:"do_not_advertise"`
	Advertised    struct {
		Where []Advertisement `json:"advertise_where"`
	} `json:"advertise_custom"`
	State     string `json:"state"`
	CertState string `json:"cert_state"`
	AutoCert  struct {
		State   string      `json:"auto_cert_state"`
		Expires Time        `json:"auto_cert_expiry"`
		Subject string      `json:"auto_cert_subject"`
		Issuer  string      `json:"auto_cert_issuer"`
		Records []DNSRecord `json:"dns_records"`
	} `json:"auto_cert_info"`
	Expirations []Time `json:"downstream_tls_certificate_expiration_timestamps"`
}

// An Advertisement is a place at which a load balancer listens, perhaps on ports of its own.
type Advertisement struct {
	PortChoice
	Public *Marker `json:"advertise_on_public"`
}

// A PortChoice is one port, or several such as "80,8000-9000".
type PortChoice struct {
	Number int    `json:"port"`
	Ranges string `json:"port_ranges"`
}

// ranges returns each port or range of ports, or nil if none is set.
func (p PortChoice) ranges() []string {
	switch {
	case p.Number != 0:
		return []string{strconv.Itoa(p.Number)}
	case p.Ranges != "":
		return strings.Split(strings.ReplaceAll(p.Ranges, " ", ""), ",")
	}
	return nil
}

// A DNSRecord is one that XC needs in order to issue a certificate.
type DNSRecord struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

// String writes the record as a zone file does.
func (r DNSRecord) String() string { return r.Name + " " + r.Type + " " + r.Value }

// TLS is a listener that encrypts. Where its settings stand depends on the kind of
// load balancer and on where the certificates come from.
type TLS struct {
	PortChoice
	Redirect bool       `json:"http_redirect"`
	HSTS     bool       `json:"add_hsts"`
	RawPaths *Marker    `json:"disable_path_normalize"`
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
	// FromTLS11 is the lower of a CDN load balancer's two levels.
	FromTLS11 *Marker `json:"tls_11_plus"`
	Custom    struct {
		MinVersion string `json:"min_version"`
	} `json:"custom_security"`
}

// OldVersion returns the oldest version that a client may use, if that is TLS 1.0 or 1.1.
// Otherwise it returns "".
func (l TLSLevel) OldVersion() string {
	const (
		tls10 = "TLSv1_0"
		tls11 = "TLSv1_1"
	)
	switch {
	case l.Medium != nil, l.Low != nil, l.Custom.MinVersion == tls10:
		return tls10
	case l.FromTLS11 != nil, l.Custom.MinVersion == tls11:
		return tls11
	}
	return ""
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
	tls, path := l.TLS()
	switch {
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
