package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type getArgs struct {
	Kind      string `json:"kind" case:"lower"`
	Namespace string `json:"namespace,omitempty" case:"lower"`
	Name      string `json:"name" case:"lower"`
	View      string `json:"view,omitempty" enum:"summary spec referrers"`
	Path      string `json:"path,omitempty" jsonschema:"One part of the spec, such as routes[2]"`
	Cursor    string `json:"cursor,omitempty"`
}

type objectView struct {
	Kind catalog.Kind `json:"kind"`
	listedObject
	Annotations map[string]string `json:"annotations,omitempty"`
	Created     string            `json:"created,omitempty"`
	Modified    string            `json:"modified,omitempty"`
	Creator     string            `json:"creator,omitempty"`

	Path    string `json:"path,omitempty"`
	Spec    any    `json:"spec,omitempty"`
	Summary any    `json:"summary,omitempty"`
	Hint    string `json:"hint,omitempty"`
}

type referrersView struct {
	tool.Page[object.Ref]
	Hidden int `json:"outside_allowed_namespaces"`
}

func getObject(ctx context.Context, call *tool.Call, in getArgs) (any, error) {
	kind, namespace, err := locate(call, in.Kind, in.Namespace)
	if err != nil {
		return nil, err
	}
	wantsSpec := in.View == "spec" || in.Path != ""
	if wantsSpec && kind.Sensitive() {
		return nil, fault.New(fault.SensitiveKind, "the spec of a %s holds keys or credentials, and is never shown", kind).
			Then("use the summary view, or list_certificate_expiry for certificates")
	}
	var o xc.Object
	if kind == catalog.HTTPLoadBalancer {
		o, err = call.FindAnyLoadBalancer(ctx, namespace, in.Name)
	} else {
		o, err = call.FindByName(ctx, kind, namespace, in.Name)
	}
	if err != nil {
		return nil, err
	}
	if in.View == "referrers" {
		referrers, err := call.Referrers(ctx, o.Ref)
		if err != nil {
			return nil, err
		}
		page, err := tool.Paginate(call, referrers.Refs, tool.Paging{Cursor: in.Cursor}, object.Ref.String)
		return &referrersView{Page: page, Hidden: referrers.Hidden}, err
	}
	return describe(o, wantsSpec, in.Path)
}

func describe(o xc.Object, wantsSpec bool, path string) (*objectView, error) {
	spec, err := o.Spec()
	if err != nil {
		return nil, err
	}
	v := &objectView{Kind: o.Kind, listedObject: listed(o), Path: path}
	if wantsSpec {
		v.Spec, err = descend(o.Kind, spec, path)
		if v.Spec == nil {
			v.Hint = "This member is not set."
		}
		return v, err
	}
	v.Annotations = o.Annotations
	v.Created = o.Created
	v.Modified = o.Modified
	v.Creator = o.Creator
	if o.Kind.Sensitive() {
		v.Summary = memberNames(spec)
	} else {
		v.Summary = summarizeMembers(spec)
	}
	return v, nil
}

// Abridge gives a summary in place of a spec that does not fit.
func (v *objectView) Abridge() {
	if v.Spec == nil {
		v.Annotations = nil
		v.Hint = "Its annotations are too large to show."
		return
	}
	v.Summary = summarizeValue(v.Spec)
	v.Spec = nil
	v.Hint = "Too large to show whole. Ask for a member, an item or a range with path, such as routes[0:20]."
}

// descend follows a path as findings and plans write it: members by name, and
// list items by index, by range or by rule name.
func descend(kind catalog.Kind, spec object.Doc, path string) (any, error) {
	steps := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(`./[]" `, r) })
	if len(steps) > 0 && steps[0] == "spec" {
		steps = steps[1:]
	}
	var v any = spec
	for i, step := range steps {
		var next any
		var found bool
		hint := "the path ends before it"
		switch v := v.(type) {
		case nil:
			found = inSchema(kind, steps[:i+1])
		case object.Doc:
			next, found = v[step]
			found = found || inSchema(kind, steps[:i+1])
			hint = "the members there are " + strings.Join(slices.Sorted(maps.Keys(v)), ", ")
		case []any:
			next, found = selectItems(v, step)
			hint = "the list there has " + prose.Count(len(v), "item") + ", counted from 0"
		}
		if !found {
			return nil, fault.New(fault.NotFound, "the spec has no %.64q on that path", step).Then("%s", hint)
		}
		v = next
	}
	return v, nil
}

// inSchema tells a member that is not set from a misspelt one. XC leaves out what
// was not chosen, and that absence is the evidence for many findings.
func inSchema(kind catalog.Kind, steps []string) bool {
	schema := kind.Schema()
	for _, step := range steps {
		schema = cmp.Or(schema.Item(), schema.Member(step))
	}
	return schema != nil
}

// selectItems returns what one step of a path selects from a list: a range such as 0:20, an index, or the
// rule of that name.
func selectItems(list []any, step string) (any, bool) {
	var from, to int
	if strings.HasSuffix(step, ":") {
		step += strconv.Itoa(len(list))
	}
	_, err := fmt.Sscanf(step, "%d:%d", &from, &to)
	if err == nil && 0 <= from && from < min(to, len(list)) {
		return list[from:min(to, len(list))], true
	}
	i, err := strconv.Atoi(step)
	if err != nil {
		i = slices.IndexFunc(list, func(item any) bool { return object.RuleName(item) == step })
	}
	if i < 0 || i >= len(list) {
		return nil, false
	}
	return list[i], true
}
