package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// gcPercent is the garbage collector's target unless GOGC is set. The MCP library
// allocates some 400 kB for each call, so Go's default would collect every few calls.
// Much more would take an audit of 2,000 load balancers past 256 MiB.
const gcPercent = 250

func (p Process) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP, over stdio or at /mcp; the same as no command",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return p.serve(cmd.Context()) },
	}
}

func (p Process) serve(ctx context.Context) error {
	c, err := p.Settings.Parse()
	if err != nil {
		return misuse{err}
	}
	return p.serveMCP(ctx, c, service.Options{Version: Version(), Stderr: p.Stderr})
}

func (p Process) serveMCP(ctx context.Context, c config.Config, options service.Options) (err error) {
	if !p.Settings.HasGOGC() {
		debug.SetGCPercent(gcPercent)
	}
	svc, err := service.Open(ctx, c, options)
	if err != nil {
		return misuse{err}
	}
	defer func() { err = errors.Join(err, svc.Close()) }()
	if err := svc.Start(); err != nil {
		return misuse{err}
	}
	s := mcpserver.New(svc)
	if !c.HTTP {
		return s.ServeStream(ctx, p.Stdin, p.Stdout)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.BindAddress)
	if err != nil {
		return fmt.Errorf("F5XC_MCP_BIND_HOST and F5XC_MCP_BIND_PORT: %w", err)
	}
	return s.Serve(ctx, listener)
}
