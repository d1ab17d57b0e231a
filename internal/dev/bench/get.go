package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// callers call concurrently, callsPerRound times in all.
const (
	callers       = 8
	callsPerRound = 2000
)

// get measures get_object over HTTP, with every guard on, in its default view and
// in the one that returns the most.
func (l *lab) get(ctx context.Context) ([]row, error) {
	var exported atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body) // the process may be ended halfway
		exported.Add(n)
	}))
	defer collector.Close()

	var rows []row
	for _, view := range []string{"summary", "spec"} {
		arguments := object.Doc{"kind": catalog.HTTPLoadBalancer, "namespace": "prod", "name": "shop", "view": view}
		guarded := l.oneCall("get_object", arguments, "shop.example.com", "prod").repeated(callsPerRound)
		guarded.env = append(guarded.env, "F5XC_MCP_AUDIT_LOG="+l.path("audit.log"), "F5XC_MCP_OTLP_ENDPOINT="+collector.URL)
		for _, protocol := range []string{newerProtocol, olderProtocol} {
			underLoad := func(ctx context.Context, w workload) (sample, error) { return w.overHTTP(ctx, protocol) }
			results, err := measureRounds(ctx, l.rounds, underLoad, guarded)
			if err != nil {
				return nil, err
			}
			if exported.Swap(0) == 0 {
				return nil, errors.New("the server exported no spans")
			}
			cpu := results[0]["cpu"]
			rows = append(rows, rowAtMost("`get_object` over HTTP, "+view+" view, "+protocol+", ms of CPU", cpu, 2, "ms"))
		}
	}
	return rows, nil
}
