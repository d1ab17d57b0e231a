// Package viewtest gives a test one call's view of a simulated tenant, with no server between them.
package viewtest

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// New returns a view of some namespaces, with the default limits.
func New(t testing.TB, simulated *sim.Tenant, namespaces ...string) *tenant.View {
	t.Helper()
	settings := config.Settings{Tenant: "acme-corp", APIURL: "https://" + sim.Host, Namespaces: strings.Join(namespaces, ","), Token: sim.Token}
	c, err := settings.Parse()
	if err != nil {
		t.Fatal(err)
	}
	client := xc.NewClient(c, simulated.Transport(), "test")
	return &tenant.View{XC: client.Reader(c.Token), Now: time.Now().UTC(), Limits: c.Limits}
}
