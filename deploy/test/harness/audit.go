package harness

import (
	"encoding/json"
	"strings"
	"testing"
)

type auditLine struct {
	Event, Instance, Outcome string
	Seq                      int
	Plan                     Plan `json:"plan_id"`
}

// WantAudited checks that an audit log is whole, records that each plan was
// applied and holds no token. It returns how many processes wrote to it.
func WantAudited(t *testing.T, log string, plans ...Plan) (processes int) {
	t.Helper()
	last := map[string]int{}
	applied := map[Plan]bool{}
	for text := range strings.Lines(log) {
		var line auditLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("audit line %q: %v", text, err)
		}
		if last[line.Instance]++; line.Seq != last[line.Instance] {
			t.Fatalf("line %d of instance %s is missing:\n%s", last[line.Instance], line.Instance, log)
		}
		if line.Event == "plan_applied" && line.Outcome == "applied" {
			applied[line.Plan] = true
		}
	}
	for _, plan := range plans {
		if !applied[plan] {
			t.Errorf("plan %s is not recorded as applied:\n%s", plan, log)
		}
	}
	if strings.Contains(log, Token) {
		t.Errorf("the audit log holds a token:\n%s", log)
	}
	return len(last)
}

// AuditLines picks the audit lines out of a container's output.
func AuditLines(output string) string {
	var lines strings.Builder
	for line := range strings.Lines(output) {
		if strings.Contains(line, `"schema_version":`) {
			lines.WriteString(line)
		}
	}
	return lines.String()
}
