// Package valkeytest gives a test a real valkey-server, or redis-server, of its
// own on loopback. Without one on PATH the test is skipped, unless
// REQUIRE_VALKEY=1 makes that a failure.
package valkeytest

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A Server runs until its test ends.
type Server struct {
	// URL is redis://127.0.0.1:port, or rediss:// after [StartTLS].
	URL string

	t       testing.TB
	program string
	args    []string
	running *exec.Cmd
}

// Start returns a server that is ready. args are more of its own arguments,
// such as "--requirepass", "x".
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return start(t, "redis", "--port", args)
}

// StartTLS returns a server that speaks only TLS, with the given PEM files.
func StartTLS(t testing.TB, certFile, keyFile string) *Server {
	t.Helper()
	return start(t, "rediss", "--tls-port", []string{
		"--port", "0", "--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no",
	})
}

func start(t testing.TB, scheme, portFlag string, args []string) *Server {
	t.Helper()
	port := freePort(t)
	s := &Server{
		URL: scheme + "://127.0.0.1:" + port, t: t, program: find(t),
		args: append([]string{"--bind", "127.0.0.1", portFlag, port, "--save", "", "--dir", t.TempDir()}, args...),
	}
	t.Cleanup(s.Stop)
	s.Restart()
	return s
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"valkey-server", "redis-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("REQUIRE_VALKEY") == "1" {
		t.Fatal("REQUIRE_VALKEY=1, but neither valkey-server nor redis-server is on PATH")
	}
	t.Skip("needs valkey-server or redis-server on PATH")
	return ""
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	return port
}

// Stop kills the server, as a crash would.
func (s *Server) Stop() {
	if s.running != nil {
		_ = s.running.Process.Kill() // it may have ended by itself
		_ = s.running.Wait()
		s.running = nil
	}
}

// Restart brings the server up at the same URL, with no data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	cmd := exec.Command(s.program, s.args...) //nolint:gosec // the test chooses both
	out, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.running = cmd
	var log []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			return
		}
		log = append(log, lines.Text())
	}
	s.t.Fatalf("%s did not start:\n%s", s.program, strings.Join(log, "\n"))
}
