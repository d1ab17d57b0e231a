package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli/report"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type auditOptions struct {
	format    report.Format
	failOn    posture.Severity
	baseline  string
	teamLabel string
	selector  string
}

func (p Process) auditCommand() *cobra.Command {
	o := auditOptions{format: report.Formats[0]}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Report every posture finding of every load balancer, or gate a pipeline on them",
		Long: `Reports every posture finding of the load balancers in F5XC_ALLOWED_NAMESPACES.
Exits with 1 if a finding is at or above --fail-on, or if anything could not be read.`,
		Example: `  f5xc-waap-mcp audit --format html > posture.html
  f5xc-waap-mcp audit --select team=pay
  f5xc-waap-mcp audit --format json > baseline.json
  f5xc-waap-mcp audit --fail-on high --baseline baseline.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.inSession(cmd.Context(), o.audit) },
	}
	choiceFlag(cmd, &o.format, "format", "the report's format", report.Formats)
	choiceFlag(cmd, &o.failOn, "fail-on", "the least severity that fails", posture.Severities)
	cmd.Flags().StringVar(&o.baseline, "baseline", "", "an earlier JSON report, in this `file`, whose findings do not fail")
	cmd.Flags().StringVar(&o.teamLabel, "team-label", "team", "the `label` that names a load balancer's team")
	cmd.Flags().StringVar(&o.selector, "select", "", "only the load balancers of this `selector`: names, hostnames or labels such as team=pay, with commas")
	return cmd
}

func (o *auditOptions) audit(ctx context.Context, s session) (err error) {
	source := report.Source{Tenant: s.Config().BaseURL.Hostname(), Version: Version(), TeamLabel: strings.TrimSpace(o.teamLabel)}
	if o.baseline != "" {
		source.Baseline, err = report.LoadBaseline(o.baseline, source.Tenant)
		if err != nil {
			return misuse{err}
		}
	}
	source.Fleet, err = s.Fleet(ctx, s.Local(), source.TeamLabel, tool.List(o.selector))
	if err != nil {
		return withCause(err)
	}
	r := report.New(source)
	return errors.Join(r.Write(s.stdout, o.format), r.Gate(o.failOn))
}
