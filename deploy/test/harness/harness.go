// Package harness drives the built server from outside, as an operator and a
// client would. It imports none of the server's code.
//
// The tests that use it fail, and never skip, when something they need is
// missing. These variables describe their surroundings; .ci/sandbox/run and the
// CI workflow set them:
//
//	TEST_HOST_ADDRESS   an address of this machine that containers and pods can reach
//	TEST_BUILD_IMAGE    the Dockerfile's bases; the pinned ones when unset
//	TEST_RUNTIME_IMAGE
//	TEST_ENVOY_IMAGE    Envoy; the chart's when unset
//	TEST_SHELL_IMAGE    an image with sh, cat, sleep, stat and curl
//	TEST_IMAGE          the server's image, already on the cluster's node
package harness

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Root is the repository's root, seen from a test package's folder.
const Root = "../../.."

// Env returns a variable that the test cannot run without.
func Env(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set; run this test through .ci/run", name)
	}
	return value
}

// Try runs a command and returns its output. The error holds its standard error.
func Try(name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(name, args...) // No context: clean-ups run commands after the test's has ended.
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), err
}

// Run is [Try] for a command that must succeed.
func Run(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := Try(name, args...)
	Check(t, err)
	return out
}

// Start runs a server until the test ends or stop is called.
func Start(t *testing.T, name string, args ...string) (stop func()) {
	t.Helper()
	var output bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stdout = &output
	command.Stderr = &output
	Check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // It was killed.
		if t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(name), &output)
		}
	})
	return func() { Check(t, command.Process.Kill()) }
}

// Check ends the test on an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually repeats attempt until it succeeds. It outwaits a kubelet with default settings.
func Eventually(t *testing.T, attempt func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// FreeAddress returns an address to listen on that containers and pods can reach.
func FreeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(Env(t, "TEST_HOST_ADDRESS"), "0"))
	Check(t, err)
	Check(t, listener.Close())
	return listener.Addr().String()
}

// Folder writes files to a new folder that a container can read, whatever its user.
func Folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	Check(t, os.Chmod(dir, 0o755))
	for name, content := range files {
		Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}
