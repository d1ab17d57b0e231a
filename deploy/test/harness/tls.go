package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate is a self-signed certificate for [Host] and for this machine's address.
type Certificate struct{ Dir, CertFile, KeyFile string }

// NewCertificate makes a certificate whose files are named as in a kubernetes.io/tls Secret.
func NewCertificate(t *testing.T) Certificate {
	t.Helper()
	dir := Folder(t, nil)
	c := Certificate{dir, filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")}
	Run(t, "openssl", "req", "-x509", "-days", "1", "-nodes", "-newkey", "rsa:2048", "-out", c.CertFile, "-keyout", c.KeyFile,
		"-subj", "/CN="+Host, "-addext", "subjectAltName=DNS:"+Host+",IP:"+Env(t, "TEST_HOST_ADDRESS"))
	Check(t, os.Chmod(c.KeyFile, 0o644))
	return c
}

// Endpoint returns the endpoint that serves this certificate at an address.
func (c Certificate) Endpoint(address string) Endpoint {
	return Endpoint{"https://" + Host, dialing(address, trusting(c.CertFile))}
}

// Plain returns the endpoint that serves [Host] without TLS at an address.
func Plain(address string) Endpoint {
	return Endpoint{"http://" + Host, dialing(address, &http.Transport{})}
}

// trusting trusts only the certificates in a file, and so none while it is missing.
func trusting(caFile string) *http.Transport {
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(caFile); err == nil {
		roots.AppendCertsFromPEM(pem)
	}
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// dialing connects to one address whatever a URL says, so that [Host] is never looked up.
// Each request has a connection of its own, which a Service may send to any pod.
func dialing(address string, transport *http.Transport) *http.Transport {
	transport.DisableKeepAlives = true
	dialer := net.Dialer{Timeout: 5 * time.Second}
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, network, address)
	}
	return transport
}
