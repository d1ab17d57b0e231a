package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli/comment"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
)

const aboutReview = `Reviews what a Terraform or OpenTofu plan would do to the tenant as it is now: its
effects, its risks, its impact on last week's traffic, and your guarantees. It only reads.

  terraform plan -out=plan.bin
  terraform show -json plan.bin > plan.json
  f5xc-waap-mcp review plan.json --format markdown --fail-on high

PLAN.json may be -, for standard input. It exits with 2 if the file is not a plan.`

func (p Process) reviewCommand() *cobra.Command {
	format := comment.Text
	failOn := ""
	cmd := &cobra.Command{
		Use:   "review PLAN.json",
		Short: "Review a Terraform plan before it is applied",
		Long:  aboutReview,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			planned, err := p.readTerraformPlan(args[0])
			if err != nil {
				return misuse{err}
			}
			return p.inSession(cmd.Context(), func(ctx context.Context, s session) error {
				failOnHighRisk := failOn == "high"
				return reviewPlan(ctx, s, planned, format, failOnHighRisk)
			})
		},
	}
	choiceFlag(cmd, &format, "format", "what to print", comment.Formats)
	choiceFlag(cmd, &failOn, "fail-on", "exit with 1 for this risk", []string{"high"})
	return cmd
}

func (p Process) readTerraformPlan(path string) (*terraform.Plan, error) {
	if path == "-" {
		return terraform.Read(p.Stdin)
	}
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, unreadablePlan(err)
	}
	defer file.Close() //nolint:errcheck // it was only read
	info, err := file.Stat()
	if err == nil && info.Size() > terraform.MaxFileBytes {
		return nil, terraform.ErrTooLarge
	}
	planned, err := terraform.Read(file)
	return planned, unreadablePlan(err)
}

// unreadablePlan leaves the file's name out of an error, since a token may have been typed in its place.
func unreadablePlan(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("the plan file cannot be read: %w", pathErr.Err)
	}
	return err
}

func reviewPlan(ctx context.Context, s session, planned *terraform.Plan, format comment.Format, failOnHighRisk bool) error {
	report, err := s.Review(ctx, s.Local(), planned)
	if err != nil {
		return withCause(err)
	}
	if err := comment.Write(s.stdout, report, format); err != nil {
		return err
	}
	if failOnHighRisk && report.HighRisk() {
		return fmt.Errorf("the plan is high risk: %s", strings.Join(report.RiskCodes, ", "))
	}
	return nil
}
