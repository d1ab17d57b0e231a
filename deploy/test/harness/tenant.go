package harness

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Token is that of the simulated tenant's user secops@example.com.
const Token = "simulated-secops-token"

// Tenant is a running cmd/simtenant.
type Tenant struct {
	URL    string
	CAFile string
	client *http.Client
}

// StartTenant builds and starts a simulated tenant for this test alone, with any more flags.
func StartTenant(t *testing.T, flags ...string) Tenant {
	t.Helper()
	dir := Folder(t, nil)
	address := FreeAddress(t)
	program := filepath.Join(dir, "simtenant")
	tenant := Tenant{URL: "https://" + address, CAFile: filepath.Join(dir, "ca.crt")}
	Run(t, "go", "-C", Root, "build", "-o", program, "./cmd/simtenant")
	Start(t, program, append([]string{"-listen", address, "-san", Env(t, "TEST_HOST_ADDRESS"), "-ca-out", tenant.CAFile}, flags...)...)
	Eventually(t, func() error {
		tenant.client = &http.Client{Transport: trusting(tenant.CAFile)}
		_, err := Status(t, tenant.client, tenant.URL)
		return err
	})
	Check(t, os.Chmod(tenant.CAFile, 0o644))
	return tenant
}

// Send makes one request of the tenant as its user, as XC's console would, and returns the reply.
func (x Tenant) Send(t *testing.T, method, path, body string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, x.URL+path, strings.NewReader(body))
	Check(t, err)
	request.Header.Set("Authorization", "APIToken "+Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := x.client.Do(request)
	Check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	Check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %d %s", method, path, response.StatusCode, reply)
	}
	return reply
}

// WantMode asks the tenant itself whether the firewall prod/api-waf is in this mode.
func (x Tenant) WantMode(t *testing.T, mode string) {
	t.Helper()
	body := x.Send(t, http.MethodGet, "/api/config/namespaces/prod/app_firewalls/api-waf", "")
	if Decode[struct{ Spec map[string]any }](t, body).Spec[mode] == nil {
		t.Fatalf("the firewall is not in %s mode: %s", mode, body)
	}
}
