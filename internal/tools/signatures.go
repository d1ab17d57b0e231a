package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/coverage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

const maxReleases = 5

type signaturesArgs struct {
	LoadBalancer string `json:"load_balancer,omitempty"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
}

func getSignaturesVersion(ctx context.Context, call *tool.Call, in signaturesArgs) (report coverage.Releases, err error) {
	var lb xc.Object
	if in.LoadBalancer == "" {
		lb.Ref, err = coverage.AnyWithWAF(ctx, call.View, in.Namespace)
	} else {
		lb, err = call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	}
	if err != nil {
		return report, err
	}
	report, err = coverage.ReadReleases(ctx, call.View, lb.Ref)
	report.Releases = tool.First(call, report.Releases, maxReleases)
	return report, err
}
