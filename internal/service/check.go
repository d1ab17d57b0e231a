package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Checkup is what works, and what does not.
type Checkup struct {
	// User is what XC said about the user, even one who is not admitted.
	User     identity.User
	Findings []doctor.Finding
}

// A checkResult is what the call named check returns.
type checkResult struct {
	// Findings are about the tenant, and so are masked.
	Findings []doctor.Finding
	ofServer []doctor.Finding
}

func (r checkResult) passed() bool {
	failed := func(f doctor.Finding) bool { return f.Status == doctor.Failed }
	return !slices.ContainsFunc(slices.Concat(r.ofServer, r.Findings), failed)
}

// Check tries all that the enabled tools need. It reads the tenant as one call named check,
// and if that fails, still returns what it found of the server itself.
func (s *Service) Check(ctx context.Context, caller Caller) (Checkup, error) {
	settings := doctor.Settings{Topics: s.config.Topics, Writes: slices.ContainsFunc(s.tools, tool.Tool.Writes)}
	ofServer := slices.Concat(s.checkMode(), s.checkState(ctx), s.checkGuarantees(), s.checkCollector(ctx))
	check := commandTool("check", func(ctx context.Context, call *tool.Call) (checkResult, error) {
		ofTenant := doctor.Check(ctx, call.View, settings)
		return checkResult{Findings: ofTenant, ofServer: ofServer}, nil
	})
	c := &call{Request: Request{Caller: caller, Whole: true}, tool: check}
	var masked checkResult
	result, err := s.call(ctx, c)
	if err == nil {
		err = object.Decode(result.JSON, &masked)
	}
	return Checkup{User: c.Caller.user, Findings: slices.Concat(ofServer, masked.Findings)}, err
}

func (s *Service) checkMode() []doctor.Finding {
	f := doctor.Finding{Status: doctor.OK, About: "mode", Text: "read-only"}
	switchErr := s.changes.CheckKillSwitch()
	c := s.config
	switch {
	case c.Writes() && errors.Is(switchErr, change.ErrSwitchOn):
		f.Status = doctor.Failed
		f.Text = "write, but the kill switch refuses every write"
		f.Fix = "remove " + c.KillSwitch + " once writes may go on"
	case c.Writes() && switchErr != nil:
		f.Status = doctor.Failed
		f.Text = "write, but " + fault.From(switchErr).What
		f.Fix = "create or mount " + filepath.Dir(c.KillSwitch) + " so that this server can read it, or correct F5XC_MCP_WRITE_KILL_SWITCH"
	case c.Writes():
		f.Text = "write"
	case c.WriteMode || c.EnableWrites:
		f.Status = doctor.Warning
		f.Fix = "to write, set both F5XC_MCP_MODE=write and F5XC_MCP_ENABLE_WRITES=true"
	}
	f.Text += fmt.Sprintf("; %s in %s", prose.Count(len(s.tools), "tool"), prose.Count(len(s.config.Topics), "topic"))
	return []doctor.Finding{f}
}

func (s *Service) checkState(ctx context.Context) []doctor.Finding {
	c := s.config
	trail := "on stderr"
	if c.AuditLog != "" {
		trail = "in " + c.AuditLog
	}
	findings := []doctor.Finding{findingOfTrial("audit trail", trail, s.audit.Resume(), "free space there, or set F5XC_MCP_AUDIT_LOG to a file that can be written")}
	if !c.ValkeyURL.Empty() {
		err := s.pingValkey(ctx)
		findings = append(findings, findingOfTrial("Valkey", "takes writes", err, "start it, give it memory, or correct F5XC_MCP_VALKEY_URL, which must name the primary, and its password"))
		if err != nil {
			return findings
		}
	}
	if !c.Writes() {
		return findings
	}
	_, err := s.approvals.Passkeys.Accounts(ctx)
	return append(findings,
		findingOfTrial("revert records", "in "+c.RollbackDir, writable(c.RollbackDir), "set F5XC_MCP_STATE_DIR, or F5XC_MCP_ROLLBACK_DIR, to a folder that can be written"),
		findingOfTrial("passkeys", "can be read", err, "correct F5XC_MCP_STATE_DIR, or restore the store as docs/APPROVAL.md says"),
	)
}

func (s *Service) checkGuarantees() []doctor.Finding {
	if s.config.Guarantees == "" {
		return nil
	}
	all, err := guarantee.File(s.config.Guarantees).Load()
	return []doctor.Finding{findingOfTrial("guarantees", fmt.Sprintf("%d in %s; verify says whether they hold", len(all), s.config.Guarantees), err, "correct the file, or F5XC_MCP_GUARANTEES")}
}

func (s *Service) checkCollector(ctx context.Context) []doctor.Finding {
	if s.config.OTLPEndpoint == nil {
		return nil
	}
	f := findingOfTrial("traces", "the collector takes them", telemetry.TryCollector(ctx, s.config), "start the collector, or correct F5XC_MCP_OTLP_ENDPOINT and F5XC_MCP_OTLP_HEADERS")
	f.Text = sanitize.Text(f.Text, sanitize.MaxText)
	if f.Status == doctor.Failed {
		f.Status = doctor.Warning // every tool works without it
	}
	return []doctor.Finding{f}
}

// findingOfTrial returns the finding for something that was tried, and failed if err is not nil.
func findingOfTrial(about, success string, err error, fix string) doctor.Finding {
	if err == nil {
		return doctor.Finding{Status: doctor.OK, About: about, Text: success}
	}
	text := err.Error()
	if known, ok := errors.AsType[*fault.Error](err); ok {
		text = known.What
		if known.Cause != nil {
			text += " (" + known.Cause.Error() + ")"
		}
	}
	return doctor.Finding{Status: doctor.Failed, About: about, Text: text, Fix: fix}
}

func writable(dir string) error {
	file, err := os.CreateTemp(dir, ".check")
	if err != nil {
		return err
	}
	_, err = file.WriteString("check")
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

// pingValkey takes a lock that nobody else wants, since a Valkey that is full, or is a
// replica, still answers reads.
func (s *Service) pingValkey(ctx context.Context) error {
	lock, err := s.store.TryLock(ctx, rand.Text())
	if lock != nil {
		lock.Release()
	}
	return err
}
