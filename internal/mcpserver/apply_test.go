package mcpserver_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestAPlanGoesStaleWhenItsObjectMoves(t *testing.T) {
	t.Parallel()
	edit := func(value any, path ...string) func(*sim.Tenant) {
		return func(tenant *sim.Tenant) {
			tenant.Edit(catalog.AppFirewall, "prod", "waf", func(form sim.Doc) { object.Set(form, value, path...) })
		}
	}
	remove := func(tenant *sim.Tenant) { tenant.Delete(catalog.AppFirewall, "prod", "waf") }
	for name, move := range map[string]func(*sim.Tenant){
		"spec":        edit(sim.Doc{}, "spec", "disable_anonymization"),
		"labels":      edit("x", "metadata", "labels", "team"),
		"annotations": edit("x", "metadata", "annotations", "note"),
		"description": edit("x", "metadata", "description"),
		"disable":     edit(true, "metadata", "disable"),
		"deleted":     remove,
		"uid": func(tenant *sim.Tenant) {
			remove(tenant)
			tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring": {}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			s.Tenant.Set(sim.Options{NoResourceVersion: true}) // so that only the content can tell
			during, before := s.OK("plan_set_waf_mode", toBlocking), s.OK("plan_set_waf_mode", toBlocking)
			s.Seat(approveAfter(func() { move(s.Tenant) }))
			s.Fail("apply_plan", servertest.PlanID(during), fault.PlanStale)
			s.Fail("apply_plan", servertest.PlanID(before), fault.PlanStale)
			if len(s.Dialogs()) != 1 {
				t.Error("the person was asked about a plan that was already stale")
			}
			wantAudit(t, s, "plan_applied", "outcome", "not_sent")
			s.NoWrites()
		})
	}
}

//proves:new-risk overwrite: It is stale too once a new risk has appeared
func TestANewRiskMakesAPlanStale(t *testing.T) {
	t.Parallel()
	s := start(t)
	planned := s.OK("plan_set_lb_waf", args{"load_balancer": "shop", "app_firewall": "strict"})
	s.Seat(approveAfter(func() { s.Tenant.Put(catalog.AppFirewall, "prod", "strict", `{"monitoring": {}}`) }))
	wantIn(t, s.Fail("apply_plan", servertest.PlanID(planned), fault.PlanStale), "only monitors")
	s.NoWrites()
}

func TestAnEditJustBeforeThePutIsNotOverwritten(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Tenant.Inject(sim.Fault{Op: replaceWAF, Before: describe(s.Tenant)})
	id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
	s.Fail("apply_plan", id, fault.PlanStale)
	if form := s.Tenant.Form(catalog.AppFirewall, "prod", "waf"); object.At[string](form, "metadata", "description") != "edited" || object.At[any](form, "spec", "blocking") != nil {
		t.Errorf("the edit was overwritten: %v", form)
	}
	wantAudit(t, s, "plan_applied", "outcome", "rejected")
	s.Fail("plan_revert", id, fault.RollbackUnavailable)
}

//proves:read-back trail: Success is reported only once it was read back
//proves:pending-revert lowering: High risk: reverting a write that was never read back
func TestTheReadBackDecides(t *testing.T) {
	t.Parallel()
	get := catalog.AppFirewall.Get()
	for _, c := range []struct {
		name       string
		put        sim.Fault
		meanwhile  func(*sim.Tenant)
		code       fault.Code
		outcome    string
		revertRisk string
	}{
		{name: "200 and the old object", put: sim.Fault{Body: "{}"}, code: fault.OutcomeUnknown, outcome: "unknown"},
		{name: "200 and another object", put: sim.Fault{Body: "{}"}, meanwhile: func(x *sim.Tenant) { describe(x)() }, code: fault.OutcomeUnknown, outcome: "unknown"},
		{name: "400", put: sim.Fault{Status: 400}, code: fault.UpstreamError, outcome: "rejected"},
		{name: "403", put: sim.Fault{Status: 403}, code: fault.UpstreamForbidden, outcome: "rejected"},
		{name: "503", put: sim.Fault{Status: 503}, code: fault.OutcomeUnknown, outcome: "unknown"},
		{name: "500 that took", put: sim.Fault{Status: 500, Apply: true}, outcome: "applied", revertRisk: "only monitor"},
		{name: "dropped after it took", put: sim.Fault{Drop: true, Apply: true}, outcome: "applied", revertRisk: "only monitor"},
		{name: "timeout after it took", put: sim.Fault{Delay: time.Minute, Apply: true}, outcome: "applied", revertRisk: "only monitor"},
		{name: "500 and another object", put: sim.Fault{Status: 500}, meanwhile: func(x *sim.Tenant) { describe(x)() }, code: fault.OutcomeUnknown, outcome: "unknown"},
		{
			name: "200 and no read-back", meanwhile: func(x *sim.Tenant) { x.Inject(sim.Fault{Op: get, Status: 500, Times: 7}) },
			code: fault.OutcomeUnknown, outcome: "unknown", revertRisk: "never read back",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := start(t, servertest.InProcess)
				id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
				if c.put.Op = replaceWAF; c.meanwhile != nil {
					c.put.Before = func() { c.meanwhile(s.Tenant) }
				}
				s.Tenant.Inject(c.put)
				if c.code == "" {
					s.OK("apply_plan", id)
				} else {
					s.Fail("apply_plan", id, c.code)
				}
				if n := len(s.Tenant.Writes()); n != 1 {
					t.Errorf("the request was sent %d times", n)
				}
				wantAudit(t, s, "plan_applied", "outcome", c.outcome)
				if c.revertRisk != "" {
					wantIn(t, s.OK("plan_revert", id).Get("risk_reasons").Raw, c.revertRisk)
				} else {
					s.Fail("plan_revert", id, fault.RollbackUnavailable)
				}
			})
		})
	}
}

//proves:kill-switch confirmation: The kill switch stops a write whose dialog was already open
//proves:kill-switch-doubt confirmation: A switch that cannot be checked is on
func TestTheKillSwitchStopsEveryWrite(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "stop")
	s := start(t, servertest.Over(servertest.HTTPModern), func(s *setup) { s.KillSwitch = path })
	wantIn(t, do(t, http.MethodGet, s.URL+"/metrics", "").body, "f5xc_mcp_writes_disabled 0")
	during, before := s.OK("plan_set_waf_mode", toBlocking), s.OK("plan_set_waf_mode", toBlocking)
	s.Seat(approveAfter(func() {
		if err := os.MkdirAll(path, 0o700); err != nil {
			t.Error(err)
		}
	}))
	s.Fail("apply_plan", servertest.PlanID(during), fault.WritesDisabled)
	s.Fail("plan_revert", servertest.PlanID(during), fault.RollbackUnavailable)
	s.Fail("apply_plan", servertest.PlanID(before), fault.WritesDisabled)
	wantIn(t, s.OK("plan_set_waf_mode", toBlocking).Get("next").Str, "kill switch")
	wantIn(t, do(t, http.MethodGet, s.URL+"/metrics", "").body, "f5xc_mcp_writes_disabled 1")

	// Under a plain file, the switch cannot be checked.
	dir := filepath.Dir(path)
	if os.RemoveAll(dir) != nil || os.WriteFile(dir, nil, 0o600) != nil {
		t.Fatal("cannot replace the directory")
	}
	s.Fail("apply_plan", servertest.PlanID(before), fault.WritesDisabled)
	if len(s.Dialogs()) != 1 {
		t.Error("the person was asked while the switch was on")
	}
	s.NoWrites()

	if err := cmp.Or(os.Remove(dir), os.Mkdir(dir, 0o700)); err != nil {
		t.Fatal(err)
	}
	s.Seat(servertest.Approve)
	s.OK("apply_plan", servertest.PlanID(before))
}

// fullDisk has no room from the first line that holds its text on.
type fullDisk struct {
	from string
	mu   sync.Mutex
	full bool
}

func (d *fullDisk) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full = d.full || bytes.Contains(line, []byte(d.from)); d.full {
		return 0, syscall.ENOSPC
	}
	return len(line), nil
}

//proves:audit-first trail: An approval that cannot be audited releases nothing
func TestACallThatCannotBeAuditedFails(t *testing.T) {
	t.Parallel()
	fullFrom := func(text string) servertest.Option { return func(s *setup) { s.Stderr = &fullDisk{from: text} } }
	start(t, fullFrom("tool_call")).Fail("get_object", getWAF, fault.AuditUnavailable)
	start(t, fullFrom("plan_created")).Fail("plan_set_waf_mode", toBlocking, fault.AuditUnavailable)

	s := start(t, fullFrom("plan_confirmation"))
	wantIn(t, s.Fail("apply_plan", servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking)), fault.AuditUnavailable), "nothing was written")
	s.NoWrites()

	for _, line := range []string{"plan_applied", `"tool":"apply_plan","kind":"app_firewall","namespace":"prod","name":"waf","status":"ok"`} {
		s = start(t, fullFrom(line))
		wantIn(t, s.Fail("apply_plan", servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking)), fault.AuditUnavailable), "WAS applied")
	}
}

//proves:record-first trail: So is the revert record
func TestTheApprovalAndItsRecordComeBeforeTheRequest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, func(s *setup) {
		s.AuditLog, s.RollbackDir = filepath.Join(dir, "audit.log"), filepath.Join(dir, "records")
	})
	planned := s.OK("plan_set_waf_mode", toBlocking)
	s.Tenant.Inject(sim.Fault{Op: replaceWAF, Before: func() {
		wantAudit(t, s, "plan_confirmation", "body_sha256", servertest.Hash(s.Dialogs()[0]))
		record, _ := os.ReadFile(filepath.Join(dir, "records", planned.Get("plan_id").Str+".json"))
		wantIn(t, string(record), `"pending":true`)
	}})
	s.OK("apply_plan", servertest.PlanID(planned))
	wantAudit(t, s, "", "event", "server_started", "plan_created", "tool_call", "tool_call",
		"plan_state", "plan_state", "plan_confirmation", "plan_applied", "plan_state", "tool_call")
	wantAudit(t, s, "plan_created", "changes.#.path", `["spec.monitoring","spec.blocking"]`)
	wantAudit(t, s, "plan_applied", "path", "/api/config/namespaces/prod/app_firewalls/waf")

	// Without a record, there is no write.
	planned = s.OK("plan_set_waf_mode", toMonitoring)
	inTheWay := filepath.Join(dir, "records", planned.Get("plan_id").Str+".json", "folder")
	if err := os.MkdirAll(inTheWay, 0o700); err != nil {
		t.Fatal(err)
	}
	s.Fail("apply_plan", servertest.PlanID(planned), fault.StateUnavailable)
	if n := len(s.Tenant.Writes()); n != 1 {
		t.Errorf("%d writes, want only the first", n)
	}
}

//proves:lock overwrite: Applies to one object take turns
func TestRacingPlansLoseNoUpdate(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]sim.Options{"with resource_version": {}, "without": {NoResourceVersion: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, servertest.Over(servertest.HTTPModern))
			s.Tenant.Set(options)
			race(t, s.Tenant, s.Connect(sim.Token, manual))
		})
	}
}

// race confirms 50 plans on one object at once, then as many as fit of 50 more.
func race(t *testing.T, tenant *sim.Tenant, clients ...*servertest.Client) {
	t.Helper()
	tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.Replace(), Delay: 50 * time.Millisecond})
	applied := 0
	for round := range 2 {
		answers := make([]*mcp.CallToolParams, 50)
		for i := range answers {
			c := clients[i%len(clients)]
			answers[i] = ask(t, c, c.OK("plan_block_client", args{"namespace": "prod", "load_balancer": "shop", "client": fmt.Sprintf("192.0.2.%d", 100*round+i), "ttl": "1h"}))
		}
		results := make([]string, len(answers))
		var racers sync.WaitGroup
		for i, answer := range answers {
			racers.Go(func() { results[i] = send(t, clients[i%len(clients)], answer) })
		}
		racers.Wait()
		stored := object.At[[]any](tenant.Form(catalog.HTTPLoadBalancer, "prod", "shop"), "spec", "blocked_clients")
		for i, result := range results {
			won := strings.Contains(result, `"status":"applied"`)
			if won {
				applied++
			}
			if present := bytes.Contains(object.Encode(stored), fmt.Appendf(nil, "192.0.2.%d/", 100*round+i)); won != present || !won && !strings.HasPrefix(result, "plan_stale: ") {
				t.Errorf("stored: %v, told: %s", present, result)
			}
		}
		if applied != round+1 || len(stored) != applied || len(tenant.Writes()) != applied {
			t.Errorf("round %d: %d applied, %d stored, %d sent", round, applied, len(stored), len(tenant.Writes()))
		}
	}
}

func TestAnApplyOutlivesItsClient(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
		ctx, leave := context.WithCancel(t.Context())
		s.Tenant.Inject(sim.Fault{Op: replaceWAF, Delay: 300 * time.Millisecond, Before: func() {
			if leave(); !pairing.HTTP {
				s.Hangup()
			}
		}})
		if _, err := s.Session.CallTool(ctx, &mcp.CallToolParams{Name: "apply_plan", Arguments: id}); err == nil {
			t.Error("the client did not leave")
		}
		s.Stop()
		wantAudit(t, s, "plan_applied", "outcome", "applied")
	})
}

func TestShutdownLetsAnApplyFinish(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		s.Tenant.Inject(sim.Fault{Op: replaceWAF, Delay: 300 * time.Millisecond, Before: func() { go s.Stop() }})
		s.Change("plan_set_waf_mode", toBlocking)
		wantAudit(t, s, "plan_applied", "outcome", "applied")
	})
}

func TestShutdownEndsAnOpenDialog(t *testing.T) {
	t.Parallel()
	for _, pairing := range []servertest.Pairing{servertest.StdioOlder, servertest.HTTPOlder} {
		s := start(t, servertest.Over(pairing))
		s.Seat(approveAfter(s.Stop))
		wantIn(t, s.Fail("apply_plan", servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking)), fault.ConfirmationRequired), "the server stopped", "nothing was written")
		wantAudit(t, s, "plan_confirmation", "outcome", "unanswered")
		s.NoWrites()
	}
}

func TestAFailedReadBeforeThePutWritesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Seat(approveAfter(func() { s.Tenant.Inject(sim.Fault{Status: http.StatusInternalServerError}) }))
	wantIn(t, s.Fail("apply_plan", servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking)), fault.UpstreamError), "nothing was written")
	s.NoWrites()
}
