package tenant

import (
	"maps"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A draft is an object as a plan would leave it.
type draft struct {
	object xc.Object
	// part compiles the object when it is first needed.
	part func() *waap.Part
}

// With returns a View in which some objects are as a plan would leave them, whether
// or not they exist yet. It shares v's reads and gaps, and v does not change.
func (v *View) With(drafted ...object.Form) *View {
	after := &View{XC: v.XC, Now: v.Now, Limits: v.Limits, base: v.actual(), drafts: map[object.Ref]draft{}}
	maps.Copy(after.drafts, v.drafts)
	for _, form := range drafted {
		o := xc.Drafted(form, v.Now)
		after.drafts[form.Ref] = draft{
			object: o,
			part:   sync.OnceValue(func() *waap.Part { return compile(o) }),
		}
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

func (v *View) isDrafted(ref object.Ref) bool {
	_, drafted := v.drafts[ref]
	return drafted
}
