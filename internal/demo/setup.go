// Package demo runs the real server on the simulated tenant, and gives a tour of it.
package demo

import (
	"io"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// Setup returns a server's settings for the sample company, with writes on. It
// drops whatever in s could reach a real tenant or mix with a real server's
// records, and keeps the rest, such as the transport.
func Setup(s config.Settings, version string, stderr io.Writer) (config.Config, service.Options, error) {
	return setupOn(sampleTenant(), s, version, stderr)
}

func sampleTenant() *sim.Tenant {
	tenant := sim.Sample(time.Now())
	tenant.Set(sim.Options{NoRecording: true})
	return tenant
}

func setupOn(tenant *sim.Tenant, s config.Settings, version string, stderr io.Writer) (config.Config, service.Options, error) {
	s.Tenant, _, _ = strings.Cut(sim.Host, ".")
	s.APIURL = "https://" + sim.Host
	s.Namespaces = strings.Join(sim.SampleNamespaces(), ",")
	s.Mode = ""
	s.EnableWrites = ""
	s.TokenFile = ""
	s.Token = ""
	s.Proxy = ""
	s.CABundle = ""
	s.ValkeyURL = ""
	s.ValkeyPassword = ""
	s.OTLPEndpoint = ""
	s.OTLPHeaders = ""
	s.AuditLog = ""
	s.RollbackDir = ""
	s.Guarantees = ""
	s.NotifyURL = ""
	if !s.OverHTTP() {
		s.Token = sim.Token
	}
	c, err := s.Parse()
	// Writes are turned on after Parse, which would otherwise put an audit file and revert
	// records in the state folder.
	c.WriteMode = true
	c.EnableWrites = true
	c.StateDir = ""
	return c, service.Options{Version: version, Transport: tenant.Transport(), Stderr: stderr, Simulated: true}, err
}
