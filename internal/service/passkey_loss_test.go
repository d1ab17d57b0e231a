package service

import (
	"io"
	"os"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

//proves:passkeys-spare confirmation: Removing the default state folder between runs does not bring back the form
func TestALostStateFolderDoesNotBringBackTheForm(t *testing.T) {
	for _, name := range []string{"HOME", "LOCALAPPDATA", "APPDATA"} {
		t.Setenv(name, t.TempDir())
	}
	for name, value := range map[string]string{
		"XDG_STATE_HOME": "", "XDG_CONFIG_HOME": "", "F5XC_TENANT": "acme", "F5XC_ALLOWED_NAMESPACES": "prod", "F5XC_API_TOKEN": "made-up-token",
	} {
		t.Setenv(name, value)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, err := config.FromEnvironment().Parse()
	check(err)
	ann := identity.User{Tenant: "acme", Email: "ann@example.com"}

	first, err := Open(t.Context(), c, Options{Stderr: io.Discard})
	check(err)
	check(first.approvals.Passkeys.Add(t.Context(), passkey.AccountOf(ann), passkey.Key{ID: "k"}, "", nil))
	check(first.Close())
	check(os.RemoveAll(c.StateDir))

	second, err := Open(t.Context(), c, Options{Stderr: io.Discard})
	check(err)
	t.Cleanup(func() { _ = second.Close() })
	if _, err := second.approvals.HasPasskey(t.Context(), plan.PersonOf(ann)); !fault.Is(err, fault.StateUnavailable) {
		t.Fatalf("the loss went unnoticed: %v", err)
	}
	_, err = second.RestorePasskeys(t.Context(), false)
	check(err)
	if has, err := second.approvals.HasPasskey(t.Context(), plan.PersonOf(ann)); !has {
		t.Errorf("the passkey was not restored: %v", err)
	}
}
