package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/web"
)

//nolint:gosec // help, and no credential
const aboutPasskeys = `With a passkey, you approve changes on a page in your browser, and no longer in your
assistant's form. Your XC token says who you are.

Without --server, use the same settings as your assistant's server, F5XC_MCP_STATE_DIR
above all. With it, F5XC_API_TOKEN is enough. revoke and restore are for the operator,
and take the server's own settings. docs/APPROVAL.md has more.`

func (p Process) passkeyCommand() *cobra.Command {
	var server string
	var empty bool
	command := func(use, short string, args cobra.PositionalArgs, run func(context.Context, string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), strings.Join(args, " "))
		}}
	}
	root := &cobra.Command{
		Use: "passkey", Short: "Add, list or remove the passkeys that approve changes in a browser", Long: aboutPasskeys, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, cmd := range []*cobra.Command{
		command("add", "Print a link at which to create a passkey", cobra.NoArgs, func(ctx context.Context, _ string) error {
			return p.changePasskeys(ctx, server, service.KeyChange{})
		}),
		command("list", "List your passkeys", cobra.NoArgs, func(ctx context.Context, _ string) error { return p.listPasskeys(ctx, server) }),
		command("remove [ID or NAME]", "Print a link at which to remove one, with any that you have", cobra.ArbitraryArgs, func(ctx context.Context, key string) error {
			return p.changePasskeys(ctx, server, service.KeyChange{Remove: true, Key: key})
		}),
	} {
		cmd.Flags().StringVar(&server, "server", "", "the URL of a shared server")
		root.AddCommand(cmd)
	}
	restore := command("restore", "Operator: put this server's copy in place of a store that was lost", cobra.NoArgs, func(ctx context.Context, _ string) error {
		return p.operate(ctx, "Restored the passkeys of %s.\n", "user", func(svc *service.Service) (int, error) { return svc.RestorePasskeys(ctx, empty) })
	})
	restore.Flags().BoolVar(&empty, "empty", false, "start with no passkeys, so that everyone enrols again")
	root.AddCommand(restore, command("revoke EMAIL", "Operator: remove all passkeys of a user who has lost them", cobra.ExactArgs(1), func(ctx context.Context, email string) error {
		return p.operate(ctx, "Removed %s. The user can now run passkey add.\n", "passkey", func(svc *service.Service) (int, error) { return svc.RevokePasskeys(ctx, email) })
	}))
	return root
}

// withPasskeys opens the service so that its audit lines reach a file, in read mode too.
func (p Process) withPasskeys(ctx context.Context, use func(*service.Service) error) (err error) {
	c, err := p.Settings.Parse()
	if err != nil {
		return misuse{err}
	}
	if c.StateDir == "" {
		return misuse{errors.New("F5XC_MCP_STATE_DIR: required when the user has no home folder: where passkeys are kept")}
	}
	c.AuditLog = cmp.Or(c.AuditLog, filepath.Join(c.StateDir, "audit", "audit.log"))
	c.AuditEcho, c.LogLevel = false, slog.LevelError
	c.Quota.PerUser, c.Quota.Global = math.MaxInt32, math.MaxInt32 // it asks until the change is made
	svc, err := service.Open(ctx, c, service.Options{Version: Version(), Stderr: p.Stderr})
	if err != nil {
		return misuse{err}
	}
	defer func() { err = errors.Join(err, svc.Close()) }()
	if err := use(svc); err != nil {
		return explained(err)
	}
	return nil
}

func (p Process) operate(ctx context.Context, report, noun string, do func(*service.Service) (int, error)) error {
	return p.withPasskeys(ctx, func(svc *service.Service) error {
		count, err := do(svc)
		if err == nil {
			_, err = fmt.Fprintf(p.Stdout, report, prose.Count(count, noun))
		}
		return err
	})
}

// remote returns nil if the passkeys are this machine's own.
func (p Process) remote(server string) (*web.Remote, error) {
	if server == "" && !p.Settings.OverHTTP() {
		return nil, nil
	}
	origin, problem := config.PageOrigin(cmp.Or(server, p.Settings.PublicURL))
	if problem != "" {
		return nil, misuse{errors.New("--server: " + problem)}
	}
	token, roots, err := p.Settings.ParseClient()
	if err != nil {
		return nil, misuse{err}
	}
	return &web.Remote{Origin: origin, Token: token, Roots: roots}, nil
}

func (p Process) listPasskeys(ctx context.Context, server string) error {
	remote, err := p.remote(server)
	var ring service.Keyring
	if remote != nil {
		ring, err = remote.Passkeys(ctx)
	} else if err == nil {
		err = p.withPasskeys(ctx, func(svc *service.Service) (err error) {
			ring, err = svc.Passkeys(ctx, svc.Local())
			return err
		})
	}
	if err != nil {
		return err
	}
	if len(ring.Keys) == 0 {
		_, err = fmt.Fprintf(p.Stdout, "%s has no passkey here, and confirms changes in the assistant's form.\n", ring.User)
		return err
	}
	table := tabwriter.NewWriter(p.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tNAME\tADDED\tLAST USED") // Flush reports a failure
	for _, key := range ring.Keys {
		used := "never"
		if !key.Used.IsZero() {
			used = key.Used.Format(time.DateOnly)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", key.ID, cmp.Or(key.Name, "-"), key.Added.Format(time.DateOnly), used)
	}
	return table.Flush()
}

func (p Process) changePasskeys(ctx context.Context, server string, change service.KeyChange) error {
	remote, err := p.remote(server)
	if err != nil {
		return err
	}
	if remote != nil {
		ring, err := remote.PasskeyLink(ctx, change)
		if err != nil {
			return err
		}
		return p.printLink(ring)
	}
	return p.withPasskeys(ctx, func(svc *service.Service) error {
		web.New(svc)
		before, err := svc.PasskeyLink(ctx, svc.Local(), change)
		if err == nil {
			err = p.printLink(before)
		}
		if err != nil {
			return err
		}
		return p.awaitChange(ctx, svc, before)
	})
}

func (p Process) printLink(ring service.Keyring) error {
	_, _ = fmt.Fprintf(p.Stderr, "For %s. Open this link in your browser; it works once, within ten minutes:\n", ring.User)
	_, err := fmt.Fprintln(p.Stdout, ring.Link)
	return err
}

// awaitChange keeps the page up until the person has used their link.
func (p Process) awaitChange(ctx context.Context, svc *service.Service, before service.Keyring) error {
	const poll, lastScreen = 250 * time.Millisecond, 2 * time.Second
	for deadline := time.Now().Add(service.LinkLife); time.Now().Before(deadline); time.Sleep(poll) {
		ring, err := svc.Passkeys(ctx, svc.Local())
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if len(ring.Keys) != len(before.Keys) {
			_, _ = fmt.Fprintf(p.Stderr, "Done. %s now has %s, in %s.\n", ring.User, prose.Count(len(ring.Keys), "passkey"), svc.Config().StateDir)
			select {
			case <-time.After(lastScreen): // for the browser to load it
			case <-ctx.Done():
			}
			return nil
		}
	}
	return errors.New("the link was not used, and no longer works; nothing has changed")
}
