// Package mcpserver speaks MCP. Every tool call, on either transport and in either
// protocol era, goes through the one pipeline in call.go.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// Options are what a [Server] needs besides its settings.
type Options struct {
	Version string
	Tools   []tool.Tool
	// Transport carries the requests to XC.
	Transport http.RoundTripper
	// Stderr gets the log, and the audit trail unless that has a file.
	Stderr io.Writer
	// Simulated makes every result say that the tenant is not a real one.
	Simulated bool
}

// A Server is one tenant's tools behind all of their guards.
type Server struct {
	config  config.Config
	options Options
	log     *slog.Logger
	mcp     *mcp.Server

	xc      *xc.Client
	users   *identity.Resolver
	quota   *quota.Keeper
	store   plan.Store
	changes *change.Engine
	audit   *audit.Log
	tracer  trace.Tracer
	metrics *telemetry.Metrics

	sessions sessions
	calls    drain
	closers  []func() error
}

// Open claims the audit file and the stores, and makes no request to XC.
func Open(ctx context.Context, c config.Config, options Options) (*Server, error) {
	s := &Server{
		config: c, options: options,
		log:     slog.New(slog.NewTextHandler(options.Stderr, &slog.HandlerOptions{Level: c.LogLevel})),
		xc:      xc.NewClient(c, options.Transport, telemetry.Service+"/"+options.Version),
		metrics: telemetry.NewMetrics(), calls: newDrain(),
	}
	if !c.HTTP {
		c.Identity.UnknownPerMinute = math.MaxInt32 // there is one token, and no flood to hold off
	}
	s.users = identity.NewResolver(s.xc.Whoami, c.Identity)
	if err := errors.Join(s.openAudit(), s.openState(), s.openTracer(ctx)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.changes = change.NewEngine(c, s.store, s.xc.Writer(), s.audit)
	s.register()

	mode := "read"
	if c.Writes() {
		mode = "write"
	} else if c.WriteMode || c.EnableWrites {
		s.log.Warn("running read-only: writes need both F5XC_MCP_MODE=write and F5XC_MCP_ENABLE_WRITES=true")
	}
	if err := s.audit.Write(audit.Line{Event: audit.ServerStarted, Version: options.Version, Host: c.BaseURL.Host, Mode: mode}); err != nil {
		return nil, errors.Join(fmt.Errorf("F5XC_MCP_AUDIT_LOG: %w", errors.Unwrap(err)), s.Close())
	}
	return s, nil
}

// Close flushes the spans and releases the files.
func (s *Server) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *Server) openAudit() error {
	if s.config.AuditLog == "" {
		s.audit = audit.New(s.options.Stderr)
		return nil
	}
	options := audit.FileOptions{Path: s.config.AuditLog, MaxSizeMB: s.config.AuditMaxSizeMB, MaxBackups: s.config.AuditMaxBackups}
	if s.config.AuditEcho {
		options.Echo = s.options.Stderr
	}
	file, err := audit.OpenFile(options)
	if err != nil {
		return fmt.Errorf("F5XC_MCP_AUDIT_LOG: %w", err)
	}
	s.audit, s.closers = audit.New(file), append(s.closers, file.Close)
	return nil
}

func (s *Server) openState() (err error) {
	c := s.config
	var shared quota.Buckets
	s.store = store.NewMemory()
	if !c.ValkeyURL.Empty() {
		valkey, err := store.NewValkey(store.ValkeyOptions{URL: c.ValkeyURL, Password: c.ValkeyPassword, Roots: c.Roots, Scope: c.BaseURL.Host, Log: s.log})
		if err != nil {
			return fmt.Errorf("F5XC_MCP_VALKEY_URL: %w", err)
		}
		s.store, shared, s.closers = valkey, valkey, append(s.closers, valkey.Close)
	}
	s.quota = quota.NewKeeper(c.Quota, shared)
	if c.RollbackDir != "" && c.Writes() {
		if s.store, err = store.WithDir(s.store, c.RollbackDir); err != nil {
			return fmt.Errorf("F5XC_MCP_ROLLBACK_DIR: %w", err)
		}
	}
	return nil
}

func (s *Server) openTracer(ctx context.Context) error {
	tracer, flush, err := telemetry.NewTracer(ctx, s.config, s.options.Version, s.log)
	if err != nil {
		return fmt.Errorf("F5XC_MCP_OTLP_ENDPOINT: %w", err)
	}
	s.tracer, s.closers = tracer, append(s.closers, flush)
	return nil
}
