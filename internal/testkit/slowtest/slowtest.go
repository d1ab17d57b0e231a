// Package slowtest keeps long sweeps out of a plain "go test ./...", so that it stays quick.
// They run when SLOW_TESTS is 1, as it is in .ci/run.
package slowtest

import (
	"os"
	"testing"
)

// Enabled reports whether slow tests are to run. A test with a quick form uses it to
// choose how much to do.
func Enabled() bool {
	return os.Getenv("SLOW_TESTS") == "1"
}

// Skip ends the test unless slow tests are to run.
func Skip(t testing.TB) {
	t.Helper()
	if !Enabled() {
		t.Skip("slow: set SLOW_TESTS=1 to run it")
	}
}
