// Package cli is the command line: serve, check, demo and version.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/demo"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
)

const usage = `An MCP server for F5 Distributed Cloud (XC) WAAP.

Usage:
  f5xc-waap-mcp                serve MCP, over stdio or at /mcp
  f5xc-waap-mcp check          show who the token is and what it can read
  f5xc-waap-mcp demo           take a short tour of a simulated tenant
  f5xc-waap-mcp demo --serve   serve MCP on the simulated tenant, writes on
  f5xc-waap-mcp version

Settings are environment variables. These are required:
  F5XC_TENANT                  your console's short name, or its URL
  F5XC_ALLOWED_NAMESPACES      the namespaces that may be read, such as prod,shared
  F5XC_API_TOKEN               your own API token (stdio only)

It is read-only unless F5XC_MCP_MODE=write and F5XC_MCP_ENABLE_WRITES=true.
docs/CONFIGURATION.md lists every setting.
`

// version is set by the linker in a release.
var version string

// Version is the release, or else the module version that Go recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}

// A Process is what the program is given.
type Process struct {
	Args     []string
	Settings config.Settings
	Stdin    io.ReadCloser
	Stdout   io.WriteCloser
	Stderr   io.Writer
}

// A misuse is a mistake in the arguments or the settings.
type misuse struct{ error }

// Run runs the program until it is done or ctx ends, and returns its exit status.
func (p Process) Run(ctx context.Context) int {
	p.Stderr = audit.NewConsole(p.Stderr)
	err := p.dispatch(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.Lines(err.Error()) {
		_, _ = fmt.Fprintf(p.Stderr, "%s: %s\n", telemetry.Service, strings.TrimSuffix(line, "\n"))
	}
	if _, ok := errors.AsType[misuse](err); ok {
		return 2
	}
	return 1
}

func (p Process) dispatch(ctx context.Context) (err error) {
	switch strings.Join(p.Args, " ") {
	case "":
		return p.serve(ctx)
	case "check":
		return p.check(ctx)
	case "demo":
		return demo.Tour(ctx, Version(), p.Stdin, p.Stdout)
	case "demo --serve", "demo -serve":
		return p.serveDemo(ctx)
	case "version", "--version", "-version":
		_, err = fmt.Fprintln(p.Stdout, telemetry.Service, Version())
	case "help", "--help", "-help", "-h", "check --help", "check -h", "demo --help", "demo -h":
		_, err = io.WriteString(p.Stdout, usage)
	default:
		// The arguments are not quoted back, since a token may be among them.
		err = misuse{errors.New("unknown command or flag; settings are F5XC_* variables, and --help lists the commands")}
	}
	return err
}
