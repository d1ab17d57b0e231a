package soak_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
)

const asServer = "as-server"

// TestMain lets the test binary be the server too. In a process of its own the
// server is measured alone, and under -race it is checked for races.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, asServer) {
		os.Exit(m.Run())
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for asked := bufio.NewScanner(os.Stdin); asked.Scan(); {
			_ = json.NewEncoder(os.Stdout).Encode(measure()) // if it fails, so does the reader
		}
	}()
	os.Exit(cli.Process{Settings: config.FromEnvironment(), Stderr: os.Stderr}.Run(ctx))
}

// A footprint is what the server holds. Mapped is all that it has from the system.
type footprint struct {
	Heap, Mapped uint64
	Goroutines   int
	// CPU is all the processor time that it has used.
	CPU time.Duration
}

func measure() footprint {
	runtime.GC()
	runtime.GC() // a pool is emptied by the second
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"}}
	metrics.Read(samples)
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for other arguments
	return footprint{
		Heap:       samples[0].Value.Uint64(),
		Mapped:     samples[1].Value.Uint64(),
		Goroutines: runtime.NumGoroutine(),
		CPU:        time.Duration(usage.Utime.Nano() + usage.Stime.Nano()),
	}
}

// A process is the running server.
type process struct {
	url     string
	ask     io.Writer
	answers *json.Decoder
}

// startServer runs the server until the test ends, and expects a clean exit.
func startServer(t *testing.T, env ...string) *process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], asServer)
	cmd.Env = append([]string{"F5XC_MCP_TRANSPORT=streamable-http", "F5XC_MCP_BIND_PORT=0"}, env...)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	cmd.Cancel, cmd.WaitDelay = stdin.Close, time.Minute
	must(t, cmd.Start())

	p := &process{ask: stdin, answers: json.NewDecoder(stdout)}
	log := bufio.NewScanner(stderr)
	for p.url == "" && log.Scan() {
		t.Log(log.Text())
		_, p.url, _ = strings.Cut(log.Text(), `msg="serving MCP" url=`)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for log.Scan() {
			if !strings.Contains(log.Text(), `level=WARN msg="a call failed"`) {
				t.Log(log.Text())
			}
		}
	}()
	t.Cleanup(func() {
		<-ended
		if err := cmd.Wait(); !cmd.ProcessState.Success() {
			t.Errorf("the server ended with %v", err)
		}
	})
	if p.url == "" {
		t.Fatal("the server did not start")
	}
	return p
}

func (p *process) footprint(t *testing.T) (f footprint) {
	t.Helper()
	_, err := io.WriteString(p.ask, "\n")
	must(t, err)
	must(t, p.answers.Decode(&f))
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
