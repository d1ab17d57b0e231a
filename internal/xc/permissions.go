package xc

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// May asks XC which of the operations the user's role allows in a namespace. It performs none.
func (r *Reader) May(ctx context.Context, namespace string, ops []catalog.Op) (map[catalog.Op]bool, error) {
	type item struct {
		Method string `json:"method"`
		Path   string `json:"path"`
	}
	itemOf := func(op catalog.Op) item { return item{op.Method(), op.Path(namespace, "any")} }
	var items []item
	for _, op := range ops {
		items = append(items, itemOf(op))
	}
	var reply struct {
		Lists []struct {
			Items []struct {
				item
				Allowed bool `json:"result"`
			} `json:"items"`
		} `json:"item_lists"`
	}
	q := Query{
		Op: catalog.EvaluateAccess, Namespace: namespace, About: "your permissions in " + namespace,
		Body: object.Doc{"namespace": namespace, "item_lists": []object.Doc{{"list_id": "writes", "items": items}}},
	}
	if err := r.Query(ctx, q, &reply); err != nil {
		return nil, err
	}
	answers := map[item]bool{}
	for _, list := range reply.Lists {
		for _, answer := range list.Items {
			answers[answer.item] = answer.Allowed
		}
	}
	allowed := map[catalog.Op]bool{}
	for _, op := range ops {
		answer, answered := answers[itemOf(op)]
		if !answered {
			return nil, fault.New(fault.ResponseInvalid, "XC did not answer for all of %s", q.About).Then("look at your roles in the XC console")
		}
		allowed[op] = answer
	}
	return allowed, nil
}
