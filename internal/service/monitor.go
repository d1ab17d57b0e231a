package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
)

// switchPoll is how soon the audit trail learns of the kill switch. A write does not
// wait for that: it checks the switch itself.
const switchPoll = time.Second

// Start begins the background work of a server, which a single command does without. From
// now until Close, the audit trail also has the start, the stop and each change of the kill switch.
func (s *Service) Start() error {
	if err := s.changes.CheckGuarantees(); err != nil {
		s.log.Warn("F5XC_MCP_GUARANTEES: every plan is refused until the file can be used", "cause", newFailure(err).Error())
	}
	started := audit.Line{Event: audit.ServerStarted, Version: s.options.Version, Host: s.config.BaseURL.Host, Mode: s.mode()}
	if err := s.audit.Write(started); err != nil {
		return fmt.Errorf("F5XC_MCP_AUDIT_LOG, or else F5XC_MCP_STATE_DIR: %w", errors.Unwrap(err))
	}
	var watching sync.WaitGroup
	watching.Go(s.watchSwitch)
	watching.Go(s.watchPasskeys)
	watching.Go(func() { s.everyReplicaPoll(s.recheckForReplicas) })
	if s.config.Writes() {
		watching.Go(func() { s.changes.Sweep(s.calls.stopping) })
	}
	s.closers = append(s.closers, func() error {
		watching.Wait()
		s.auditOrLog(audit.Line{Event: audit.ServerStopped})
		return nil
	})
	return nil
}

func (s *Service) mode() string {
	if s.config.Writes() {
		return "write"
	}
	return "read"
}

func (s *Service) watchSwitch() {
	if s.config.KillSwitch == "" || !s.config.Writes() {
		return
	}
	engaged := false
	auditChange := func() {
		isOn := s.changes.KillSwitchOn()
		if isOn != engaged {
			engaged = isOn
			s.auditOrLog(audit.Line{Event: audit.KillSwitch, Engaged: &isOn})
		}
	}
	for {
		auditChange()
		select {
		case <-time.After(switchPoll):
		case <-s.calls.stopping.Done():
			auditChange()
			return
		}
	}
}

// Ready returns why calls would fail on this server though not on another, or nil.
// So it asks neither XC nor Valkey: when they are down, an error that says so serves
// callers better than a Kubernetes Service with no ready pod.
func (s *Service) Ready() error {
	if s.calls.stopping.Err() != nil {
		return errors.New("the server is stopping")
	}
	if s.audit.Resume() != nil {
		return errors.New("the audit trail cannot be written")
	}
	return nil
}

// Metrics serves Prometheus.
func (s *Service) Metrics() http.Handler { return s.metrics.Handler() }

func (s *Service) openMetrics() {
	health := telemetry.Health{
		WritesDisabled: func() bool { return s.changes.KillSwitchOn() },
		AuditUp:        func() bool { return s.audit.Resume() == nil },
	}
	if !s.config.ValkeyURL.Empty() {
		health.ValkeyUp = func() bool { return s.pingValkey(context.Background()) == nil }
	}
	s.metrics = telemetry.NewMetrics(s.options.Version, s.mode(), health)
}

// count takes the metrics of writes from the audit trail, so that the two agree.
func (s *Service) count(line audit.Line, err error) {
	if err != nil {
		s.metrics.AuditFailure()
	}
	if line.Step > 1 && line.Event != audit.PlanApplied {
		return // a plan has a line for each object, but only its writes are counted for each
	}
	switch line.Event {
	case audit.PlanCreated:
		s.metrics.Plan(line.Risk)
	case audit.PlanConfirmation:
		s.metrics.Confirmation(line.Outcome)
	case audit.PlanApplied:
		s.metrics.Write(line.Outcome, line.Risk)
	}
}
