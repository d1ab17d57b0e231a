package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/serving"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type certificateArgs struct {
	Namespace string `json:"namespace,omitempty" case:"lower"`
	Within    int    `json:"within_days,omitempty"`
	tool.Paging
}

type certificateList struct {
	Summary string `json:"summary"`
	tool.Page[listedCertificate]
}

type listedCertificate struct {
	*serving.Certificate
	followUp
}

func listCertificates(ctx context.Context, call *tool.Call, in certificateArgs) (list certificateList, err error) {
	if in.Within < 0 {
		return list, fault.Invalid("within_days cannot be negative").Then("expired certificates are always listed")
	}
	all, err := tenant.Paged(call.View, in.Cursor, []any{"certificates", in.Namespace}, func() ([]*serving.Certificate, error) {
		return serving.Certificates(ctx, call.View, in.Namespace)
	})
	if err != nil {
		return list, err
	}
	due := slices.DeleteFunc(slices.Clone(all), func(c *serving.Certificate) bool {
		return in.Within > 0 && c.DaysLeft != nil && *c.DaysLeft > in.Within
	})
	var rows []listedCertificate
	for _, c := range due {
		rows = append(rows, listedCertificate{c, followUp{NoNext: c.Remedy()}})
	}
	complete := len(call.Incomplete()) == 0
	list.Summary = serving.Conclude(all, complete)
	list.Page, err = tool.Paginate(call, rows, in.Paging, listedCertificate.Key)
	list.KeepBrief(call, &list, in.Paging)
	return list, err
}
