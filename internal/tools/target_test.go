package tools_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func TestTheTrailNamesWhatEachCallIsAbout(t *testing.T) {
	t.Parallel()
	s := serve(t, sim.Sample(time.Now()))
	samples := readSamples()
	for _, tool := range []string{"query_security_events", "query_access_logs", "get_waf_rule_hits", "query_security_incidents"} {
		samples[tool] = append(samples[tool], onLB("shop"))
	}
	for tool, calls := range samples {
		for _, args := range calls {
			for argument, field := range map[string]string{"name": "name", "load_balancer": "name", "ip": "subject", "request_id": "subject"} {
				if args[argument] == nil {
					continue
				}
				s.Call(tool, args)
				lines := s.Audit("tool_call")
				line := lines[len(lines)-1]
				// An object may be found by way of another.
				if got := line.Get(field).Str; got == "" || (field == "subject" && got != fmt.Sprint(args[argument])) {
					t.Errorf("%s %v is audited as %s", tool, args, line)
				}
			}
		}
	}
}
