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
	launch := l.server(0, "", nil, "", "prod")
	// As for a real tenant: a bundle makes the server read the system's authorities at once.
	launch.env = slices.DeleteFunc(launch.env, func(v string) bool { return strings.HasPrefix(v, "F5XC_MCP_CA_BUNDLE=") })
	listed := func(ctx context.Context, s side) (sample, error) { return s.overStdio(ctx, listTools) }
	of, err := compare(ctx, startsPerRound*l.rounds, listed, launch)
	if err != nil {
		return nil, err
	}
	server := of[0]
	return []row{
		{"Start to `tools/list` over stdio, ms", server["wall"], server["wall"], atMost(50, "ms")},
		{"Resident memory then, MiB", server["resident"], server["resident"], atMost(40, "MiB")},
		{fmt.Sprintf("`tools/list`, all %d tools, bytes", len(tools.All())), server["bytes"], server["bytes"], atMost(36000, "bytes")},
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
