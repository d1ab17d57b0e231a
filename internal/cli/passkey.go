package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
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

//nolint:gosec // this is help text, not a credential
const aboutPasskeys = `With a passkey, you approve changes on a page in your browser, and no longer in your
assistant's form. Your XC token says who you are.

Without --server, use the same settings as your assistant's server, F5XC_MCP_STATE_DIR
above all. With it, F5XC_API_TOKEN is enough. revoke and restore are for the operator,
and take the server's own settings. docs/APPROVAL.md has more.`

func (p Process) passkeyCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "passkey", Short: "Add, list or remove the passkeys that approve changes in a browser", Long: aboutPasskeys, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.AddCommand(p.userPasskeyCommands()...)
	root.AddCommand(p.restorePasskeysCommand(), p.revokePasskeysCommand())
	return root
}

func (p Process) userPasskeyCommands() []*cobra.Command {
	var server string
	commands := []*cobra.Command{{
		Use: "add", Short: "Print a link at which to create a passkey", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.changePasskeys(cmd.Context(), server, service.KeyChange{})
		},
	}, {
		Use: "list", Short: "List your passkeys", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.listPasskeys(cmd.Context(), server) },
	}, {
		Use: "remove [ID or NAME]", Short: "Print a link at which to remove a passkey; any of yours can confirm that", Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, words []string) error {
			return p.changePasskeys(cmd.Context(), server, service.KeyChange{Remove: true, Key: strings.Join(words, " ")})
		},
	}}
	for _, cmd := range commands {
		cmd.Flags().StringVar(&server, "server", "", "the URL of a shared server")
	}
	return commands
}

func (p Process) restorePasskeysCommand() *cobra.Command {
	var empty bool
	cmd := &cobra.Command{
		Use: "restore", Short: "Operator: put this server's copy in place of a store that was lost", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.withPasskeys(cmd.Context(), func(svc *service.Service) error {
				users, err := svc.RestorePasskeys(cmd.Context(), empty)
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(p.Stdout, "Restored the passkeys of %s.\n", prose.Count(users, "user"))
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&empty, "empty", false, "start with no passkeys, so that everyone enrols again")
	return cmd
}

func (p Process) revokePasskeysCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke EMAIL", Short: "Operator: remove all passkeys of a user who has lost them", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.withPasskeys(cmd.Context(), func(svc *service.Service) error {
				removed, err := svc.RevokePasskeys(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(p.Stdout, "Removed %s. The user can now run passkey add.\n", prose.Count(removed, "passkey"))
				return err
			})
		},
	}
}

// withPasskeys opens the service for one passkey command. The command is audited to a file,
// even in read mode.
func (p Process) withPasskeys(ctx context.Context, use func(*service.Service) error) (err error) {
	c, err := p.Settings.Parse()
	if err != nil {
		return misuse{err}
	}
	if c.StateDir == "" {
		return misuse{errors.New("F5XC_MCP_STATE_DIR: required when the user has no home folder: where passkeys are kept")}
	}
	c.AuditLog = cmp.Or(c.AuditLog, filepath.Join(c.StateDir, "audit", "audit.log"))
	c.AuditEcho = false
	c.LogLevel = slog.LevelError
	svc, err := service.Open(ctx, c, service.Options{Version: Version(), Stderr: p.Stderr})
	if err != nil {
		return misuse{err}
	}
	defer func() { err = errors.Join(err, svc.Close()) }()
	if err := use(svc); err != nil {
		return withCause(err)
	}
	return nil
}

// remote returns the shared server that holds the passkeys, or nil if they are on this machine.
func (p Process) remote(server string) (*web.Remote, error) {
	if server == "" && !p.Settings.OverHTTP() {
		return nil, nil
	}
	address, problem := config.ServerURL(cmp.Or(server, p.Settings.PublicURL))
	if problem != "" {
		return nil, misuse{errors.New("--server: " + problem)}
	}
	token, roots, err := p.Settings.ParseClient()
	if err != nil {
		return nil, misuse{err}
	}
	return &web.Remote{URL: address, Token: token, Roots: roots}, nil
}

// keyring returns the user's passkeys, on a shared server or on this machine.
func (p Process) keyring(ctx context.Context, server string) (ring service.Keyring, err error) {
	remote, err := p.remote(server)
	if err != nil {
		return ring, err
	}
	if remote != nil {
		return remote.Passkeys(ctx)
	}
	err = p.withPasskeys(ctx, func(svc *service.Service) (err error) {
		ring, err = svc.Passkeys(ctx, svc.Local())
		return err
	})
	return ring, err
}

func (p Process) listPasskeys(ctx context.Context, server string) error {
	ring, err := p.keyring(ctx, server)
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
		page := web.New(svc) // closing svc closes the page too
		page.Temporary = true
		ring, err := svc.PasskeyLink(ctx, svc.Local(), change)
		if err != nil {
			return err
		}
		if err := p.printLink(ring); err != nil {
			return err
		}
		return p.awaitTask(ctx, svc, ring.Task)
	})
}

func (p Process) printLink(ring service.Keyring) error {
	_, _ = fmt.Fprintf(p.Stderr, "For %s. Open this link in your browser; it works once, within ten minutes:\n", ring.User)
	_, err := fmt.Fprintln(p.Stdout, ring.Link)
	return err
}

// awaitTask waits until the person has used their link or it has expired. The page is
// served only while the command runs.
func (p Process) awaitTask(ctx context.Context, svc *service.Service, task service.PasskeyTask) error {
	const (
		poll = 250 * time.Millisecond
		// lastScreen gives the browser time to load the page that says "Done".
		lastScreen = 2 * time.Second
	)
	for time.Now().Before(task.Until) {
		done, err := svc.PasskeyTaskDone(ctx, task)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if !done {
			time.Sleep(poll)
			continue
		}
		ring, err := svc.Passkeys(ctx, svc.Local())
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(p.Stderr, "Done. %s now has %s, in %s.\n", ring.User, prose.Count(len(ring.Keys), "passkey"), svc.Config().StateDir)
		select {
		case <-time.After(lastScreen):
		case <-ctx.Done():
		}
		return nil
	}
	return errors.New("the link was not used, and no longer works; nothing has changed")
}
