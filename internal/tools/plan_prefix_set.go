package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type prefixSetArgs struct {
	Name      string   `json:"name" case:"lower"`
	Namespace string   `json:"namespace,omitempty" case:"lower"`
	Add       []string `json:"add,omitempty" jsonschema:"Addresses or prefixes"`
	Remove    []string `json:"remove,omitempty"`
	Comment   string   `json:"comment,omitempty" jsonschema:"Kept with each added entry"`
	tool.AddTo
}

func planPrefixSet(ctx context.Context, call *tool.Call, in prefixSetArgs) (*edit.Draft, error) {
	d, err := draftNamed(ctx, call, catalog.IPPrefixSet, in.Namespace, in.Name)
	if err != nil {
		return nil, err
	}
	return d, d.UpdatePrefixSet(in.Add, in.Remove, in.Comment, prefixLimit(call))
}
