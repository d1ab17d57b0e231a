package cli_test

import (
	"strings"
	"testing"
)

func TestHelpAndCompletion(t *testing.T) {
	t.Parallel()
	run(t, command(t, nil, "--version"), 0, "f5xc-waap-mcp ")
	run(t, command(t, nil, "-help"), 0, "completion", "F5XC_TENANT")
	run(t, command(t, nil, "demo", "-h"), 0, "--serve")
	run(t, command(t, nil, "completion", "bash"), 0, "complete -o default")
	run(t, command(t, nil, "__complete", "ch"), 0, "check\t")
	run(t, command(t, nil, "serve"), 2, "F5XC_TENANT: ")
}

func TestBadUsageNeverRepeatsAnArgument(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"private", "--private", "check private", "demo --serve=private", "completion bash private"} {
		if out := run(t, command(t, nil, strings.Fields(line)...), 2, "--help"); strings.Contains(out, "private") {
			t.Errorf("%s: %s", line, out)
		}
	}
}
