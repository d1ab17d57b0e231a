package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

func TestACustomRuleIsRemovedByItsNameAlone(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "other", "")
	b.Change(addRule, servertest.Args{"action": "deny", "path": "/a", "name": "patch", "load_balancer": "web, other"})
	b.Change(addRule, onWeb("action", "deny", "path", "/b", "name", "stays"))
	b.says(b.Fail(removeTool, servertest.Args{"rules": "pacth"}, fault.NotFound), "patch", "stays")

	b.Change(removeTool, servertest.Args{"rules": "Patch"})
	b.stops(false, visitTo("web", "/a"), visitTo("other", "/a"))
	b.stops(true, visitTo("web", "/b"))
}

func TestThePoliciesOfACDNAreReadableThoughItsLogsAreNot(t *testing.T) {
	t.Parallel()
	planned := withCDN(t).OK(addRule, servertest.Args{"action": "log", "path": "/a", "load_balancer": "static"})
	holds(t, planned, "risk_codes.#", "1", "risk_codes.0", "no_resource_version", "impact.status", "partial")
}
