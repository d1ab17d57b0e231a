package cli

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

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
