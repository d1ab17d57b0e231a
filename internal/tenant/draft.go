package tenant

import (
	"maps"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A draft is an object as a plan would leave it.
type draft struct {
	object    xc.Object
	destroyed bool
	// part compiles the object when it is first needed.
	part func() *waap.Part
}

// With returns a View in which some objects are as a plan would leave them, whether
// or not they exist yet. It shares v's reads and gaps, and v does not change.
//
// A form with no Doc is an object that would be destroyed. A form of the kind
// [waap.ActivePolicies] is its namespace's active policies, in spec.service_policies.
func (v *View) With(drafted ...object.Form) *View {
	after := &View{XC: v.XC, Now: v.Now, Limits: v.Limits, base: v.actual(), drafts: map[object.Ref]draft{}}
	maps.Copy(after.drafts, v.drafts)
	for _, form := range drafted {
		if form.Kind == waap.ActivePolicies {
			form.Ref = waap.ActiveListOf(form.Namespace)
		}
		after.drafts[form.Ref] = newDraft(form, v.Now)
	}
	return after
}

func newDraft(form object.Form, now time.Time) draft {
	d := draft{object: xc.Drafted(form, now), destroyed: form.Doc == nil}
	d.part = sync.OnceValue(d.compile)
	return d
}

func (d draft) compile() *waap.Part {
	ref := d.object.Ref
	switch {
	case ref.Kind == waap.ActivePolicies:
		policies, err := d.activePolicies()
		if err != nil {
			return waap.Absent(ref, err)
		}
		return waap.ActiveList(ref.Namespace, policies)
	case d.destroyed:
		return waap.Absent(ref, waap.ErrMissing)
	}
	return compile(d.object)
}

// get returns what a Get from XC would return after the plan.
func (d draft) get() (xc.Object, error) {
	if d.destroyed {
		return xc.Object{}, fault.New(fault.NotFound, "%s would no longer exist", d.object.Ref).Then("keep it, or remove what refers to it")
	}
	return d.object, nil
}

// activePolicies reads a draft of a namespace's active policies.
func (d draft) activePolicies() ([]object.Ref, error) {
	if d.destroyed {
		return nil, nil
	}
	var spec struct {
		Policies []waap.Reference `json:"service_policies"`
	}
	err := d.object.Decode(&spec)
	return waap.ResolveAll(spec.Policies, catalog.ServicePolicy, d.object.Namespace), err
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
