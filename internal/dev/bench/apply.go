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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// apply counts the requests to XC that a block on many sites takes. The counts do not vary,
// so one round is enough.
func (l *lab) apply(ctx context.Context) ([]row, error) {
	l.uncached.Store(true) // a write must be read back
	defer l.uncached.Store(false)
	var rows []row
	for _, sites := range []int{50, 250} {
		namespace := fmt.Sprint("apply-", sites)
		l.fillWithAttackedSites(namespace, sites)
		block := l.server(1, "plan_block_client", object.Doc{"load_balancer": "*", "client": sim.AttackerIP, "ttl": "1h"}, "", namespace)
		toPlan, toApply, err := l.planAndApply(ctx, block)
		if err != nil {
			return nil, err
		}
		measure := fmt.Sprintf("A block on %d sites, requests to ", sites)
		rows = append(rows,
			row{measure + "plan", toPlan, toPlan, atMost(float64(sites+30), "requests")},
			row{measure + "apply, with the check before the dialog", toApply, toApply, atMost(float64(3*sites+20), "requests")},
		)
	}
	return rows, nil
}

// A conversation is a session with a new process of the server, and with a person who confirms every plan.
type conversation struct {
	*mcp.ClientSession
	dialogs atomic.Int64
}

func connect(ctx context.Context, s side) (*conversation, error) {
	cmd := exec.CommandContext(ctx, s.program) //nolint:gosec // built a moment ago
	cmd.Env = s.env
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

// planAndApply is [lab.change] for the side's call, in a new process.
func (l *lab) planAndApply(ctx context.Context, s side) (toPlan, toApply series, err error) {
	opened, err := connect(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = opened.Close() }()
	return l.change(ctx, opened, s.tool, s.arguments)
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
