package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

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

// overHTTP starts the workload on a free port, and measures its calls from several callers.
func (w workload) overHTTP(ctx context.Context, protocol string) (sample, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	_, port, err := net.SplitHostPort(address)
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	w.env = slices.Concat(w.env, []string{"F5XC_MCP_TRANSPORT=streamable-http", "F5XC_MCP_BIND_PORT=" + port, "F5XC_API_TOKEN="})

	return w.run(ctx, func(p *process) (sample, error) {
		var sessions []*session
		for range callers {
			session, err := w.connect(ctx, address, protocol)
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
	workload
	url       string
	transport http.Transport
	header    http.Header
	params    object.Doc
	id        int
}

func (w workload) connect(ctx context.Context, address, protocol string) (*session, error) {
	c := &session{workload: w, url: "http://" + address + "/mcp", params: object.Doc{"name": w.tool, "arguments": w.arguments}, header: http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {protocol},
	}}
	c.header.Set(mcpserver.TokenHeader, sim.Token)
	if err := awaitListening(ctx, address); err != nil {
		return nil, err
	}
	if protocol == newerProtocol {
		c.header["Mcp-Method"] = []string{"tools/call"}
		c.header["Mcp-Name"] = []string{w.tool}
		c.params["_meta"] = object.Doc{"io.modelcontextprotocol/protocolVersion": protocol, "io.modelcontextprotocol/clientCapabilities": object.Doc{}}
		return c, nil
	}
	_, err := c.post(ctx, initialize)
	if err == nil {
		_, err = c.post(ctx, initialized)
	}
	return c, err
}

// awaitListening returns once a process that was just started is listening.
func awaitListening(ctx context.Context, address string) error {
	deadline := time.Now().Add(10 * time.Second)
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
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
