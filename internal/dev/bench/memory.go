package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// memory measures the calls that read whole namespaces, with no GOMEMLIMIT.
func (l *lab) memory(ctx context.Context) ([]row, error) {
	const (
		audit  = "audit_namespace_security"
		atOnce = 20
	)
	l.fillWithCopies(ctx, "many", 2000)
	l.fillWithCopies(ctx, "most", 20_000)
	results, err := measureRounds(ctx, l.rounds, allAtOnce,
		l.oneCall(audit, object.Doc{}, `\"total\":2000,`, "many").repeated(atOnce),
		l.oneCall("get_object", object.Doc{"kind": "http_loadbalancer", "name": "lb-1999.example.com"}, "lb-1999", "many").repeated(atOnce),
		l.oneCall(audit, object.Doc{}, `\"total\":20000,`, "most"),
	)
	if err != nil {
		return nil, err
	}
	var rows []row
	measures := []string{
		"Peak memory, 20 audits at once of 2,000 load balancers of 10 kB, MiB",
		"The same for 20 hostname look-ups",
		"The same for one audit of 20,000 in one namespace",
	}
	for i, measure := range measures {
		rows = append(rows, rowAtMost(measure, results[i]["peak"], 256, "MiB"))
	}
	return rows, nil
}

// fillWithCopies makes a namespace whose list has n renamed copies of one load
// balancer. As objects of the tenant, they would take gigabytes.
func (l *lab) fillWithCopies(ctx context.Context, namespace string, n int) {
	l.fill(namespace, 1, auditedRules, auditedRules)
	uri := catalog.HTTPLoadBalancer.List().Path(namespace, "") + "?report_fields="
	ask := httptest.NewRequestWithContext(ctx, http.MethodGet, uri, nil)
	ask.Header.Set("Authorization", "APIToken "+sim.Token)
	one := httptest.NewRecorder()
	all := httptest.NewRecorder()
	l.tenant.ServeHTTP(one, ask)
	item := []byte(gjson.GetBytes(one.Body.Bytes(), "items.0").Raw)

	all.Body.Grow(n * (len(item) + 100))
	all.Body.WriteString(`{"errors":[],"items":[`)
	for i := range n {
		if i > 0 {
			all.Body.WriteByte(',')
		}
		all.Body.Write(bytes.ReplaceAll(item, []byte("lb-0"), fmt.Append(nil, "lb-", i)))
	}
	all.Body.WriteString("]}")
	l.replies.Store(uri, all)
}
