package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

// version is set by the linker in a release.
var version string

// Version is the release, or else the module version that Go recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}

func (p Process) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return p.printVersion() },
	}
}

func (p Process) printVersion() error {
	_, err := fmt.Fprintln(p.Stdout, tracing.Service, Version())
	return err
}
