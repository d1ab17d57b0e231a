package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// review measures the command on a plan in which a few of many load balancers get a block.
func (l *lab) review(ctx context.Context) ([]row, error) {
	const (
		namespace = "terraform"
		resources = 2000
		changed   = 20
	)
	l.fill(namespace, resources, 8, 8)
	var sites []object.Doc
	for i := range resources {
		sites = append(sites, resourceValues(l.tenant.Form(catalog.HTTPLoadBalancer, namespace, fmt.Sprint("lb-", i))))
	}
	file := planFile(sites, changed)
	if err := os.WriteFile(l.path("plan.json"), file, 0o600); err != nil {
		return nil, err
	}

	command := l.server(namespace)
	command.tool = "review"
	command.want = fmt.Sprintf("Changed objects: %d.", changed)
	results, err := measureRounds(ctx, l.rounds, l.runReview, command)
	if err != nil {
		return nil, err
	}
	measure := fmt.Sprintf("`review` of 2,000 resources (%d MB), 20 of them changed, requests", len(file)/1e6)
	return []row{
		rowAtMost(measure, results[0]["requests"], 100, "requests"),
		rowAtMost("Peak memory then, MiB", results[0]["peak"], 256, "MiB"),
		rowAtMost("Its time, ms", results[0]["wall"], 10_000, "ms"),
	}, nil
}

func (l *lab) runReview(ctx context.Context, w workload) (sample, error) {
	cmd := exec.CommandContext(ctx, w.program, "review", l.path("plan.json")) //nolint:gosec // built a moment ago
	cmd.Env = w.env
	l.requests.Store(0)
	started := time.Now()
	output, peak, err := runForPeak(cmd)
	if err != nil || !bytes.Contains(output, []byte(w.want)) {
		return nil, fmt.Errorf("it printed %.1000s: %w", output, err)
	}
	return sample{"wall": float64(time.Since(started).Milliseconds()), "requests": float64(l.requests.Load()), "peak": peak}, nil
}

// runForPeak runs a command, and returns its output and the most MiB that it had resident.
// The kernel's own figure for a child starts at that of its parent, so it is polled instead.
func runForPeak(cmd *exec.Cmd) (output []byte, peak float64, err error) {
	var out bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &out
	if err := cmd.Start(); err != nil {
		return nil, 0, err
	}
	proc, procErr := procfs.NewProc(cmd.Process.Pid)
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	tick := time.Tick(2 * time.Millisecond)
	for {
		select {
		case err := <-done:
			return out.Bytes(), peak, errors.Join(err, procErr)
		case <-tick:
			if status, err := proc.NewStatus(); err == nil {
				peak = max(peak, float64(status.VmHWM)/mebibyte)
			}
		}
	}
}

// planFile returns a plan that blocks a client on its first few resources. As in a real
// one, each resource also stands in the planned values, the drift and the prior state.
func planFile(resources []object.Doc, changed int) []byte {
	var changes, drift []object.Doc
	for i, before := range resources {
		action := "no-op"
		after := before
		if i < changed {
			action = "update"
			after = maps.Clone(before)
			after["blocked_clients"] = []any{object.Doc{"ip_prefix": "203.0.113.7/32", "metadata": []any{object.Doc{"name": "scanner"}}}}
		}
		entry := func(action string, after object.Doc) object.Doc {
			return object.Doc{
				"address": fmt.Sprintf("volterra_http_loadbalancer.site[%d]", i), "mode": "managed", "type": "volterra_http_loadbalancer", "name": "site",
				"change": object.Doc{"actions": []string{action}, "before": before, "after": after},
			}
		}
		changes = append(changes, entry(action, after))
		drift = append(drift, entry("update", before))
	}
	state := object.Doc{"resources": resources}
	return object.Encode(object.Doc{"format_version": "1.2", "planned_values": state, "prior_state": state, "resource_drift": drift, "resource_changes": changes})
}

// resourceValues spells a load balancer as a plan file does.
func resourceValues(form object.Doc) object.Doc {
	values := blockValues(catalog.HTTPLoadBalancer.Schema(), object.At[object.Doc](form, "spec"))
	maps.Copy(values, object.At[object.Doc](form, "metadata"))
	return values
}

func blockValues(schema *catalog.Schema, members object.Doc) object.Doc {
	values := object.Doc{}
	for name, member := range members {
		nested, isObject := member.(object.Doc)
		inner := schema.Member(name)
		switch {
		case isObject && inner.IsMarker():
			values[name] = true
		case isObject && inner.IsObject():
			values[name] = []any{blockValues(inner, nested)}
		case inner.Item().IsObject():
			var blocks []any
			for _, item := range object.At[[]any](member) {
				blocks = append(blocks, blockValues(inner.Item(), object.At[object.Doc](item)))
			}
			values[name] = blocks
		default:
			values[name] = member
		}
	}
	return values
}
