package mcpserver

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

const (
	// TokenHeader carries each caller's own XC API token.
	TokenHeader = service.TokenHeader

	versionHeader = "Mcp-Protocol-Version"

	maxHeaderBytes = 64 << 10
	// sessionTimeout ends an older-protocol session that has made no request.
	sessionTimeout = time.Hour
	// readGrace is how long a stop waits for the reads in flight, so that a rolling
	// update fails few of them.
	readGrace = 10 * time.Second
)

// Serve answers HTTP on listener until ctx ends. An apply in flight finishes first.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	endpoint := &gate{service: s.service, handler: s.handlers(), open: openRequests{byUser: map[string]int{}}}
	server := &http.Server{
		Handler:           s.routes(endpoint),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		// This frees a connection whose client never reads its reply.
		WriteTimeout: s.service.MaxCallTime() + time.Minute,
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
	s.shutDown(server)
	endpoint.wait()
	for session := range s.mcp.Sessions() {
		_ = session.Close() // its client is gone
	}
	return err
}

// shutDown stops the server. It waits for the calls in flight, gives their replies
// [finalReplyTime] to be sent, and then cuts any connection that is still open.
func (s *Server) shutDown(server *http.Server) {
	waiting, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	var closing sync.WaitGroup
	closing.Go(func() {
		if server.Shutdown(waiting) != nil {
			_ = server.Close() // the listener is closed already
		}
	})
	s.service.Stop(readGrace)
	giveUpTimer := time.AfterFunc(finalReplyTime, giveUp)
	defer giveUpTimer.Stop()
	closing.Wait()
}

func (s *Server) routes(endpoint *gate) http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := s.service.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	mux.Handle("GET /metrics", s.service.Metrics())
	page := s.page.Handler(func(r *http.Request) netip.Addr { return addressOf(r, s.service.Config().AddressHeader) })
	// A proxy in front may take the public URL's path off, or leave it on.
	prefixes := []string{""}
	if public := s.service.Config().PublicURL; public != nil && public.Path != "" {
		prefixes = append(prefixes, public.Path)
		mux.Handle(public.Path+"/{$}", http.StripPrefix(public.Path, page))
	}
	mux.Handle("/{$}", page)
	for _, prefix := range prefixes {
		mux.Handle(prefix+"/mcp", endpoint)
		mux.Handle(prefix+"/mcp/{$}", endpoint)
		mux.Handle(prefix+service.PagePath, http.StripPrefix(prefix, page))
		mux.Handle(prefix+service.PagePath+"/", http.StripPrefix(prefix, page))
	}
	return mux
}

// handlers serves every version of the protocol on one URL, which no single handler of
// the SDK does.
func (s *Server) handlers() func(*http.Request, []byte) http.Handler {
	handler := func(options mcp.StreamableHTTPOptions) http.Handler {
		options.DisableLocalhostProtection = true // the gate checks Host itself; the SDK would refuse what a proxy on this machine forwards
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &options)
	}
	plain := handler(mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true, JSONResponse: true})
	streamed := handler(mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	older := handler(mcp.StreamableHTTPOptions{SessionTimeout: sessionTimeout})
	return func(r *http.Request, body []byte) http.Handler {
		modern := r.Header.Get(versionHeader) >= modernProtocol
		switch {
		case modern && bytes.Contains(body, []byte(`"progressToken"`)):
			return streamed // a plain JSON reply has no room for progress
		case modern:
			return plain
		case r.Method == http.MethodGet:
			return http.HandlerFunc(refuseGET)
		default:
			return older
		}
	}
}

// refuseGET answers a request for a standing stream, which is of no use: the server sends nothing unasked.
func refuseGET(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Allow", "POST, DELETE")
	http.Error(w, "this is an MCP endpoint; use an MCP client", http.StatusMethodNotAllowed)
}
