package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/serving"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

func getDNSInfo(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (serving.DNS, error) {
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return serving.DNS{}, err
	}
	return serving.DNSOf(ctx, call.XC, lb)
}
