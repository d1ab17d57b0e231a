package tool

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"

// A Next is a call that a result recommends, ready to be made as it stands.
type Next = plan.Call

// Next returns a call to recommend, or nil if the tool is not offered. A result keeps it in
// a field tagged `json:"next,omitempty"`. Use [cmp.Or] to fall back on another call.
func (c *Call) Next(tool, why string, arguments map[string]any) *Next {
	if !c.Offers(tool) {
		return nil
	}
	return &Next{Tool: tool, Arguments: arguments, Why: why}
}
