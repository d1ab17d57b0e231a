package tool

import (
	"sort"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// BriefBytes is the size within which a tool's first result should stay, however large the tenant is.
const BriefBytes = 8_000

// IsBrief reports whether a result is within [BriefBytes], with what [Call.Encode] adds to it.
// A call for the whole result has no such limit.
func (c *Call) IsBrief(result any) bool {
	if c.Whole {
		return true
	}
	// Gaps do not count, or a tenant with many would get next to nothing else.
	text := sanitize.JSON([]any{result, envelope{Simulated: true, Notice: notice}}, sanitize.MaxText)
	return len(text) <= BriefBytes && c.Fits(result)
}

// KeepBrief moves items from the end of a first page to the next page, until the result that holds the
// page is brief. A later page, or one whose size was asked for, stays as it is.
func (p *Page[T]) KeepBrief(call *Call, result any, paging Paging) {
	if paging != (Paging{}) || p.length() <= 1 || call.IsBrief(result) {
		return
	}
	fitting := sort.Search(p.length(), func(last int) bool {
		p.keep(last + 1)
		return !call.IsBrief(result)
	})
	p.keep(max(1, fitting))
}
