package harness

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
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

// StartTenant builds and starts a simulated tenant for this test alone.
func StartTenant(t *testing.T) Tenant {
	t.Helper()
	dir, address := Folder(t, nil), FreeAddress(t)
	program := filepath.Join(dir, "simtenant")
	tenant := Tenant{URL: "https://" + address, CAFile: filepath.Join(dir, "ca.crt")}
	Run(t, "go", "-C", Root, "build", "-o", program, "./cmd/simtenant")
	Start(t, program, "-listen", address, "-san", Env(t, "TEST_HOST_ADDRESS"), "-ca-out", tenant.CAFile)
	Eventually(t, func() error {
		tenant.client = &http.Client{Transport: trusting(tenant.CAFile)}
		_, err := Status(t, tenant.client, tenant.URL)
		return err
	})
	Check(t, os.Chmod(tenant.CAFile, 0o644))
	return tenant
}

// WantMode asks the tenant itself whether the firewall prod/api-waf is in this mode.
func (x Tenant) WantMode(t *testing.T, mode string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, x.URL+"/api/config/namespaces/prod/app_firewalls/api-waf", nil)
	Check(t, err)
	request.Header.Set("Authorization", "APIToken "+Token)
	response, err := x.client.Do(request)
	Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Check(t, err)
	if Decode[struct{ Spec map[string]any }](t, body).Spec[mode] == nil {
		t.Fatalf("the firewall is not in %s mode: %s", mode, body)
	}
}
