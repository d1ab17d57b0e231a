package tool

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"

// A Next is a call that a result recommends, ready to be made as it stands.
type Next = plan.Call

// Next returns a call to recommend, or nil if the tool is not offered. Give it the
// member `json:"next,omitempty"`, and use [cmp.Or] to fall back on another.
func (c *Call) Next(tool, why string, arguments map[string]any) *Next {
	if !c.Offers(tool) {
		return nil
	}
	return &Next{Tool: tool, Arguments: arguments, Why: why}
}
