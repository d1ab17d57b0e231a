// Package cli is the command line, with a file for each command. Results go to stdout
// and all else to stderr. The exit status is 0, 1 for a failure, or 2 for bad usage
// or settings.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

const about = `An MCP server for F5 Distributed Cloud (XC) WAAP. With no command, it serves.

Settings are environment variables. These are required:
  F5XC_TENANT               your console's short name, or its URL
  F5XC_ALLOWED_NAMESPACES   the namespaces that may be read, such as prod,shared
  F5XC_API_TOKEN            your own API token (not for serving over HTTP)

It is read-only unless F5XC_MCP_MODE=write and F5XC_MCP_ENABLE_WRITES=true.
docs/CONFIGURATION.md lists every setting.`

// A Process is one run of the program: its arguments, settings and standard streams.
type Process struct {
	Args     []string
	Settings config.Settings
	Stdin    io.ReadCloser
	Stdout   io.WriteCloser
	Stderr   io.Writer

	// terminal says that a person is watching stderr.
	terminal bool
}

// A misuse is a mistake in the arguments or the settings. The program exits with 2 for it.
type misuse struct{ error }

// Run runs the program until it is done or ctx ends, and returns its exit status.
func (p Process) Run(ctx context.Context) int {
	p.terminal = isTerminal(p.Stderr)
	p.Stderr = audit.NewConsole(p.Stderr)
	err := p.execute(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.Lines(err.Error()) {
		_, _ = fmt.Fprintf(p.Stderr, "%s: %s\n", tracing.Service, strings.TrimSuffix(line, "\n"))
	}
	if _, ok := errors.AsType[misuse](err); ok {
		return 2
	}
	return 1
}

// rootCommand returns the program's command, with all the others below it.
func (p Process) rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use: tracing.Service, Long: about, Args: cobra.NoArgs, SilenceErrors: true, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				return p.printVersion()
			}
			return p.serve(cmd.Context())
		},
	}
	root.Flags().BoolVar(&showVersion, "version", false, "print the version")
	root.AddCommand(
		p.serveCommand(),
		p.checkCommand(),
		p.probeCommand(),
		p.runCommand(),
		p.auditCommand(),
		p.verifyCommand(),
		p.reviewCommand(),
		p.passkeyCommand(),
		p.demoCommand(),
		p.versionCommand(),
	)
	return root
}

func (p Process) execute(ctx context.Context) error {
	root := p.rootCommand()
	// Cobra calls this only once it has accepted the command line.
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.SetArgs(withLongFlags(p.Args))
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		return badUsage(cmd, err)
	}
	return err
}

var oneDashFlag = regexp.MustCompile(`^-[a-z]{2}`)

// withLongFlags reads -help as --help, as Go's own programs do.
func withLongFlags(args []string) []string {
	long := make([]string, len(args))
	for i, arg := range args {
		long[i] = oneDashFlag.ReplaceAllString(arg, "-$0")
	}
	return long
}

// badUsage says what is wrong with the command line. Unlike cobra's own error, it quotes no
// argument, since a token may be among them.
func badUsage(cmd *cobra.Command, err error) error {
	problem := "unknown command, flag or argument, or one is missing; settings are F5XC_* variables"
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		problem = fmt.Sprintf("--%s cannot take that value: %s", invalid.GetFlag().Name, invalid.GetFlag().Usage)
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		problem = fmt.Sprintf("--%s needs a value: %s", missing.GetFlag().Name, missing.GetFlag().Usage)
	}
	return misuse{fmt.Errorf("%s\nsee %s --help", problem, cmd.CommandPath())}
}
