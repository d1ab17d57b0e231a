// Package tools holds the tools that an AI assistant can call. A topic is a group of tools, such as
// those for the WAF, and each topic declares its own in a file topic_*.go. A handler only reads
// arguments and asks others: the tenant's view, an analysis or an edit.
package tools

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// The tools that the server treats specially.
const (
	ApplyPlan    = "apply_plan"
	planRevert   = "plan_revert"
	createObject = "plan_create_object"
)

// All returns every tool. An entry in a topic is all that a tool needs: its schema,
// annotations, quota, audit and documentation follow from it.
func All() []tool.Tool {
	return slices.Concat(
		coreTools(),
		loadBalancingTools(),
		wafTools(),
		policiesTools(),
		ddosTools(),
		apiSecurityTools(),
		observabilityTools(),
		eventsLogsTools(),
		postureTools(),
	)
}

// topic returns the tools, each marked as belonging to one topic.
func topic(name catalog.Topic, tools ...tool.Tool) []tool.Tool {
	for i := range tools {
		tools[i].Topic = name
	}
	return tools
}

// Enabled returns the tools that the settings allow. Enabling a topic never enables writes.
func Enabled(c config.Config) []tool.Tool {
	creatable := slices.ContainsFunc(catalog.Kinds(), func(k catalog.Kind) bool {
		return k.Creatable() && slices.Contains(c.Topics, k.Topic())
	})
	tools := slices.DeleteFunc(All(), func(t tool.Tool) bool {
		//guard:read-only t.Writes() && !c.Writes() => false
		return !slices.Contains(c.Topics, t.Topic) || (t.Writes() && !c.Writes()) || (t.Name == createObject && !creatable)
	})
	if !slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Plan != nil && t.Name != planRevert }) {
		tools = slices.DeleteFunc(tools, tool.Tool.Writes) // there would be nothing to apply or revert
	}
	return tools
}
