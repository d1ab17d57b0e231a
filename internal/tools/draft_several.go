package tools

import (
	"context"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// requiredSelector returns the items of the argument load_balancer, and fails if it has none.
func requiredSelector(list tool.List) ([]string, error) {
	items := list.Items()
	if len(items) == 0 {
		return nil, errNoLoadBalancer
	}
	isOneWord := len(strings.Fields(string(list))) == 1
	isOneURLWithQuery := isOneWord && strings.Count(string(list), "://") == 1 && strings.Contains(items[0], "?")
	if isOneURLWithQuery {
		return items[:1], nil // any commas are in the query
	}
	return items, nil
}

// optionalSelector is [requiredSelector] for an argument that may be left out.
func optionalSelector(list tool.List) ([]string, error) {
	if list == "" {
		return nil, nil
	}
	return requiredSelector(list)
}

// findLoadBalancers returns the load balancers that a list names, each once. Its error
// names every one that it cannot find.
func findLoadBalancers(ctx context.Context, call *tool.Call, namespace string, list tool.List) ([]object.Ref, error) {
	items, err := optionalSelector(list)
	if err != nil {
		return nil, err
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
	return edit.StartAll(ctx, call, refs)
}
