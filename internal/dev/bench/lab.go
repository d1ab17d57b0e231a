package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// A lab is the server's program, and the tenant that it reaches over TLS on loopback.
type lab struct {
	rounds       int
	dir          string
	tenant       *sim.Tenant
	tenantServer *httptest.Server
	// replies maps the URL of a GET to its *httptest.ResponseRecorder.
	replies sync.Map
	// uncached sends every request to the tenant, so that it counts against its limit.
	uncached atomic.Bool
	// latency is the time.Duration for which the tenant holds every request.
	latency atomic.Int64
	// requests counts those that have reached the tenant.
	requests atomic.Int64
}

// openLab builds the server with flags.
func openLab(ctx context.Context, rounds int, flags []string) (*lab, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	l := &lab{rounds: rounds, dir: dir, tenant: sim.Sample(time.Now())}
	l.tenant.Set(sim.Options{NoRecording: true})
	l.tenantServer = httptest.NewUnstartedServer(l)
	l.tenantServer.EnableHTTP2 = true
	l.tenantServer.StartTLS()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.tenantServer.Certificate().Raw})
	err = os.WriteFile(l.path("ca.pem"), certificate, 0o600)
	if err == nil {
		err = l.build(ctx, flags)
	}
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *lab) close() error {
	l.tenantServer.Close()
	return os.RemoveAll(l.dir)
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) build(ctx context.Context, flags []string) error {
	args := slices.Concat([]string{"build", "-o", l.dir}, flags, []string{"./cmd/f5xc-waap-mcp"})
	cmd := exec.CommandContext(ctx, "go", args...) //nolint:gosec // the repository's own flags
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// releaseFlags returns those that GoReleaser gives to go build, less the version.
func releaseFlags() ([]string, error) {
	var release struct {
		Builds [2]struct{ Flags, Ldflags []string }
	}
	text, err := os.ReadFile(".goreleaser.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &release)
	}
	linker, _, _ := strings.Cut(strings.Join(release.Builds[0].Ldflags, " "), " -X")
	return append(release.Builds[0].Flags, "-ldflags="+linker), err
}

// ServeHTTP answers a GET as the tenant did the first time. The tenant shares the
// cores, so its work would show in the server's times.
func (l *lab) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.requests.Add(1)
	if l.uncached.Load() {
		l.tenant.ServeHTTP(w, r)
		return
	}
	time.Sleep(time.Duration(l.latency.Load()))
	known, _ := l.replies.Load(r.RequestURI)
	reply, ok := known.(*httptest.ResponseRecorder)
	if !ok {
		reply = httptest.NewRecorder()
		l.tenant.ServeHTTP(reply, r)
		if r.Method == http.MethodGet {
			l.replies.Store(r.RequestURI, reply)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) //nolint:gosec // JSON, and for no browser
}
