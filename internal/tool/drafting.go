package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// AddTo is embedded in the arguments of every tool that drafts. Its handler need not
// look at it: the tenant that it sees is already as the open plan would leave it.
type AddTo struct {
	OpenPlan string `json:"add_to,omitempty" jsonschema:"An open plan_id to extend" case:"lower"`
}

func (a AddTo) openPlan() string { return a.OpenPlan }

// Why is embedded in the arguments of a tool that takes a reason. The plan keeps the reason for
// the audit trail and for those who approve, even if the handler does not use it.
type Why struct {
	Reason string `json:"reason,omitempty"`
}

func (w Why) reason() string { return w.Reason }

type planArguments interface{ openPlan() string }

// Plan declares a tool that drafts a change to one object.
func Plan[In planArguments](name, title, description string, handler func(context.Context, *Call, In) (*edit.Draft, error)) Tool {
	return PlanSeveral(name, title, description, func(ctx context.Context, call *Call, in In) ([]*edit.Draft, error) {
		d, err := handler(ctx, call, in)
		return []*edit.Draft{d}, err
	})
}

// PlanSeveral declares a tool that drafts changes to several objects, one draft for
// each. A draft that changes nothing is left out of the plan, though its warnings are kept.
func PlanSeveral[In planArguments](name, title, description string, handler func(context.Context, *Call, In) ([]*edit.Draft, error)) Tool {
	return Tool{
		Name: name, Title: title, Description: description, Arguments: reflect.TypeFor[In](),
		Plan: func(ctx context.Context, call *Call, raw json.RawMessage) (plan.Batch, error) {
			var reason string
			drafts, err := handle(ctx, call, raw, func(ctx context.Context, call *Call, in In) ([]*edit.Draft, error) {
				if err := call.AssumeApplied(ctx, in.openPlan()); err != nil {
					return nil, err
				}
				if why, ok := any(in).(interface{ reason() string }); ok {
					reason = why.reason()
				}
				return handler(ctx, call, in)
			})
			if err != nil {
				return plan.Batch{}, err
			}
			batch := call.batchOf(drafts)
			batch.Reason = reason
			return batch, nil
		},
	}
}

// batchOf returns some drafts, with the open plan that the call adds to.
func (c *Call) batchOf(drafts []*edit.Draft) plan.Batch {
	batch := c.assumed
	batch.HasPasskey = c.HasPasskey
	for _, d := range drafts {
		batch.Drafts = append(batch.Drafts, d.Draft)
	}
	return batch
}

// FitsOnePlan reports whether some drafts, with the open plan that the call adds to, fit one plan.
func (c *Call) FitsOnePlan(drafts []*edit.Draft) bool { return c.batchOf(drafts).Fits() }

// AssumeApplied makes the rest of the call see the tenant as one of the user's open plans
// would leave it. With no id it does nothing.
func (c *Call) AssumeApplied(ctx context.Context, planID string) error {
	if planID == "" {
		return nil
	}
	p, err := plan.Load(ctx, c.Plans, planID, c.User)
	if err != nil {
		return err
	}
	started, err := c.EditEach(ctx, p.Targets())
	if err != nil {
		return err
	}
	var drafts []plan.Draft
	for i, s := range started {
		if s.Err != nil && !fault.Is(s.Err, fault.NotFound) {
			return s.Err
		}
		draft, err := p.Steps[i].Draft(s.Value.Base)
		if err != nil {
			return err
		}
		drafts = append(drafts, draft)
	}
	c.assumed = plan.Batch{Extends: p, Earlier: drafts}
	c.View = c.With(plan.Results(drafts)...)
	return p.CheckFresh()
}

// Edit starts a draft of an object. Even with an error, the draft names its object.
func (c *Call) Edit(ctx context.Context, ref object.Ref) (*edit.Draft, error) {
	earlier := c.assumed.Earlier
	i := slices.IndexFunc(earlier, func(d plan.Draft) bool { return d.Base.Ref == ref })
	//guard:draft-on-top i >= 0 => false
	if i >= 0 {
		return edit.Start(earlier[i].Result(), c.Now), nil
	}
	base, err := c.form(ctx, ref)
	base.Ref = ref
	return edit.Start(base, c.Now), err
}

// form reads an object in the form in which XC accepts it back, if it may be changed.
func (c *Call) form(ctx context.Context, ref object.Ref) (object.Form, error) {
	if err := plan.Writable(ref); err != nil {
		return object.Form{}, err
	}
	o, err := c.Get(ctx, ref)
	if err != nil {
		return object.Form{}, err
	}
	return c.XC.Form(ctx, o)
}

// EditEach starts a draft of each of some distinct objects, with one request for each. It fails
// only if a plan cannot hold that many. Each result has its own error.
func (c *Call) EditEach(ctx context.Context, refs []object.Ref) ([]fanout.Result[object.Ref, *edit.Draft], error) {
	if err := plan.CheckCount(len(refs)); err != nil {
		return nil, err
	}
	c.GetEach(ctx, refs) // fills the cache from lists, so that Edit finds each uid and owner there
	return fanout.MapWidth(plan.MaxObjects, refs, func(ref object.Ref) (*edit.Draft, error) { return c.Edit(ctx, ref) }), nil
}
