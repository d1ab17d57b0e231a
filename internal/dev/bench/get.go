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

// callers call concurrently, callsPerRound times in all.
const (
	callers       = 8
	callsPerRound = 2000
)

// get measures get_object over HTTP, with every guard on, in its default view and
// in the one that returns the most.
func (l *lab) get(ctx context.Context) ([]row, error) {
	var exported atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body) // the process may be ended halfway
		exported.Add(n)
	}))
	defer collector.Close()

	var rows []row
	for _, view := range []string{"summary", "spec"} {
		arguments := object.Doc{"kind": catalog.HTTPLoadBalancer, "namespace": "prod", "name": "shop", "view": view}
		guarded := l.server(callsPerRound, "get_object", arguments, "shop.example.com", "prod")
		guarded.env = append(guarded.env, "F5XC_MCP_AUDIT_LOG="+l.path("audit.log"), "F5XC_MCP_OTLP_ENDPOINT="+collector.URL)
		for _, era := range []string{modern, older} {
			underLoad := func(ctx context.Context, s side) (sample, error) { return s.overHTTP(ctx, era) }
			of, err := compare(ctx, l.rounds, underLoad, guarded)
			if err != nil {
				return nil, err
			}
			if exported.Swap(0) == 0 {
				return nil, errors.New("the server exported no spans")
			}
			cpu := of[0]["cpu"]
			rows = append(rows, row{"`get_object` over HTTP, " + view + " view, " + era + ", ms of CPU", cpu, cpu, atMost(2, "ms")})
		}
	}
	return rows, nil
}

// callTogether makes so many calls in all. Each session waits for its answer before it calls again.
func callTogether(ctx context.Context, sessions []*session, calls int) error {
	var g errgroup.Group
	var left atomic.Int64
	left.Store(int64(calls))
	for _, session := range sessions {
		g.Go(func() (err error) {
			for err == nil && left.Add(-1) >= 0 {
				err = session.call(ctx)
			}
			return err
		})
	}
	return g.Wait()
}

// overHTTP starts the side on a free port, and measures its calls from several callers.
func (s side) overHTTP(ctx context.Context, era string) (sample, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	_, port, err := net.SplitHostPort(address)
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	s.env = slices.Concat(s.env, []string{"F5XC_MCP_TRANSPORT=streamable-http", "F5XC_MCP_BIND_PORT=" + port, "F5XC_API_TOKEN="})

	return s.run(ctx, func(p *process) (sample, error) {
		var sessions []*session
		for range callers {
			session, err := s.connect(ctx, address, era)
			if err != nil {
				return nil, err
			}
			sessions = append(sessions, session)
		}
		return p.warmCost(func(times int) error { return callTogether(ctx, sessions, times) })
	})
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
		c.header["Mcp-Method"] = []string{"tools/call"}
		c.header["Mcp-Name"] = []string{s.tool}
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
