package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

func (p Process) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check your guarantees against the tenant",
		Long: `Checks the guarantees in FILE, or else in F5XC_MCP_GUARANTEES, against the tenant.
Exits with 1 unless all are shown to hold.

  guarantees:
    - name: the payment webhook always passes
      request: {url: "https://shop.example.com/hooks/pay", method: POST, ip: 192.0.2.10}
      expect: allowed    # or blocked, or inspected`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.inSession(cmd.Context(), func(ctx context.Context, s session) error {
				if len(args) == 0 {
					return verify(ctx, s, guarantee.File(s.Config().Guarantees))
				}
				return verify(ctx, s, guarantee.File(args[0]))
			})
		},
	}
}

func verify(ctx context.Context, s session, file guarantee.File) error {
	if file == "" {
		return misuse{errors.New("name the guarantees file, or set F5XC_MCP_GUARANTEES")}
	}
	all, err := file.Load()
	if err != nil {
		return misuse{withCause(err)}
	}
	results, err := s.Verify(ctx, s.Local(), all)
	if err != nil {
		return withCause(err)
	}
	out := newTable(s.stdout)
	count := map[guarantee.Status]int{}
	out.row("status", "expect", "load balancer", "guarantee")
	for _, r := range results {
		count[r.Status]++
		out.row(string(r.Status), string(r.Expect), r.LoadBalancer, r.Name)
		if r.Why != "" {
			out.row("", "", "", fmt.Sprintf("  line %d: %s", r.Line, r.Why))
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if count[guarantee.Holds] == len(all) {
		return nil
	}
	return fmt.Errorf("of %s, %d broken and %d unknown", prose.Count(len(all), "guarantee"), count[guarantee.Broken], count[guarantee.Unknown])
}
