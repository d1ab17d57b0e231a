package mcpserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
)

const (
	// TokenHeader carries each caller's own XC API token.
	TokenHeader = "X-F5XC-API-Token" //nolint:gosec // a header's name

	versionHeader = "Mcp-Protocol-Version"

	maxMessageBytes = 1 << 20
	maxHeaderBytes  = 64 << 10
	// sessionTimeout ends an older-protocol session that has made no request.
	sessionTimeout = time.Hour
)

// Serve answers HTTP on listener until ctx ends. An apply in flight finishes first.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		// It frees a connection whose client never reads, and outlasts the longest
		// call: an apply whose dialog is answered as its plan expires.
		WriteTimeout: s.config.PlanTTL + change.MaxApplyTime(s.config) + time.Minute,
		// Longer than a proxy keeps a connection, so that the proxy closes first.
		IdleTimeout:    2 * time.Hour,
		ConnState:      limitWaiting(),
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.log.Info("serving MCP", "url", "http://"+listener.Addr().String()+"/mcp")
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.log.Info("stopping", "cause", context.Cause(ctx))
	s.calls.endDialogs()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), change.MaxApplyTime(s.config))
	defer cancel()
	err = errors.Join(err, server.Shutdown(grace))
	s.calls.wait() // an apply outlives the request of a client that left
	for session := range s.mcp.Sessions() {
		_ = session.Close() // its client is gone
	}
	return err
}

func (s *Server) routes() http.Handler {
	// Readiness does not depend on XC or Valkey: when they are down, an error that
	// says so serves callers better than a pod that has left its Service.
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", ok)
	mux.Handle("GET /metrics", s.metrics.Handler(s.changes.SwitchedOff))
	endpoint := newGate(s, s.eras())
	mux.Handle("/mcp", endpoint)
	mux.Handle("/mcp/{$}", endpoint)
	return mux
}

// eras serves both protocol eras on one URL, which no one handler of the SDK does.
func (s *Server) eras() http.Handler {
	handler := func(options mcp.StreamableHTTPOptions) http.Handler {
		options.MaxRequestBodyBytes = maxMessageBytes
		options.DisableLocalhostProtection = true // the gate checks Host, and a sidecar's is not loopback
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &options)
	}
	modern := handler(mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, PropagateRequestCancellation: true})
	older := limitBatches(handler(mcp.StreamableHTTPOptions{SessionTimeout: sessionTimeout}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get(versionHeader) >= modernProtocol:
			modern.ServeHTTP(w, r)
		case r.Method == http.MethodGet:
			// The server never speaks first, so it offers no standing stream.
			w.Header().Set("Allow", "POST, DELETE")
			http.Error(w, "this is an MCP endpoint; use an MCP client", http.StatusMethodNotAllowed)
		default:
			older.ServeHTTP(w, r)
		}
	})
}
