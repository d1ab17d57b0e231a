package tool

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Call is all that a handler has.
type Call struct {
	*tenant.View
	User   identity.User
	Topics []catalog.Topic
	// Tools are those that are registered, and so may be recommended.
	Tools []Tool
	// Record returns the revert record of a plan, or nil.
	Record func(ctx context.Context, planID string) (*plan.Record, error)
}

// Offers reports whether a tool is registered. A result must name no other.
func (c *Call) Offers(tool string) bool { return Among(c.Tools, tool) }

// Kind returns the kind that name spells, if its topic is on.
func (c *Call) Kind(name string) (catalog.Kind, error) {
	kind, ok := catalog.ParseKind(name)
	if !ok {
		return "", fault.Invalid("%.64q is not a kind that this server knows", name).Then("see list_supported_kinds")
	}
	//guard:topic !slices.Contains(c.Topics, kind.Topic()) => false
	if !slices.Contains(c.Topics, kind.Topic()) {
		return "", fault.New(fault.TopicDisabled, "kind %s belongs to topic %s, which is off", kind, kind.Topic()).
			Then("ask the server's operator to add it to F5XC_MCP_TOPICS")
	}
	return kind, nil
}

// Expiry returns when a rule with this ttl ends, or zero for no ttl.
func (c *Call) Expiry(ttl string, longest time.Duration) (time.Time, error) {
	if ttl == "" {
		return time.Time{}, nil
	}
	length, ok := logs.ParseDuration(ttl)
	if !ok || length < time.Minute || length > longest {
		return time.Time{}, fault.Invalid("ttl %.40q is not a duration from 1m to %dd", ttl, longest/logs.Day).Then("write it as 1h or 30d")
	}
	return c.Now.Add(length).Truncate(time.Second), nil
}
