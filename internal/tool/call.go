package tool

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Call is everything that a tool's handler may use, besides its arguments.
type Call struct {
	*tenant.View
	User   identity.User
	Topics []catalog.Topic
	// Tools are those that are registered, and so may be recommended.
	Tools []Tool
	// Plans looks up open plans and revert records.
	Plans plan.Reader
	// Guarantees are the team's own tests of its WAF.
	Guarantees guarantee.File
	// HasPasskey says that the caller approves plans on the page. It is set only for a tool that plans.
	HasPasskey bool
	// Whole asks for all of the result, and not only as much as an assistant is given.
	Whole bool

	// assumed is the open plan that the call builds on, if any.
	assumed plan.Batch
}

// Offers reports whether a tool is registered. A result must name no other.
func (c *Call) Offers(tool string) bool { return Among(c.Tools, tool) }

// Kind returns the kind that name spells, if its topic is on.
func (c *Call) Kind(name string) (catalog.Kind, error) {
	kind, ok := catalog.ParseKind(name)
	if !ok {
		if alike := catalog.Resembling(name); len(alike) > 0 {
			return "", fault.Invalid("%.64q is only a part of a kind's name", name).
				Then("use one of %s", strings.Join(prose.Each(alike, func(k catalog.Kind) string { return string(k) }), ", "))
		}
		return "", fault.Invalid("%.64q is not a kind that this server knows", name).Then("see list_supported_kinds")
	}
	//guard:topic !slices.Contains => false && !slices.Contains
	if !slices.Contains(c.Topics, kind.Topic()) {
		return "", fault.New(fault.TopicDisabled, "kind %s belongs to topic %s, which is off", kind, kind.Topic()).
			Then("ask the server's operator to add it to F5XC_MCP_TOPICS")
	}
	return kind, nil
}

// Expiry returns when a rule with this ttl ends, or zero for no ttl. A ttl is a
// duration, a date or a time.
func (c *Call) Expiry(ttl string, longest time.Duration) (time.Time, error) {
	if ttl == "" {
		return time.Time{}, nil
	}
	end, err := parse.Expiry("ttl", ttl, c.Now)
	if err != nil {
		return time.Time{}, err
	}
	length := end.Sub(c.Now)
	if length < time.Minute || length > longest {
		return time.Time{}, fault.Invalid("ttl %.40q must end between 1m and %dd from now (%s)", ttl, longest/logs.Day, logs.Stamp(c.Now)).
			Then("write it as 1h, 30d or a later date")
	}
	return end.Truncate(time.Second), nil
}
