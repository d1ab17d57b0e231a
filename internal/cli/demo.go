package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/demo"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func (p Process) demoCommand() *cobra.Command {
	var serve, web bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Take a short tour of a simulated tenant; demo --serve serves it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if web {
				return demo.Web(cmd.Context(), Version(), p.Stdout)
			}
			if serve {
				return p.serveDemo(cmd.Context())
			}
			return demo.Tour(cmd.Context(), Version(), p.Stdin, p.Stdout)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "serve MCP on the simulated tenant, writes on")
	cmd.Flags().BoolVar(&web, "web", false, "try the approval page, as a requester and as a second person")
	cmd.MarkFlagsMutuallyExclusive("serve", "web")
	return cmd
}

func (p Process) serveDemo(ctx context.Context) error {
	c, options, err := demo.Setup(p.Settings, Version(), p.Stderr)
	if err != nil {
		return misuse{err}
	}
	notice := "Serving a simulated tenant. Settings that name a tenant, a token, a file to write or another server are ignored."
	if c.HTTP {
		notice += fmt.Sprintf("\nSend the header %s: %s", mcpserver.TokenHeader, sim.Token)
	}
	_, _ = fmt.Fprintf(p.Stderr, "%s\nA support ID to try: %s\n", notice, sim.FalsePositiveID)
	return p.serveMCP(ctx, c, options)
}
