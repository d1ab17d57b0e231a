package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// The versions of MCP. The older one needs a handshake.
	newerProtocol = "2026-07-28"
	olderProtocol = "2025-11-25"

	mebibyte = 1 << 20
)

// A workload is a server's settings, and the call to measure in it.
type workload struct {
	program string
	env     []string

	tool      string
	arguments object.Doc
	// want is in every reply that did the whole job.
	want string
	// mayBeIncomplete accepts a reply that says what it left unread.
	mayBeIncomplete bool
	// calls is how many to time in one process.
	calls int
}

// oneCall returns the workload of a single call, whose reply must hold want.
func (l *lab) oneCall(tool string, arguments object.Doc, want string, namespaces ...string) workload {
	w := l.server(namespaces...)
	w.tool = tool
	w.arguments = arguments
	w.want = want
	return w.repeated(1)
}

// repeated returns the workload with its call made so many times in each process.
func (w workload) repeated(calls int) workload {
	w.calls = calls
	return w
}

// server returns a workload without a call. Its server has every tool, and no quota that a benchmark would meet.
func (l *lab) server(namespaces ...string) workload {
	return workload{program: l.path("f5xc-waap-mcp"), env: []string{
		"F5XC_TENANT=acme-corp", "F5XC_API_URL=" + l.tenantServer.URL, "F5XC_MCP_CA_BUNDLE=" + l.path("ca.pem"), "F5XC_API_TOKEN=" + sim.Token,
		"F5XC_ALLOWED_NAMESPACES=" + strings.Join(namespaces, ","), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true",
		"F5XC_MCP_RATE_PER_MINUTE=100000000", "F5XC_MCP_GLOBAL_RATE_PER_MINUTE=100000000", "F5XC_MCP_LOOP_THRESHOLD=0",
		"F5XC_MCP_STATE_DIR=" + l.path("state"),
	}}
}

// check refuses to time a call that failed or left something out.
func (w workload) check(reply []byte) error {
	has := func(text string) bool { return bytes.Contains(reply, []byte(text)) }
	if !has(w.want) || has(`"isError":true`) || (has(`\"incomplete\"`) && !w.mayBeIncomplete) {
		return fmt.Errorf("%s answered %.500s", w.tool, reply)
	}
	return nil
}

// A process is a running workload. It is spoken to in raw JSON-RPC, so that a client
// library adds nothing to its time.
type process struct {
	workload
	proc    procfs.Proc
	started time.Time
	stdin   io.Writer
	stdout  *bufio.Reader
}

// run measures a new process, and ends it.
func (w workload) run(ctx context.Context, measure func(*process) (sample, error)) (taken sample, err error) {
	cmd := exec.CommandContext(ctx, w.program) //nolint:gosec // built a moment ago
	var stderr bytes.Buffer
	cmd.Env = w.env
	cmd.Stderr = &stderr
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	p := &process{workload: w, started: time.Now(), stdin: stdin, stdout: bufio.NewReaderSize(stdout, mebibyte)}
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		return nil, err
	}
	p.proc, err = procfs.NewProc(cmd.Process.Pid)
	if err == nil {
		taken, err = measure(p)
	}
	// It has nothing to save.
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if err != nil {
		return nil, fmt.Errorf("%w\n%.2000s", err, &stderr)
	}
	return taken, nil
}

func request(id int, method string, params object.Doc) []byte {
	return append(object.Encode(object.Doc{"jsonrpc": "2.0", "id": id, "method": method, "params": params}), '\n')
}

func (w workload) callRequest(id int) []byte {
	return request(id, "tools/call", object.Doc{"name": w.tool, "arguments": w.arguments})
}

var (
	initialize = request(0, "initialize", object.Doc{
		"protocolVersion": olderProtocol, "capabilities": object.Doc{}, "clientInfo": object.Doc{"name": "bench", "version": "1"},
	})
	initialized = []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")
)

func (p *process) ask(request []byte) ([]byte, error) {
	if _, err := p.stdin.Write(request); err != nil {
		return nil, err
	}
	return p.stdout.ReadBytes('\n')
}

// overStdio is [workload.run] with an MCP session open.
func (w workload) overStdio(ctx context.Context, measure func(*process) (sample, error)) (sample, error) {
	return w.run(ctx, func(p *process) (sample, error) {
		if _, err := p.ask(initialize); err != nil {
			return nil, err
		}
		if _, err := p.stdin.Write(initialized); err != nil {
			return nil, err
		}
		return measure(p)
	})
}

// call makes the workload's call over stdio, one time after another. As a model would, it
// repeats a call that is still working.
func (p *process) call(times int) error {
	id := 0
	for times > 0 {
		id++
		reply, err := p.ask(p.callRequest(id))
		if err != nil {
			return err
		}
		if bytes.Contains(reply, []byte(`"text":"`+fault.StillWorking)) {
			continue
		}
		if err := p.check(reply); err != nil {
			return err
		}
		times--
	}
	return nil
}

// cost returns the milliseconds of wall time, and of the process's own CPU time,
// that each of the workload's calls took, and the most MiB that it has had resident.
func (p *process) cost(call func(times int) error) (sample, error) {
	before, errBefore := p.proc.Stat()
	started := time.Now()
	err := call(p.calls)
	wall := time.Since(started)
	after, errAfter := p.proc.Stat()
	status, errStatus := p.proc.NewStatus()
	each := 1000 / float64(p.calls)
	return sample{
		"wall": wall.Seconds() * each, "cpu": (after.CPUTime() - before.CPUTime()) * each, "peak": float64(status.VmHWM) / mebibyte,
	}, errors.Join(err, errBefore, errAfter, errStatus)
}

// warmCost is cost after a tenth as many calls that do not count.
func (p *process) warmCost(call func(times int) error) (sample, error) {
	if err := call(max(1, p.calls/10)); err != nil {
		return nil, err
	}
	return p.cost(call)
}
