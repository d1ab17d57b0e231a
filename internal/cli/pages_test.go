package cli

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func TestRunWaitsForTheQuotaBetweenPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tenant, start := sim.New(), time.Now()
		tenant.AddCopies(sim.AccessLogs, "prod", sim.Visit{}.AccessLog(), 50, func(i int) sim.Copy {
			return sim.Copy{Time: start.Add(-time.Duration(i+1) * time.Minute)}
		})
		c, err := config.Settings{Tenant: "acme-corp", Namespaces: "prod", Token: sim.Token, Rate: "2"}.Parse()
		if err != nil {
			t.Fatal(err)
		}
		c.Limits.MaxEvents = 10
		var stdout, stderr strings.Builder
		s := session{stdout: &stdout, stderr: &stderr}
		if s.Service, err = service.Open(t.Context(), c, service.Options{Stderr: io.Discard, Transport: tenant.Transport()}); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = s.Close() }()
		search, _ := readTool("query_access_logs")
		if err := runTool(t.Context(), s, search, arguments{}); err != nil {
			t.Fatal(err)
		}
		ids := map[string]bool{}
		for _, id := range gjson.Get(stdout.String(), "items.#.request_id").Array() {
			ids[id.Str] = true
		}
		if len(ids) != 50 || time.Since(start) < time.Minute || !strings.Contains(stderr.String(), "Waiting") {
			t.Errorf("got %d records after %v, and %q", len(ids), time.Since(start), &stderr)
		}
	})
}
