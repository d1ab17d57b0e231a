package revert_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/revert"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var (
	ann       = identity.User{Tenant: "acme", UUID: "ann"}
	planID    = "plan_" + strings.Repeat("a", 26)
	earlierID = "plan_" + strings.Repeat("b", 26)
)

func inMode(mode string) object.Doc { return object.Doc{"spec": object.Doc{mode: object.Doc{}}} }

// firewalls is a tenant whose firewalls all block, but for one that cannot be read.
type firewalls struct{}

func (firewalls) Edit(_ context.Context, ref object.Ref) (*edit.Draft, error) {
	if ref.Name == "unreadable" {
		return edit.Start(object.Form{Ref: ref}, time.Now()), fault.New(fault.UpstreamError, "XC answered 500")
	}
	return edit.Start(object.Form{Ref: ref, UID: "uid", Doc: inMode("blocking")}, time.Now()), nil
}

func (firewalls) With(...object.Form) *tenant.View { return nil }

func (f firewalls) EditEach(ctx context.Context, refs []object.Ref) ([]fanout.Result[object.Ref, *edit.Draft], error) {
	return fanout.Map(refs, func(ref object.Ref) (*edit.Draft, error) { return f.Edit(ctx, ref) }), nil
}

func (firewalls) SitesUsing(context.Context, object.Ref) tenant.Users { return tenant.Users{} }

func (firewalls) SetTarget(object.Ref) {}

// toBlocking returns the record of a plan that switched firewalls a and b to blocking.
func toBlocking(id string) *plan.Record {
	record := &plan.Record{Version: plan.RecordVersion, PlanID: id, Tenant: ann.Tenant, Owner: ann.Key(), Planned: 2}
	for _, name := range []string{"a", "b"} {
		record.Steps = append(record.Steps, plan.SentStep{
			Target:  object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: name},
			UID:     "uid",
			Changes: diff.Compute(inMode("monitoring"), inMode("blocking")),
		})
	}
	return record
}

// outline gives each draft's object, risk codes and warnings, or else the error's code.
func outline(drafts []*edit.Draft, err error) string {
	if err != nil {
		return string(fault.From(err).Code)
	}
	var words []string
	for _, d := range drafts {
		words = append(words, d.Base.Name)
		for _, risk := range d.Risks {
			words = append(words, risk.Code)
		}
		words = append(words, d.Warnings...)
	}
	return strings.Join(words, " ")
}

func TestWhatARevertUndoesAndWhatItLeaves(t *testing.T) {
	type record = plan.Record
	const leavesA = "b It leaves what has changed since, was reverted already or never took effect: app_firewall prod/a."
	for _, tt := range []struct {
		name string
		// edit changes the record to revert, and that of an earlier revert of it.
		edit func(applied, earlier *record)
		want string
	}{
		{"all of it, last first", func(_, _ *record) {}, "b a"},
		{"another user's", func(r, _ *record) { r.Owner = "acme/bo" }, "b reverts_other_user a reverts_other_user"},
		{"another tenant's", func(r, _ *record) { r.Tenant = "other" }, "rollback_unavailable"},
		{"never read back", func(r, _ *record) { r.Steps[1].Pending = true }, "b reverts_unverified a"},
		{"a creation", func(r, _ *record) { r.Steps[0].Creates = true }, "b It leaves what the plan created, which only the XC console can delete: app_firewall prod/a."},
		{"made anew since", func(r, _ *record) { r.Steps[0].UID = "former" }, leavesA},
		{"reverted before", func(r, _ *record) { r.Steps[0].RevertedBy = []string{earlierID} }, leavesA},
		{"perhaps reverted before", func(r, earlier *record) {
			r.Steps[0].RevertedBy = []string{earlierID}
			earlier.Steps[0].Pending = true
		}, "b a reverted_before"},
		{"a revert that was never sent", func(r, earlier *record) {
			r.Steps[0].RevertedBy = []string{earlierID}
			earlier.Steps = earlier.Steps[1:]
		}, "b a"},
		{"outside the namespaces", func(r, _ *record) { r.Steps[0].Target.Namespace = "dev" }, "b It leaves 1 of the plan's objects, which are outside the allowed namespaces."},
		{"an object that cannot be read", func(r, _ *record) { r.Steps[0].Target.Name = "unreadable" }, "upstream_error"},
		{"nothing to undo", func(r, _ *record) {
			r.Steps = r.Steps[:1]
			r.Steps[0].UID = "former"
		}, "revert_conflict"},
	} {
		applied := toBlocking(planID)
		earlier := toBlocking(earlierID)
		tt.edit(applied, earlier)
		plans := store.NewMemory()
		if err := errors.Join(plans.PutRecord(t.Context(), applied), plans.PutRecord(t.Context(), earlier)); err != nil {
			t.Fatal(err)
		}
		request := revert.Request{PlanID: planID, User: ann, Namespaces: []string{"prod"}, Plans: plans, Tenant: firewalls{}}
		if got := outline(revert.Drafts(t.Context(), request)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}
