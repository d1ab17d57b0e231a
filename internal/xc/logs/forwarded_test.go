package logs_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestManyForwardedClientsAreFoundInFewQueries(t *testing.T) {
	var clients []string
	for i := range 100 {
		clients = append(clients, fmt.Sprintf("%d.51.100.%d", 100+i, i))
	}
	clients = append(clients, "2001:db8:1:2::/64")
	listed := []string{
		"100.51.100.0",
		"199.51.100.99, 192.0.2.1",
		"10.0.0.1,150.51.100.50,192.0.2.1",
		"100.51.100.0, 199.51.100.99", // in two queries' lists, and counted once
		"2001:db8:1:2::7, 192.0.2.1",
	}
	others := []string{"101.51.100.10", "1100.51.100.0", "100.51.100.1, 192.0.2.1", "2001:db8:1:3::7"}
	var visits []sim.Visit
	for _, header := range append(others, listed...) {
		visits = append(visits, sim.Visit{Headers: http.Header{"X-Forwarded-For": {header}}})
	}
	w := newWorld(visits...)

	among, err := logs.Events.Read(t.Context(), w.reader, w.scope.Among(logs.ByForwardedClient, clients...), 0)
	if err != nil || among.Total != len(listed) {
		t.Errorf("%d events are among the clients, want %d; error: %v", among.Total, len(listed), err)
	}
	if queries := len(w.Requests()); queries > 3 {
		t.Errorf("the search took %d queries, want at most 3", queries)
	}
	except, err := logs.Events.Read(t.Context(), w.reader, w.scope.Except(logs.ByForwardedClient, clients...), 0)
	if err != nil || except.Total != len(others) {
		t.Errorf("%d events are not among the clients, want %d; error: %v", except.Total, len(others), err)
	}
}
