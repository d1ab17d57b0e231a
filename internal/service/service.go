// Package service is the one way to a tenant. Every front end, be it MCP, the approval
// page or the command line, makes the same [Service.Call], in plain Go types. It gets
// nothing that has not been authenticated, checked against a quota, masked and audited.
//
// A call is one request for a tool. Its work runs as a job, which can outlive it: a call
// that has waited 45 seconds answers still_working, and the same call, made again, joins the job.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// Options are what a [Service] needs besides its settings.
type Options struct {
	Version string
	// Stderr gets the log, and the audit trail unless that has a file.
	Stderr io.Writer
	// Transport, if set, carries the requests to XC in place of the network.
	Transport http.RoundTripper
	// Simulated makes every result say that the tenant is not a real one.
	Simulated bool
	// Extra tools are offered beside those that the settings enable.
	Extra []tool.Tool
}

// A Service is one tenant's tools behind all of their guards.
type Service struct {
	config  config.Config
	options Options
	log     *slog.Logger
	tools   []tool.Tool

	xc        *xc.Client
	users     *identity.Resolver
	quota     *quota.Keeper
	store     plan.Store
	approvals plan.Approvals
	changes   *change.Engine
	// page is nil until a front end attaches one.
	page Page
	// expiring stores sign-ins, links and challenges.
	expiring   expiring.Store
	requesters requesters
	audit      *audit.Log
	tracer     trace.Tracer
	metrics    *telemetry.Metrics

	refusals  refusals
	overQuota *overQuota
	jobs      backgroundJobs
	calls     *drain
	closers   []func() error
}

// Open returns a Service with its audit file and stores open. It makes no request to XC.
func Open(ctx context.Context, c config.Config, options Options) (*Service, error) {
	s := &Service{
		config: c, options: options, tools: append(tools.Enabled(c), options.Extra...),
		log:      slog.New(slog.NewTextHandler(options.Stderr, &slog.HandlerOptions{Level: c.LogLevel})),
		refusals: newRefusals(), calls: newDrain(),
	}
	s.overQuota = newOverQuota(s.auditOrLog)
	s.openMetrics()
	s.openClient()
	if err := errors.Join(s.openAudit(), s.openState(), s.openTracer(ctx)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.audit.Observe(s.count)
	s.changes = change.NewEngine(c, s.approvals, s.xc.Writer(), s.audit)
	if !c.Writes() && (c.WriteMode || c.EnableWrites) {
		s.log.Warn("running read-only: writes need both F5XC_MCP_MODE=write and F5XC_MCP_ENABLE_WRITES=true")
	}
	return s, nil
}

// Close waits for the calls in flight, completes the audit trail, flushes the spans
// and releases the files.
func (s *Service) Close() (err error) {
	const noGrace = 0
	s.Stop(noGrace)
	s.flushRefusals()
	s.overQuota.flush()
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// Config returns the settings.
func (s *Service) Config() config.Config { return s.config }

// Log is the operator's log.
func (s *Service) Log() *slog.Logger { return s.log }

// Tools returns the tools that may be called.
func (s *Service) Tools() []tool.Tool { return s.tools }

// Version returns the program's version.
func (s *Service) Version() string { return s.options.Version }

// Simulated reports whether the tenant is not a real one.
func (s *Service) Simulated() bool { return s.options.Simulated }

func (s *Service) openClient() {
	transport := s.options.Transport
	if transport == nil {
		transport = xc.NewTransport(s.config)
	}
	measured := s.metrics.Measure(transport)
	s.xc = xc.NewClient(s.config, measured, tracing.Service+"/"+s.options.Version)
	s.users = identity.NewResolver(s.whoami, s.config.Identity)
	s.closers = append(s.closers, func() error {
		measured.CloseIdleConnections()
		return nil
	})
}

func (s *Service) openAudit() error {
	options := audit.FileOptions{Path: s.config.AuditLog, MaxSizeMB: s.config.AuditMaxSizeMB, MaxBackups: s.config.AuditMaxBackups}
	if s.config.AuditLog == "" {
		s.audit = audit.New(s.options.Stderr)
		if s.config.StateDir != "" {
			options.Path = filepath.Join(s.config.StateDir, "audit", "audit.log")
			overflow := &audit.Overflow{Stderr: s.options.Stderr, Options: options}
			s.audit = audit.New(overflow)
			s.closers = append(s.closers, overflow.Close)
		}
		return nil
	}
	if s.config.AuditEcho {
		options.Echo = s.options.Stderr
	}
	file, err := audit.OpenFile(options)
	if err != nil {
		return fmt.Errorf("F5XC_MCP_AUDIT_LOG, or else F5XC_MCP_STATE_DIR: %w", err)
	}
	s.audit = audit.New(file)
	s.closers = append(s.closers, file.Close)
	return nil
}

// openState sets up what outlasts a call: quotas, plans, revert records and passkeys. With
// Valkey, replicas share them.
func (s *Service) openState() (err error) {
	c := s.config
	var shared quota.Buckets
	var valkey *store.Valkey
	s.store = store.NewMemory()
	if !c.ValkeyURL.Empty() {
		valkey, err = store.NewValkey(store.ValkeyOptions{URL: c.ValkeyURL, Password: c.ValkeyPassword, Roots: c.Roots, Scope: c.BaseURL.Host, Log: s.log})
		if err != nil {
			return fmt.Errorf("F5XC_MCP_VALKEY_URL: %w", err)
		}
		s.store = valkey
		shared = valkey
		s.closers = append(s.closers, valkey.Close)
	}
	s.quota = quota.NewKeeper(c.Quota, shared)
	if c.RollbackDir != "" && c.Writes() {
		s.store, err = store.WithDir(s.store, c.RollbackDir)
		if err != nil {
			return fmt.Errorf("F5XC_MCP_ROLLBACK_DIR, or else F5XC_MCP_STATE_DIR: %w", err)
		}
		if valkey == nil {
			s.store = store.NewLocal(s.store, filepath.Join(c.RollbackDir, "plans", url.QueryEscape(c.BaseURL.Host)))
		}
	}
	s.openApprovals(valkey)
	return nil
}

func (s *Service) openTracer(ctx context.Context) error {
	tracer, flush, err := telemetry.NewTracer(ctx, s.config, s.options.Version, s.log)
	if err != nil {
		return fmt.Errorf("F5XC_MCP_OTLP_ENDPOINT: %w", err)
	}
	s.tracer = tracer
	s.closers = append(s.closers, flush)
	return nil
}
