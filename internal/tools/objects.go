package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type kindInfo struct {
	Kind      catalog.Kind  `json:"kind"`
	Topic     catalog.Topic `json:"topic"`
	Namespace string        `json:"only_in_namespace,omitempty"`
	NoSpec    bool          `json:"spec_withheld,omitempty"`
	Creatable bool          `json:"creatable,omitempty"`
}

type kindsArgs struct {
	Topic string `json:"topic,omitempty" case:"lower"`
}

func listSupportedKinds(_ context.Context, call *tool.Call, in kindsArgs) (tool.Page[kindInfo], error) {
	wanted := catalog.Topic(in.Topic)
	if wanted != "" && !slices.Contains(call.Topics, wanted) {
		return tool.Page[kindInfo]{}, fault.Invalid("%.40q is not a topic that is on", wanted).
			Then("leave it out, or use one of %s", strings.Join(prose.Each(call.Topics, func(t catalog.Topic) string { return string(t) }), ", "))
	}
	var kinds []kindInfo
	for _, k := range catalog.Kinds() {
		if slices.Contains(call.Topics, k.Topic()) && cmp.Or(wanted, k.Topic()) == k.Topic() {
			kinds = append(kinds, kindInfo{
				Kind:      k,
				Topic:     k.Topic(),
				Namespace: k.Home(),
				NoSpec:    k.Sensitive(),
				Creatable: call.Offers(createObject) && k.Creatable(),
			})
		}
	}
	noCursor := func(int) string { return "" }
	return tool.NewPage(kinds, len(kinds), noCursor), nil
}

type namespaceInfo struct {
	Name string `json:"name"`
	// Status is ok, not_found or unknown.
	Status      string `json:"status"`
	Description string `json:"description,omitempty"`
}

// listNamespaces asks XC about each allowed namespace. It never lists the tenant's namespaces,
// which would reveal those that are not allowed.
func listNamespaces(ctx context.Context, call *tool.Call, in tool.Paging) (tool.Page[namespaceInfo], error) {
	var items []namespaceInfo
	var failures []error
	read := func(name string) (xc.Object, error) { return call.XC.Namespace(ctx, name) }
	for _, r := range fanout.Map(call.XC.Namespaces(), read) {
		info := namespaceInfo{Name: r.Item, Status: "ok", Description: r.Value.Description}
		if fault.Is(r.Err, fault.NotFound) {
			info.Status = "not_found"
		} else if r.Err != nil {
			info.Status = "unknown"
			call.Missed(r.Item, "whether the namespace exists", r.Err)
			if !fault.Is(r.Err, fault.UpstreamForbidden) {
				failures = append(failures, r.Err)
			}
		}
		items = append(items, info)
	}
	if len(failures) == len(items) {
		return tool.Page[namespaceInfo]{}, failures[0]
	}
	return tool.Paginate(call, items, in, func(n namespaceInfo) string { return n.Name })
}

type listArgs struct {
	Kind      string `json:"kind" jsonschema:"From list_supported_kinds" case:"lower"`
	Namespace string `json:"namespace,omitempty" jsonschema:"Default: all allowed" case:"lower"`
	Labels    string `json:"label_filter,omitempty" jsonschema:"Selector such as env=prod"`
	tool.Paging
}

type listedObject struct {
	Namespace   string            `json:"namespace"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Disabled    bool              `json:"disabled,omitempty"`
	// GeneratedFrom is the kind of the parent from which XC made the object.
	GeneratedFrom catalog.Kind `json:"generated_from,omitempty"`
}

func listed(o xc.Object) listedObject {
	item := listedObject{Namespace: o.Namespace, Name: o.Name, Description: o.Description, Labels: o.Labels, Disabled: o.Disabled}
	if o.Owner != nil {
		item.GeneratedFrom = o.Owner.Kind
	}
	return item
}

func listObjects(ctx context.Context, call *tool.Call, in listArgs) (tool.Page[listedObject], error) {
	kind, namespace, err := locate(call, in.Kind, in.Namespace)
	if err != nil {
		return tool.Page[listedObject]{}, err
	}
	wanted := xc.Selection{Kind: kind, Namespace: namespace, Labels: in.Labels}
	items, err := tenant.Paged(call.View, in.Cursor, []any{"objects", wanted}, func() ([]listedObject, error) {
		return tenant.Collect(ctx, call.View, wanted, func(o xc.Object) (listedObject, bool) { return listed(o), true })
	})
	if err != nil {
		return tool.Page[listedObject]{}, err
	}
	return tool.Paginate(call, items, in.Paging, func(o listedObject) string { return o.Namespace + "/" + o.Name })
}

// locate returns a kind and where to look for it. XC would answer "none" for a
// kind that cannot live in the namespace.
func locate(call *tool.Call, name, namespace string) (catalog.Kind, string, error) {
	kind, err := call.Kind(name)
	home := kind.Home()
	if home != "" && namespace != "" && namespace != home {
		return "", "", fault.Invalid("objects of kind %s live only in namespace %s", kind, home).Then("leave namespace out")
	}
	return kind, cmp.Or(namespace, home), err
}
