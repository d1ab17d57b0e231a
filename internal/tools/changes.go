package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type changesArgs struct {
	LoadBalancer string `json:"load_balancer,omitempty"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
	tool.Window
	Cursor string `json:"cursor,omitempty"`
}

type changeList struct {
	Summary string      `json:"summary"`
	Window  logs.Window `json:"window"`
	tool.Page[listedChange]
}

type listedChange struct {
	history.Change
	MoreFields int        `json:"more_fields,omitempty"`
	Next       *tool.Next `json:"next,omitempty"`
}

func whatChanged(ctx context.Context, call *tool.Call, in changesArgs) (out changeList, err error) {
	paging := tool.Paging{Cursor: in.Cursor}
	q := history.Question{Namespace: in.Namespace, Plans: plansOf(call)}
	q.Window, err = call.Window(paging.Resumed(in.Window), 7*logs.Day)
	if err != nil {
		return out, err
	}
	if in.LoadBalancer != "" {
		lb, err := call.FindAnyLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
		if err != nil {
			return out, err
		}
		q.Site = lb.Ref
	}
	changes, err := history.Changes(ctx, call.View, q)
	if err != nil {
		return out, err
	}
	listed := make([]listedChange, len(changes))
	for i, c := range changes {
		listed[i] = listChange(call, q, c)
	}
	complete := len(call.Incomplete()) == 0
	out = changeList{Summary: history.Summary(q, changes, complete), Window: q.Window}
	// This scope is never searched. It only ties the cursor to these arguments.
	scope := logs.Scope{Namespaces: []string{in.Namespace, q.Site.ID()}, Window: q.Window}
	out.Page, err = tool.PaginateIn(call, scope, listed, paging, func(c listedChange) string { return fmt.Sprint(c.Time, c.Ref, c.PlanID) })
	return out, err
}

func plansOf(call *tool.Call) history.Plans {
	return history.Plans{Store: call.Plans, Tenant: call.User.Tenant, Topics: call.Topics}
}

// listChange shortens a change for an assistant, and suggests the next call.
func listChange(call *tool.Call, q history.Question, c history.Change) listedChange {
	const (
		maxFields     = 12
		maxValueBytes = 700
	)
	out := listedChange{Change: c}
	out.Fields = slices.Clone(tool.First(call, c.Fields, maxFields))
	out.MoreFields = len(c.Fields) - len(out.Fields)
	for i := range out.Fields {
		for _, value := range []*json.RawMessage{&out.Fields[i].Old, &out.Fields[i].New} {
			if len(*value) > maxValueBytes && !call.Whole {
				*value = object.Encode(fmt.Sprintf("[%d bytes]", len(*value)))
			}
		}
	}
	unexplained := c.Fields == nil && c.Verb != logs.Deleted
	switch {
	case c.Revertible():
		out.Next = call.Next(planRevert, "to undo the plan", map[string]any{"plan_id": c.PlanID})
	case unexplained && c.Name != "" && q.Shows(c.Kind):
		out.Next = call.Next("get_object", noReason, map[string]any{"kind": c.Kind, "namespace": c.Namespace, "name": c.Name, "view": "spec"})
	}
	return out
}
