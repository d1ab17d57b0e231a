package plan

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
)

// Notes explain the values in a plan's changes that do not mean what they seem to.
func (p *Plan) Notes() []string {
	for _, step := range p.Steps {
		if slices.ContainsFunc(step.Changes, showsActionOfBlock) {
			return []string{"A block skips nothing: SKIP_PROCESSING_WAF only fills a required field."}
		}
	}
	return nil
}

func showsActionOfBlock(c diff.Change) bool {
	isAction := func(leaf diff.Leaf) bool { return leaf.Value == "SKIP_PROCESSING_WAF" }
	return c.Path.String() == "spec.blocked_clients" && slices.ContainsFunc(c.Leaves(), isAction)
}
