package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func (t *tour) story(ctx context.Context) error {
	t.say("A real MCP client drives the real server, on a simulated tenant.\nNothing leaves this process.")
	t.say("\n3. Plan the fix. A plan changes nothing.")
	exclusion, err := t.plan(ctx, "plan_add_waf_exclusion_rule", map[string]string{"request_id": sim.FalsePositiveID, "ttl": "30d"})
	if err != nil {
		return err
	}
	t.say("\n4. Apply it. The server, not the model, asks you. (An empty answer declines.)")
	applied, err := t.apply(ctx, exclusion)
	if applied {
		t.say("\n5. Take it back. A revert is a plan like any other.")
		var revert string
		if revert, err = t.plan(ctx, "plan_revert", map[string]string{"plan_id": exclusion}); err == nil {
			_, err = t.apply(ctx, revert)
		}
	}
	if err != nil {
		return err
	}
	t.say("\nThe audit trail: one JSON line for each of these, ready for Splunk.")
	if err := t.showTrail(); err != nil {
		return err
	}
	t.say("\nTo try it from your own assistant, have it start: f5xc-waap-mcp demo --serve")
	return nil
}

func (t *tour) plan(ctx context.Context, tool string, args map[string]string) (id string, err error) {
	var p change.Proposal
	if err := t.call(ctx, tool, args, &p); err != nil {
		return "", err
	}
	t.say("  %s, %s risk, for %s", p.PlanID, p.Risk, p.Ref)
	return p.PlanID, nil
}

// showTrail lists every line, and gives the first write's in full.
func (t *tour) showTrail() error {
	whole := ""
	for text := range strings.Lines(t.trail.String()) {
		var line audit.Line
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			return err
		}
		t.say("%s", strings.TrimRight(fmtLine(line), " "))
		if line.Event == audit.PlanApplied && whole == "" {
			whole = text
		}
	}
	if whole != "" {
		t.say("\n%s", strings.TrimSpace(whole))
	}
	return nil
}

func fmtLine(l audit.Line) string {
	return fmt.Sprintf("  %2d %-17s %-18s %-27s %s", l.Seq, l.Event, l.Email, l.Tool, l.Status+l.Outcome)
}
