package change

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// KillSwitchOn reports whether the kill switch is on.
func (e *Engine) KillSwitchOn() bool { return e.CheckKillSwitch() != nil }

// ErrSwitchOn is the error of a kill switch whose file exists.
var ErrSwitchOn = fault.New(fault.WritesDisabled, "the write kill switch is on").Then("ask the server's operator")

// CheckKillSwitch returns nil if writes may go ahead. A switch that cannot be checked is on. So
// is one whose folder is missing, as when its volume is not mounted: nobody could turn it on.
func (e *Engine) CheckKillSwitch() error {
	path := e.config.KillSwitch
	if path == "" {
		return nil
	}
	_, err := os.Lstat(path)
	if err == nil {
		return ErrSwitchOn
	}
	//guard:kill-switch-doubt !errors.Is(err, fs.ErrNotExist) => !errors.Is(fs.ErrNotExist, fs.ErrNotExist)
	if !errors.Is(err, fs.ErrNotExist) {
		return switchUnknown("it cannot be checked", err)
	}
	//guard:kill-switch-folder filepath.Dir(path) => filepath.Dir(".")
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return switchUnknown("its folder does not exist", err)
	}
	return nil
}

func switchUnknown(why string, cause error) error {
	return fault.New(fault.WritesDisabled, "the write kill switch counts as on, since %s", why).Then("ask the server's operator").Because(cause)
}

// check returns the plan as drafts again, provided that none of its objects has changed and
// no risk has appeared. It reads lists, so its cost does not grow with the plan. The drafts
// are fit to be judged, but not to be sent.
func (e *Engine) check(ctx context.Context, c Caller, p *plan.Plan) ([]plan.Draft, error) {
	if err := e.CheckGuarantees(); err != nil {
		return nil, err
	}
	view := &tenant.View{XC: c.XC, Now: time.Now().UTC(), Limits: e.config.Limits}
	view.GetEach(ctx, p.Targets()) // fills the cache for checkStep
	var drafts []plan.Draft
	//guard:all-checked-first p.Steps, => append(p.Steps[:1:1], p.Steps[:len(p.Steps)-1]...),
	results := fanout.Map(p.Steps, func(step plan.Step) (plan.Draft, error) { return checkStep(ctx, view, step) })
	for _, r := range results {
		if r.Err != nil {
			return nil, r.Err
		}
		drafts = append(drafts, r.Value)
	}
	//guard:new-risk view, drafts) => view, nil)
	if err := p.CheckNoNewRisks(e.recheck(ctx, c, view, drafts)); err != nil {
		// An object that cannot be read counts as a new risk. If the failure is a temporary one,
		// report that instead, so that the plan stays open.
		return nil, cmp.Or(ctx.Err(), c.XC.TemporaryFailure(), err)
	}
	return drafts, p.CheckFresh()
}

// checkStep returns one step as a draft, provided that its object has not changed.
func checkStep(ctx context.Context, view *tenant.View, step plan.Step) (plan.Draft, error) {
	listed, err := view.Get(ctx, step.Target)
	if fault.Is(err, fault.NotFound) {
		return step.Draft(object.Form{Ref: step.Target})
	}
	if err != nil {
		return plan.Draft{}, err
	}
	preview := listed.PreviewForm()
	if preview.ReadDigest == step.ReadDigest {
		after, err := diff.Replay(preview.Doc, step.Changes)
		if err == nil {
			return step.DraftOf(preview, after), nil
		}
	}
	// The list shows a difference, but it may be in a field that XC changes by itself, such as
	// a certificate's state. So read the replace form, which has no such fields.
	form, err := orAbsent(view.XC.Form(ctx, listed))
	if err != nil {
		return plan.Draft{}, err
	}
	return step.Draft(form)
}

// orAbsent returns an empty form in place of the error that an object does not exist.
func orAbsent(form object.Form, err error) (object.Form, error) {
	if fault.Is(err, fault.NotFound) {
		return object.Form{Ref: form.Ref}, nil
	}
	return form, err
}
