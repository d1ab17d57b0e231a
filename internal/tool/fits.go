package tool

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"

// FitsOnePlan reports whether some drafts, with the open plan that the call adds to, fit one plan.
func (c *Call) FitsOnePlan(drafts []*edit.Draft) bool {
	batch := c.assumed
	for _, d := range drafts {
		batch.Drafts = append(batch.Drafts, d.Draft)
	}
	return batch.Fits()
}
