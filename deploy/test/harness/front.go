package harness

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

// Behind returns the tenant as it is reached through a proxy. intercept sees each request
// first, and reports whether it has answered it.
func (x Tenant) Behind(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool) Tenant {
	t.Helper()
	target, err := url.Parse(x.URL)
	Check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = x.client.Transport
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	Check(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	return Tenant{URL: front.URL, CAFile: caFile, client: front.Client()}
}
