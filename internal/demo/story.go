package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/explain"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

type arguments = map[string]any

// story is a morning's work: audit, explain a block, fix it, think again, take a firewall to
// blocking, and stop an attacker.
func (t *tour) story(ctx context.Context) error {
	t.say("A real MCP client drives the real server, on a simulated tenant.\nNothing leaves this process.")
	for _, chapter := range []func(context.Context) error{t.review, t.explain, t.fix, t.tune, t.block, t.reviewTerraform, t.showTrail} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	t.say("\nTo try it from your own assistant, have it start: f5xc-waap-mcp demo --serve")
	return nil
}

func (t *tour) review(ctx context.Context) error {
	t.say("\n# Which load balancers are unprotected?")
	var all struct {
		Items []struct {
			Namespace, Name, WAF string
			Findings             []string
		}
	}
	if err := t.call(ctx, "audit_namespace_security", arguments{}, &all); err != nil {
		return err
	}
	for _, lb := range all.Items {
		t.say("  %-16s WAF %-11s %s", lb.Namespace+"/"+lb.Name, lb.WAF, strings.Join(lb.Findings, ", "))
	}
	var report posture.Report
	if err := t.call(ctx, "get_lb_security_posture", arguments{"load_balancer": "portal.example.com"}, &report); err != nil {
		return err
	}
	worst := report.Findings[0]
	t.paragraph("Finding %s (%s): %s. Evidence: %s. Fix: %s", worst.ID, worst.Severity, worst.What, worst.Evidence.Path, worst.Fix)
	return nil
}

func (t *tour) explain(ctx context.Context) error {
	t.say("\n# A customer was blocked, and sends the support ID.")
	var x explain.Explanation
	if err := t.call(ctx, "explain_request", arguments{"request_id": sim.FalsePositiveID}, &x); err != nil {
		return err
	}
	t.paragraph("%s", x.Summary)
	t.paragraph("Judgement: %s (%s).", x.Judgement, x.Why)
	return nil
}

func (t *tour) fix(ctx context.Context) error {
	t.say("\n# Plan the fix, then apply it. The server asks you; an empty answer declines.")
	id, applied, err := t.change(ctx, "plan_add_waf_exclusion_rule", arguments{"request_id": sim.FalsePositiveID, "ttl": "30d"})
	if applied {
		t.say("\n# Take it back. A revert is a plan like any other.")
		_, _, err = t.change(ctx, "plan_revert", arguments{"plan_id": id})
	}
	return err
}

func (t *tour) tune(ctx context.Context) error {
	t.say("\n# The API's firewall only monitors. Can it block?")
	var r readiness.Readiness
	if err := t.call(ctx, "assess_blocking_readiness", arguments{"load_balancer": "api"}, &r); err != nil {
		return err
	}
	t.paragraph("Verdict: %s. It would block %d requests.", r.Verdict, r.WouldBlock)
	for _, g := range r.FalsePositives {
		t.paragraph("Likely false positive: %s, from %s (%s).", g.Cause, prose.Count(g.Clients, "client"), g.Why)
	}
	t.say("\n# Exclude its false positives and switch it to blocking, with one confirmation.")
	_, _, err := t.change(ctx, "plan_tune_firewall", arguments{"load_balancer": "api", "then_block": true})
	return err
}

func (t *tour) block(ctx context.Context) error {
	t.say("\n# Block an attacker for an hour, wherever it was seen: one plan, one confirmation.")
	_, _, err := t.change(ctx, "plan_block_client", arguments{"client": sim.AttackerIP, "ttl": "1h"})
	return err
}

func (t *tour) change(ctx context.Context, tool string, args arguments) (id string, applied bool, err error) {
	var p change.Proposal
	if err := t.call(ctx, tool, args, &p); err != nil {
		return "", false, err
	}
	target := p.String()
	if p.Objects > 0 {
		target = prose.Count(p.Objects, "object")
	}
	t.paragraph("A %s-risk plan for %s. Nothing has changed yet.", p.Risk, target)
	applied, err = t.apply(ctx, p.PlanID)
	return p.PlanID, applied, err
}

// showTrail lists every line, and gives the last about a plan in full.
func (t *tour) showTrail(context.Context) error {
	t.say("\n# The audit trail has one JSON line for each of these.")
	whole := ""
	for text := range strings.Lines(t.trail.String()) {
		var l audit.Line
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			return err
		}
		t.say("%s", strings.TrimRight(fmt.Sprintf("  %2d %-17s %-18s %-27s %s", l.Seq, l.Event, l.Email, l.Tool, cmp.Or(l.Status+l.Outcome, l.State)), " "))
		if l.Outcome != "" {
			whole = text
		}
	}
	t.say("\n%s", strings.TrimSpace(whole))
	return nil
}
