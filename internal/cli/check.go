package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

func (p Process) checkCommand() *cobra.Command {
	var tokenOnStdin bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Try all that the enabled tools need, and say how to fix what is missing",
		Long: `Tries all that the enabled tools need: the token, each namespace's objects and logs, your
permission to write, the audit trail, the state folder, Valkey, the guarantees and the collector
of traces. It never writes to XC. Exits with 1 if something will not work.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if tokenOnStdin {
				p.Settings, err = p.Settings.WithTokenFrom(p.Stdin)
				if err != nil {
					return misuse{err}
				}
			}
			return p.inSession(cmd.Context(), check)
		},
	}
	command.Flags().BoolVar(&tokenOnStdin, "token-stdin", false, "read your XC token from stdin, as in a shared server's pod, which has none")
	return command
}

func check(ctx context.Context, s session) error {
	found, err := s.Check(ctx, s.Local())
	out := newTable(s.stdout)
	out.row("host", s.Config().BaseURL.Host)
	if found.User != (identity.User{}) {
		writeUser(out, found.User)
	}
	if err == nil {
		out.row("identity", found.User.Key())
	}
	out.row()
	count := map[doctor.Status]int{}
	for _, f := range found.Findings {
		count[f.Status]++
		writeFinding(out, f)
	}
	switch {
	case err != nil:
		err = withCause(err)
	case count[doctor.Failed] > 0:
		err = fmt.Errorf("%s failed; docs/TROUBLESHOOTING.md has the roles, and the usual causes", prose.Count(count[doctor.Failed], "check"))
	default:
		out.row()
		out.row("Ready, with " + prose.Count(count[doctor.Warning], "warning") + ". Next, probe shows whether XC behaves on this tenant as the server assumes.")
	}
	return errors.Join(out.Flush(), err)
}

func writeUser(out table, user identity.User) {
	const empty = "(empty)"
	out.row("name", cmp.Or(user.Name, empty))
	out.row("email", cmp.Or(user.Email, empty))
	out.row("user_uuid", cmp.Or(user.UUID, empty))
	out.row("type", cmp.Or(user.Type, empty))
}

func writeFinding(out table, f doctor.Finding) {
	status := string(f.Status)
	if f.Status == doctor.Failed {
		status = strings.ToUpper(status)
	}
	out.paragraph(status, f.About, f.Text)
	if f.Fix != "" {
		out.paragraph("", "", "To fix: "+f.Fix)
	}
}
