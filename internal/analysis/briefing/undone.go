package briefing

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// undoneReminder is how long an overwritten change is reported, even in briefings of a
// shorter window. After that, it is taken to have been overwritten on purpose.
const undoneReminder = 30 * logs.Day

// undoneChanges gives a finding for each change of this server that someone has overwritten.
func (b *briefer) undoneChanges(ctx context.Context, plans history.Plans) []Finding {
	since := b.view.Now.Add(-undoneReminder)
	if b.window.Start.Before(since) {
		since = b.window.Start
	}
	var findings []Finding
	for _, undone := range history.UndoneSince(ctx, b.view, plans, b.fleet.Namespaces, since) {
		if !b.leavesOut(undone.Target) {
			findings = append(findings, Finding{
				Severity: posture.High, Kind: ChangeUndone, What: undone.String(), About: undone.Target, Since: undone.Applied,
				rank: int(undone.Applied.Unix()),
			})
		}
	}
	return findings
}
