package tools

import (
	"context"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// findLoadBalancers returns the load balancers that a list names, each once. Its error
// names every one that it cannot find.
func findLoadBalancers(ctx context.Context, call *tool.Call, namespace string, list tool.List) ([]object.Ref, error) {
	items := list.Items()
	if list != "" && len(items) == 0 {
		return nil, errNoLoadBalancer
	}
	if len(items) > 1 && strings.Count(string(list), "://") == 1 && strings.Contains(items[0], "?") {
		items = items[:1] // the commas are in one URL's query
	}
	found, err := call.FindLoadBalancers(ctx, namespace, items)
	refs := make([]object.Ref, len(found))
	for i, lb := range found {
		refs[i] = lb.Ref
	}
	return refs, err
}

var errNoLoadBalancer = fault.Invalid("load_balancer names none").Then("give a name, a hostname or a URL")

// draftListed starts a draft of each load balancer of a list. argumentErrors are those of the
// other arguments, so that one error can name all that is wrong.
func draftListed(ctx context.Context, call *tool.Call, namespace string, list tool.List, argumentErrors ...error) ([]*edit.Draft, error) {
	refs, err := findLoadBalancers(ctx, call, namespace, list)
	if list == "" {
		err = errNoLoadBalancer
	}
	if err := fault.Join(append(argumentErrors, err)...); err != nil {
		return nil, err
	}
	return draftEach(ctx, call, refs)
}

// draftEach starts a draft of each object, and fails if any of them cannot be started.
func draftEach(ctx context.Context, call *tool.Call, refs []object.Ref) (drafts []*edit.Draft, err error) {
	started, err := startEach(ctx, call, refs)
	failures := []error{err}
	for _, s := range started {
		drafts = append(drafts, s.Value)
		failures = append(failures, s.Err)
	}
	return drafts, fault.Join(failures...)
}

func startEach(ctx context.Context, call *tool.Call, refs []object.Ref) ([]fanout.Result[object.Ref, *edit.Draft], error) {
	if len(refs) == 1 {
		call.SetTarget(refs[0])
	}
	return call.EditEach(ctx, refs)
}

// visitPlannedSites calls visit with each draft of a load balancer, and the site as the draft would leave it.
func visitPlannedSites(ctx context.Context, call *tool.Call, drafts []*edit.Draft, visit func(*edit.Draft, *waap.Site)) error {
	var results []object.Form
	var refs []object.Ref
	for _, d := range drafts {
		results = append(results, d.Result())
		refs = append(refs, d.Base.Ref)
	}
	for i, r := range call.With(results...).Sites(ctx, refs) {
		if r.Err != nil {
			return r.Err
		}
		visit(drafts[i], r.Value)
	}
	return nil
}
