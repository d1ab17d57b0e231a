// Command simtenant serves the simulated tenant's sample company over TLS, for
// trying the server from a container, a cluster or another client. It prints its
// URL on stdout, and the API tokens that it accepts on stderr.
package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// settings are what the flags say.
type settings struct {
	listen, san, caOut string
	limit              sim.APILimit
	latency            time.Duration
	sites              int
}

func main() {
	var s settings
	flag.StringVar(&s.listen, "listen", "127.0.0.1:0", "`address` to listen on")
	flag.StringVar(&s.san, "san", "", "comma-separated `names` and IP addresses to put in the certificate, besides loopback")
	flag.StringVar(&s.caOut, "ca-out", "", "`file` to write the self-signed certificate to")
	flag.IntVar(&s.limit.PerMinute, "limit", 0, "`requests` a minute that each endpoint accepts; 0 for no limit")
	flag.IntVar(&s.limit.Burst, "burst", sim.TypicalLimit.Burst, "`requests` that each endpoint accepts at once, with -limit")
	flag.BoolVar(&s.limit.NoRetryAfter, "no-retry-after", false, "refuse requests over the limit without a Retry-After header")
	flag.DurationVar(&s.latency, "latency", 0, "`time` that each request takes, such as 200ms")
	flag.IntVar(&s.sites, "sites", 0, "`number` of load balancers to add to the namespace staging, from storefront-000 on")
	flag.Parse()

	fmt.Fprintln(os.Stderr, "API tokens:", sim.Token, sim.OtherToken)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "simtenant:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. The certificate is on disk before the URL is printed.
func run(ctx context.Context, s settings, stdout io.Writer) error {
	cert, err := selfSigned("localhost,127.0.0.1,::1," + s.san)
	if err != nil {
		return fmt.Errorf("making a certificate: %w", err)
	}
	if s.caOut != "" {
		block := &pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}
		if err := os.WriteFile(s.caOut, pem.EncodeToMemory(block), 0o644); err != nil { //nolint:gosec // public, and read by containers as another user
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	if _, err := fmt.Fprintf(stdout, "https://%s\n", listener.Addr()); err != nil {
		return err
	}

	tenant := sim.Sample(time.Now())
	tenant.Set(sim.Options{ListsIncludeShared: true, NoRecording: true, Latency: s.latency})
	tenant.SetLimit(s.limit)
	for i := range s.sites {
		name := fmt.Sprintf("storefront-%03d", i)
		tenant.Put(catalog.HTTPLoadBalancer, "staging", name, fmt.Sprintf(`{"domains":["%s.example.com"],"http":{"port":80},"disable_waf":{}}`, name))
	}
	server := &http.Server{
		Handler:           tenant,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{cert}},
		ReadHeaderTimeout: 10 * time.Second,
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stopWatching()
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// selfSigned makes a certificate for some comma-separated host names and IP addresses.
func selfSigned(names string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: sim.Host},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 30),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(names, ",", " ")) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
