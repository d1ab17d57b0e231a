package main

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	companyNamespaces = 10
	companySites      = 200
)

// fillCompany makes [companySites] load balancers in namespaces whose names start with a prefix.
// All were attacked, and they differ enough that no job can answer in one row.
func (l *lab) fillCompany(prefix string) (namespaces []string) {
	const perNamespace = companySites / companyNamespaces
	for n := range companyNamespaces {
		namespace := fmt.Sprint(prefix, "-", n)
		namespaces = append(namespaces, namespace)
		l.fillWithAttackedSites(namespace, perNamespace)
		for i := range perNamespace {
			name := fmt.Sprint("lb-", i)
			l.tenant.Edit(catalog.HTTPLoadBalancer, namespace, name, func(form sim.Doc) {
				spec := object.At[object.Doc](form, "spec")
				spec["domains"] = []any{name + "." + namespace + ".example.com"}
				weaken(spec, n*perNamespace+i)
			})
			attack := sim.Visit{LoadBalancer: name, ClientIP: sim.AttackerIP, Path: "/.env", Monitoring: true, Signatures: []sim.Signature{{ID: "200000001"}}}
			l.tenant.AddRecords(sim.Events, namespace, attack.WAFEvent())
		}
	}
	return namespaces
}

// weaken gives a site some faults, chosen by its number.
func weaken(spec object.Doc, site int) {
	if site%3 == 0 {
		spec["blocked_clients"] = []any{object.Doc{
			"metadata": object.Doc{"name": fmt.Sprint("old-", site)}, "ip_prefix": "192.0.2.1/32", "expiration_timestamp": "2020-01-01T00:00:00Z",
		}}
	}
	if site%4 == 0 {
		object.Set(spec, false, "https_auto_cert", "add_hsts")
	}
	if site%7 == 0 {
		object.Set(spec, object.Doc{"low_security": object.Doc{}}, "https_auto_cert", "tls_config")
	}
	if site%11 == 0 {
		delete(spec, "app_firewall")
	}
	if site%13 == 0 {
		spec["trusted_clients"] = []any{object.Doc{"metadata": object.Doc{"name": "vendor"}, "as_number": 64500, "actions": []any{"SKIP_PROCESSING_WAF"}}}
	}
}

// pages measures the first answer of each job that is about many sites.
func (l *lab) pages(ctx context.Context) ([]row, error) {
	session, err := connect(ctx, l.server(l.fillCompany("pages")...))
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()

	var rows []row
	jobs := []struct {
		tool      string
		arguments object.Doc
	}{
		{"security_briefing", nil},
		{"audit_namespace_security", nil},
		{"check_signature_coverage", object.Doc{"signatures": "200000001"}},
		{"review_exceptions", nil},
		{"list_certificate_expiry", nil},
		{"investigate_client", object.Doc{"ip": sim.AttackerIP}},
	}
	for _, job := range jobs {
		result, _, err := l.countRequests(ctx, session.ClientSession, job.tool, job.arguments)
		if err != nil {
			return nil, err
		}
		size := series{float64(len(result.Raw))}
		rows = append(rows, rowAtMost(fmt.Sprintf("`%s` on %d sites, first page, bytes", job.tool, companySites), size, tool.BriefBytes, "bytes"))
	}
	return rows, nil
}

// rule counts what a custom rule for every site takes, once an earlier rule has put the policy
// that holds such rules in force.
func (l *lab) rule(ctx context.Context) ([]row, error) {
	namespaces := l.fillCompany("rule")
	defer l.record(sim.APILimit{})()
	session, err := connect(ctx, l.server(namespaces...))
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()

	for _, namespace := range namespaces {
		first := object.Doc{"action": "deny", "path": "/first", "load_balancer": "*", "namespace": namespace}
		if _, _, err := l.change(ctx, session, "plan_add_rule", first); err != nil {
			return nil, err
		}
	}
	l.tenant.ResetRequests()
	session.dialogs.Store(0)
	if _, _, err := l.change(ctx, session, "plan_add_rule", object.Doc{"action": "deny", "path": "/second", "load_balancer": "*"}); err != nil {
		return nil, err
	}
	confirmations := series{float64(session.dialogs.Load())}
	writes := series{float64(len(l.tenant.Writes()))}
	measure := fmt.Sprintf("A rule for %d sites in %d namespaces, once its policy is in force, ", companySites, companyNamespaces)
	return []row{
		rowAtMost(measure+"confirmations", confirmations, 1, "confirmation"),
		rowAtMost(measure+"writes", writes, companyNamespaces, "writes"),
	}, nil
}

// everywhere counts the requests of a block on every site of a tenant that limits them, the
// refused ones included. It takes as long as the limit makes it.
func (l *lab) everywhere(ctx context.Context) ([]row, error) {
	l.fillWithAttackedSites("everywhere", companySites)
	var rows []row
	for _, namespaces := range [][]string{{"everywhere"}, l.fillCompany("everywhere")} {
		stop := l.record(sim.TypicalLimit)
		block := l.oneCall("plan_block_client", object.Doc{"load_balancer": "*", "client": sim.AttackerIP, "ttl": "1h"}, "", namespaces...)
		toPlan, toApply, err := l.planAndApply(ctx, block)
		stop()
		if err != nil {
			return nil, err
		}
		measure := fmt.Sprintf("A block on %d sites in %s, 120 requests a minute with a burst of 30, requests to ", companySites, prose.Count(len(namespaces), "namespace"))
		rows = append(rows,
			rowAtMost(measure+"plan", toPlan, companySites+30, "requests"),
			rowAtMost(measure+"apply", toApply, 3*companySites+20, "requests"),
		)
	}
	return rows, nil
}
