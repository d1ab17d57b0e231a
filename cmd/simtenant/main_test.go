package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestServesTheSampleUnderTheCertificateThatItWrites(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	printed, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, settings{listen: "127.0.0.1:0", san: "tenant.example.com, 192.0.2.1", caOut: caFile}, stdout)
		_ = stdout.Close()
	}()
	defer func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	}()

	var base string
	if _, err := fmt.Fscanln(printed, &base); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	if text, err := os.ReadFile(caFile); err != nil || !roots.AppendCertsFromPEM(text) {
		t.Fatalf("no certificate in %s: %v", caFile, err)
	}
	for _, name := range []string{"127.0.0.1", "tenant.example.com", "192.0.2.1"} {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, base+catalog.HTTPLoadBalancer.Get().Path("prod", "shop"), nil)
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "APIToken "+sim.Token)
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: name}, DisableKeepAlives: true}
		rsp, err := transport.RoundTrip(req)
		if err != nil {
			t.Fatalf("as %s: %v", name, err)
		}
		if err := rsp.Body.Close(); err != nil || rsp.StatusCode != http.StatusOK {
			t.Errorf("as %s: status %d, error %v", name, rsp.StatusCode, err)
		}
	}
}
