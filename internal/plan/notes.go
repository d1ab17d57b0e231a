package plan

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
)

// Notes explain the values in a plan's changes that do not mean what they seem to.
func (p *Plan) Notes() []string {
	for _, step := range p.Steps {
		if slices.ContainsFunc(step.Changes, showsActionOfBlock) {
			// It names the list, since the same value does turn the WAF off in a trusted client.
			return []string{"In blocked_clients, SKIP_PROCESSING_WAF skips nothing: XC requires it."}
		}
	}
	return nil
}

func showsActionOfBlock(c diff.Change) bool {
	isAction := func(leaf diff.Leaf) bool { return leaf.Value == "SKIP_PROCESSING_WAF" }
	return c.Path.String() == "spec.blocked_clients" && slices.ContainsFunc(c.Leaves(), isAction)
}
