package service

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/review"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

// Review reviews a Terraform plan, as one call named review. It only reads.
func (s *Service) Review(ctx context.Context, caller Caller, planned *terraform.Plan) (*review.Report, error) {
	var report review.Report
	err := s.callCommand(ctx, caller, "review", &report, func(ctx context.Context, call *tool.Call) (any, error) {
		if _, err := call.Guarantees.Load(); err != nil {
			return nil, err
		}
		return review.Terraform(ctx, call.View, planned, call.Guarantees), nil
	})
	if err != nil {
		return nil, err
	}
	return &report, nil
}
