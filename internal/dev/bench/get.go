package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const callers, callsPerTurn, turnsPerRound = 8, 200, 15

func getPath(namespace, name string) string {
	return catalog.HTTPLoadBalancer.Get().Path(namespace, name) + "?response_format=GET_RSP_FORMAT_READ"
}

// get measures get_object over HTTP, with every guard on, in its default view and
// in the one that returns the most.
func (l *lab) get(ctx context.Context) ([]row, error) {
	var exported atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body) // the process may be ended halfway
		exported.Add(n)
	}))
	defer collector.Close()

	const want = "shop.example.com"
	bare := l.floor(callsPerTurn, getPath("prod", "shop"), want)
	var rows []row
	for _, view := range []string{"summary", "spec"} {
		arguments := object.Doc{"kind": catalog.HTTPLoadBalancer, "namespace": "prod", "name": "shop", "view": view}
		guarded := l.server(callsPerTurn, "get_object", arguments, want, "prod")
		guarded.env = append(guarded.env, "F5XC_MCP_AUDIT_LOG="+l.path("audit.log"), "F5XC_MCP_OTLP_ENDPOINT="+collector.URL)
		for _, era := range []string{modern, older} {
			floor, server := samples{}, samples{}
			for range l.rounds {
				err := bare.overHTTP(ctx, era, func(a *load) error {
					return guarded.overHTTP(ctx, era, func(b *load) error { return takeTurns(ctx, map[*load]samples{a: floor, b: server}, a, b) })
				})
				if err != nil {
					return nil, err
				}
			}
			if exported.Swap(0) == 0 {
				return nil, errors.New("the server exported no spans")
			}
			share := atLeast(0.75, "of bare")
			rows = append(rows,
				row{"`get_object`, " + view + " view, " + era + ", calls a second", floor["rate"], server["rate"], server["rate"].over(floor["rate"]), share},
				row{"The same by the process's own CPU, ms a call", floor["cpu"], server["cpu"], floor["cpu"].over(server["cpu"]), share},
			)
		}
	}
	return rows, nil
}

// A load is a process that serves HTTP, and its callers, which each wait for their answer.
type load struct {
	*process
	sessions []*session
}

// turn makes the side's calls, and returns how long they took.
func (l *load) turn(ctx context.Context) (time.Duration, error) {
	var g errgroup.Group
	var left atomic.Int64
	left.Store(int64(l.calls))
	started := time.Now()
	for _, session := range l.sessions {
		g.Go(func() (err error) {
			for err == nil && left.Add(-1) >= 0 {
				err = session.call(ctx)
			}
			return err
		})
	}
	err := g.Wait()
	return time.Since(started), err
}

// takeTurns adds one round to each load's samples. The turns are short, since a virtual
// machine's speed changes within seconds by more than the programs differ.
func takeTurns(ctx context.Context, results map[*load]samples, loads ...*load) error {
	cpuBefore, wall := map[*load]float64{}, map[*load]time.Duration{}
	for turn := range 1 + turnsPerRound {
		slices.Reverse(loads)
		for _, l := range loads {
			took, err := l.turn(ctx)
			stat, errStat := l.proc.Stat()
			if err := errors.Join(err, errStat); err != nil {
				return err
			}
			if turn == 0 { // which only warms up
				cpuBefore[l] = stat.CPUTime()
				continue
			}
			if wall[l] += took; turn == turnsPerRound {
				calls := float64(turnsPerRound * l.calls)
				results[l].add(sample{"rate": calls / wall[l].Seconds(), "cpu": 1000 * (stat.CPUTime() - cpuBefore[l]) / calls})
			}
		}
	}
	return nil
}

// overHTTP starts the side on a free port, and connects its callers.
func (s side) overHTTP(ctx context.Context, era string, measure func(*load) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	_, port, err := net.SplitHostPort(address)
	if err := errors.Join(err, listener.Close()); err != nil {
		return err
	}
	// The floor takes flags, and the server none.
	if s.args != nil {
		s.args = slices.Concat(s.args, []string{"-listen", address})
	}
	s.env = slices.Concat(s.env, []string{"F5XC_MCP_TRANSPORT=streamable-http", "F5XC_MCP_BIND_PORT=" + port, "F5XC_API_TOKEN="})

	_, err = s.run(ctx, func(p *process) (sample, error) {
		l := &load{p, make([]*session, callers)}
		for i := range l.sessions {
			if l.sessions[i], err = s.connect(ctx, address, era); err != nil {
				return nil, err
			}
		}
		return nil, measure(l)
	})
	return err
}

// A session is one caller's connection.
type session struct {
	side
	url       string
	transport http.Transport
	header    http.Header
	params    object.Doc
	id        int
}

func (s side) connect(ctx context.Context, address, era string) (*session, error) {
	c := &session{side: s, url: "http://" + address + "/mcp", params: object.Doc{"name": s.tool, "arguments": s.arguments}, header: http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {era},
	}}
	c.header.Set(mcpserver.TokenHeader, sim.Token)
	if err := await(ctx, address); err != nil {
		return nil, err
	}
	if era == modern {
		c.header["Mcp-Method"], c.header["Mcp-Name"] = []string{"tools/call"}, []string{s.tool}
		c.params["_meta"] = object.Doc{"io.modelcontextprotocol/protocolVersion": era, "io.modelcontextprotocol/clientCapabilities": object.Doc{}}
		return c, nil
	}
	_, err := c.post(ctx, initialize)
	if err == nil {
		_, err = c.post(ctx, initialized)
	}
	return c, err
}

// await returns once a process that was just started is listening.
func await(ctx context.Context, address string) error {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		} else if ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (c *session) post(ctx context.Context, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if id := resp.Header.Get("Mcp-Session-Id"); id != "" {
		c.header.Set("Mcp-Session-Id", id)
	}
	return io.ReadAll(resp.Body)
}

func (c *session) call(ctx context.Context) error {
	c.id++
	reply, err := c.post(ctx, request(c.id, "tools/call", c.params))
	if err != nil {
		return err
	}
	return c.check(reply)
}
