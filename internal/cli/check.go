package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func (p Process) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Show who the token is and what it can read",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return p.inSession(cmd.Context(), check) },
	}
}

// check shows what a token can do before an assistant depends on it. Only the
// lack of an identity is a failure: a role may well be meant to see less.
func check(ctx context.Context, s session) error {
	checkup, err := s.Check(ctx, s.Local())
	user := checkup.User

	out := newTable(s.stdout)
	out.row("host", s.Config().BaseURL.Host)
	if user != (identity.User{}) {
		for _, field := range [][2]string{{"name", user.Name}, {"email", user.Email}, {"user_uuid", user.UUID}, {"type", user.Type}} {
			out.row(field[0], cmp.Or(field[1], "(empty)"))
		}
	}
	if err != nil {
		return errors.Join(out.Flush(), explained(err))
	}
	out.row("identity", user.Key())
	out.row()
	out.row("namespace", "exists", "list load balancers", "read active policies")
	for _, access := range checkup.Namespaces {
		if access.Describe == fault.NotFound {
			out.row(access.Namespace, "no", "-", "-")
		} else {
			out.row(access.Namespace, verdict(access.Describe, "unknown"), verdict(access.LoadBalancers, "no"), verdict(access.ActivePolicies, "no"))
		}
	}
	return out.Flush()
}

func verdict(failure fault.Code, forbidden string) string {
	switch failure {
	case "":
		return "yes"
	case fault.UpstreamForbidden:
		return forbidden + " (403)"
	}
	return "unknown (" + string(failure) + ")"
}
