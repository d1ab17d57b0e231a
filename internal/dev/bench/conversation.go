package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A conversation is a session with a new process of the server, and with a person who confirms every plan.
type conversation struct {
	*mcp.ClientSession
	dialogs atomic.Int64
}

func connect(ctx context.Context, w workload) (*conversation, error) {
	cmd := exec.CommandContext(ctx, w.program) //nolint:gosec // built a moment ago
	cmd.Env = w.env
	opened := &conversation{}
	client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, &mcp.ClientOptions{
		ElicitationHandler: func(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			opened.dialogs.Add(1)
			return servertest.Approve(ctx, req.Params), nil
		},
	})
	var err error
	opened.ClientSession, err = client.Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	return opened, err
}

// planAndApply is [lab.change] for the workload's call, in a new process.
func (l *lab) planAndApply(ctx context.Context, w workload) (toPlan, toApply series, err error) {
	opened, err := connect(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = opened.Close() }()
	return l.change(ctx, opened, w.tool, w.arguments)
}

// change makes a plan and applies it, and counts the requests of each.
func (l *lab) change(ctx context.Context, s *conversation, tool string, arguments object.Doc) (toPlan, toApply series, err error) {
	planned, toPlan, err := l.countRequests(ctx, s.ClientSession, tool, arguments)
	if err != nil {
		return nil, nil, err
	}
	_, toApply, err = l.countRequests(ctx, s.ClientSession, "apply_plan", servertest.PlanID(planned))
	return toPlan, toApply, err
}

// countRequests makes a call that must succeed, and repeats it while it is still working.
func (l *lab) countRequests(ctx context.Context, session *mcp.ClientSession, tool string, arguments object.Doc) (gjson.Result, series, error) {
	before := l.requests.Load()
	for {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return gjson.Result{}, nil, err
		}
		text := servertest.Text(result)
		if !result.IsError {
			return gjson.Parse(text), series{float64(l.requests.Load() - before)}, nil
		}
		if !strings.HasPrefix(text, string(fault.StillWorking)) {
			return gjson.Result{}, nil, fmt.Errorf("%s answered %.500s", tool, text)
		}
	}
}
