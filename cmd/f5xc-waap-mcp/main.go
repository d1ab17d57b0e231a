// Command f5xc-waap-mcp is an MCP server for F5 Distributed Cloud WAAP.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
)

func main() {
	// A client that closes stdout must not kill an apply before it is audited.
	signal.Ignore(syscall.SIGPIPE)
	stopSignals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it, and it must then stay ignored
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	process := cli.Process{Args: os.Args[1:], Settings: config.FromEnvironment(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	status := process.Run(ctx)
	stop()
	os.Exit(status)
}
