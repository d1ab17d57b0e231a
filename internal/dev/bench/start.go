package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// start measures what a client waits for, and gets, when it launches a server.
func (l *lab) start(ctx context.Context) ([]row, error) {
	const startsPerRound = 10
	launch := l.server("prod")
	// As for a real tenant: a bundle makes the server read the system's authorities at once.
	launch.env = slices.DeleteFunc(launch.env, func(v string) bool { return strings.HasPrefix(v, "F5XC_MCP_CA_BUNDLE=") })
	listed := func(ctx context.Context, w workload) (sample, error) { return w.overStdio(ctx, listTools) }
	results, err := measureRounds(ctx, startsPerRound*l.rounds, listed, launch)
	if err != nil {
		return nil, err
	}
	figures := results[0]
	return []row{
		rowAtMost("Start to `tools/list` over stdio, ms", figures["wall"], 50, "ms"),
		rowAtMost("Resident memory then, MiB", figures["resident"], 40, "MiB"),
		rowAtMost(fmt.Sprintf("`tools/list`, all %d tools, bytes", len(tools.All())), figures["bytes"], 36000, "bytes"),
	}, nil
}

func listTools(p *process) (sample, error) {
	reply, err := p.ask(request(1, "tools/list", object.Doc{}))
	wall := time.Since(p.started)
	status, errStatus := p.proc.NewStatus()
	var list struct {
		Result struct {
			Tools []struct{} `json:"tools"`
		} `json:"result"`
	}
	err = errors.Join(err, errStatus, json.Unmarshal(reply, &list))
	if err == nil && len(list.Result.Tools) != len(tools.All()) {
		err = fmt.Errorf("%d tools are listed, not %d", len(list.Result.Tools), len(tools.All()))
	}
	return sample{"wall": wall.Seconds() * 1000, "resident": float64(status.VmRSS) / mebibyte, "bytes": float64(len(reply))}, err
}
