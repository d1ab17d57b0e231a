// Package servertest runs the real server against a simulated tenant, and drives
// it with a real MCP client. When a test ends, every request that the tenant
// received is checked against F5's OpenAPI files.
package servertest

import (
	"bytes"
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

// A Pairing is a transport and a protocol era.
type Pairing struct {
	Name     string
	HTTP     bool
	Protocol string
}

// The pairings.
var (
	StdioModern = Pairing{"stdio-modern", false, "2026-07-28"}
	StdioOlder  = Pairing{"stdio-older", false, "2025-11-25"}
	HTTPModern  = Pairing{"http-modern", true, "2026-07-28"}
	HTTPOlder   = Pairing{"http-older", true, "2025-11-25"}
)

// EachPairing runs test in all four, concurrently.
func EachPairing(t *testing.T, test func(*testing.T, Pairing)) {
	t.Helper()
	for _, pairing := range []Pairing{StdioModern, StdioOlder, HTTPModern, HTTPOlder} {
		t.Run(pairing.Name, func(t *testing.T) {
			t.Parallel()
			test(t, pairing)
		})
	}
}

// Bulky skips, under -short, a test that repeats one path over much data.
func Bulky(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too much data for -short")
	}
}

// Setup is what an [Option] may change. It starts with writes on, the sample
// company's namespaces, and no quota that a test would meet by accident.
type Setup struct {
	config.Settings
	Pairing Pairing
	// Extra tools are registered beside those that the settings enable.
	Extra []tool.Tool
	// Stderr, if set, sees the server's log and audit trail first, and may fail.
	Stderr io.Writer

	inProcess, inMemory bool
}

// An Option changes the setup.
type Option func(*Setup)

// Over chooses the pairing; the default is [StdioModern].
func Over(pairing Pairing) Option { return func(s *Setup) { s.Pairing = pairing } }

// Namespaces sets F5XC_ALLOWED_NAMESPACES.
func Namespaces(names ...string) Option {
	return func(s *Setup) { s.Namespaces = strings.Join(names, ",") }
}

// InProcess reaches the tenant without a socket and keeps no audit file, so that a server
// over stdio can run under testing/synctest.
func InProcess(s *Setup) {
	s.inProcess = true
	s.Stderr = io.Discard
}

// InMemory is [InProcess], and keeps plans and revert records off the disk too, unless
// RollbackDir is set.
func InMemory(s *Setup) {
	InProcess(s)
	s.inMemory = true
}

// A Server is a running server. Its own Client is connected as [sim.Token].
type Server struct {
	*Client
	Tenant *sim.Tenant
	// Service is what lies behind MCP, for a test that plays another door.
	Service *service.Service
	// URL is the base of /mcp and the probes, over HTTP.
	URL string
	// Stop shuts the server down as a signal would, and waits for it.
	Stop func()

	t      testing.TB
	setup  Setup
	server *mcpserver.Server
	stderr lockedBuffer
	// serve runs a transport until Stop.
	serve func(func(context.Context) error)
}

// New starts a server that reaches tenant over TLS on loopback.
func New(t testing.TB, tenant *sim.Tenant, options ...Option) *Server {
	t.Helper()
	s := &Server{Tenant: tenant, t: t, setup: Setup{Pairing: StdioModern, Settings: config.Settings{
		Tenant: "acme-corp", Namespaces: strings.Join(sim.SampleNamespaces(), ","), Token: sim.Token,
		Mode: "write", EnableWrites: "true", Rate: "1000000", GlobalRate: "1000000", LoopThreshold: "0", StateDir: t.TempDir(),
	}}}
	for _, option := range options {
		option(&s.setup)
	}
	cleanup(t, s.checkRequests)
	s.open(s.configure())
	if s.setup.Pairing.HTTP {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		s.URL = "http://" + listener.Addr().String()
		s.serve(func(ctx context.Context) error { return s.server.Serve(ctx, listener) })
	}
	s.Client = s.Connect(sim.Token)
	return s
}

// fronts holds one TLS server for each tenant, so that replicas share its address.
var fronts sync.Map

// front returns the tenant's TLS server.
func (s *Server) front() *httptest.Server {
	front := httptest.NewUnstartedServer(s.Tenant)
	if running, shared := fronts.LoadOrStore(s.Tenant, front); shared {
		must(s.t, front.Listener.Close())
		front, _ = running.(*httptest.Server)
	} else {
		front.EnableHTTP2 = true
		front.StartTLS()
		cleanup(s.t, func() {
			fronts.Delete(s.Tenant)
			front.CloseClientConnections()
			front.Close()
		})
	}
	return front
}

func (s *Server) configure() config.Config {
	settings := s.setup.Settings
	settings.APIURL = "https://" + sim.Host
	roots := x509.NewCertPool()
	if !s.setup.inProcess {
		front := s.front()
		settings.APIURL = front.URL
		roots.AddCert(front.Certificate())
	}
	if s.setup.Pairing.HTTP {
		settings.Transport = "streamable-http"
		settings.Token = ""
	}
	c, err := settings.Parse()
	must(s.t, err)
	if s.setup.Stderr != nil && s.setup.AuditLog == "" {
		// With no file for it, the audit trail fails when Stderr does.
		c.AuditLog = ""
		c.StateDir = ""
	}
	if s.setup.inMemory {
		c.RollbackDir = s.setup.RollbackDir
	}
	c.Roots = roots
	return c
}

func (s *Server) open(c config.Config) {
	var stderr io.Writer = &s.stderr
	if s.setup.Stderr != nil {
		stderr = io.MultiWriter(s.setup.Stderr, stderr)
	}
	options := service.Options{Version: "test", Extra: s.setup.Extra, Stderr: stderr}
	if s.setup.inProcess {
		options.Transport = s.Tenant.Transport()
	}
	var err error
	s.Service, err = service.Open(s.t.Context(), c, options)
	must(s.t, err)
	must(s.t, s.Service.Start())
	s.server = mcpserver.New(s.Service)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.serve = func(serve func(context.Context) error) {
		running.Go(func() {
			if err := serve(ctx); err != nil {
				s.t.Logf("serving: %v", err)
			}
		})
	}
	s.Stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		if err := s.Service.Close(); err != nil {
			s.t.Errorf("closing the server: %v", err)
		}
	})
	cleanup(s.t, s.Stop)
}

func (s *Server) checkRequests() {
	for _, r := range s.Tenant.Requests() {
		if err := spectest.CheckReplace(r.Method, r.URL, r.Body, r.Before); err != nil {
			s.t.Errorf("%s %s departs from the published API: %v", r.Method, r.URL, err)
		}
	}
	if s.t.Failed() && strings.Contains(s.Stderr(), "internal_error") {
		s.t.Logf("the server's log:\n%s", s.Stderr())
	}
}

// Stderr returns all that the server has logged.
func (s *Server) Stderr() string { return s.stderr.String() }

// Audit returns the audit lines of one event, or of all if event is empty.
func (s *Server) Audit(event string) []gjson.Result {
	s.t.Helper()
	text := s.Stderr()
	if s.setup.AuditLog != "" {
		data, err := os.ReadFile(s.setup.AuditLog)
		must(s.t, err)
		text = string(data)
	}
	var lines []gjson.Result
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "{") && (event == "" || gjson.Get(line, "event").Str == event) {
			lines = append(lines, gjson.Parse(line))
		}
	}
	return lines
}

// NoWrites fails the test if the tenant has received one.
func (s *Server) NoWrites() {
	s.t.Helper()
	for _, w := range s.Tenant.Writes() {
		s.t.Errorf("the tenant received a write: %s %s", w.Method, w.URL)
	}
}

// cleanup is t.Cleanup, but lets go of f once it has run. Package testing holds the cleanup
// functions of parallel tests until all have ended, and with them every server and tenant.
func cleanup(t testing.TB, f func()) {
	t.Cleanup(func() {
		f()
		f = nil
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
