package tenant

import (
	"maps"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// With returns a View in which some objects are as a plan would leave them, whether
// or not they exist yet. It shares v's reads and gaps, and v does not change.
func (v *View) With(drafted ...object.Form) *View {
	after := &View{XC: v.XC, Now: v.Now, Limits: v.Limits, base: v.actual(), drafts: map[object.Ref]xc.Object{}}
	maps.Copy(after.drafts, v.drafts)
	for _, form := range drafted {
		after.drafts[form.Ref] = xc.Drafted(form, v.Now)
	}
	return after
}

// actual returns the View of the tenant as it is, which holds the call's reads and gaps.
func (v *View) actual() *View {
	if v.base != nil {
		return v.base
	}
	return v
}
