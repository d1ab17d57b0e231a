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
)

func main() {
	listen := flag.String("listen", "127.0.0.1:0", "`address` to listen on")
	san := flag.String("san", "", "comma-separated `names` and IP addresses to put in the certificate, besides loopback")
	caOut := flag.String("ca-out", "", "`file` to write the self-signed certificate to")
	flag.Parse()

	fmt.Fprintln(os.Stderr, "API tokens:", sim.Token, sim.OtherToken)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *listen, *san, *caOut, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "simtenant:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. The certificate is on disk before the URL is printed.
func run(ctx context.Context, listen, san, caOut string, stdout io.Writer) error {
	cert, err := selfSigned("localhost,127.0.0.1,::1," + san)
	if err != nil {
		return fmt.Errorf("making a certificate: %w", err)
	}
	if caOut != "" {
		block := &pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}
		if err := os.WriteFile(caOut, pem.EncodeToMemory(block), 0o644); err != nil { //nolint:gosec // public, and read by containers as another user
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	if _, err := fmt.Fprintf(stdout, "https://%s\n", listener.Addr()); err != nil {
		return err
	}

	tenant := sim.Sample(time.Now())
	tenant.Set(sim.Options{ListsIncludeShared: true, NoRecording: true})
	server := &http.Server{
		Handler:           tenant,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{cert}},
		ReadHeaderTimeout: 10 * time.Second,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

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
