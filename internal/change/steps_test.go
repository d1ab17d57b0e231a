package change_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

//proves:whole-hash confirmation: The hash of a plan with several objects covers every request
func TestFiftyObjectsAreOneDialogOneHashAndOneRevert(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(51))
	planned := planBlock(s, upTo(50))
	if planned.Get("objects").Int() != 50 || planned.Get("groups.#").Int() != 1 || planned.Get("groups.0.targets.#").Int() != 50 {
		t.Errorf("the change does not stand once: %s", planned)
	}
	receipt := s.OK("apply_plan", servertest.PlanID(planned))
	wantBlocking(t, s.Tenant, 51, upTo(50)...)

	var requests []byte
	for i, w := range s.Tenant.Writes() {
		requests = fmt.Appendf(requests, "%s %s %s\n", w.Method, w.URL, object.Digest(w.Body))
		for _, event := range []string{"plan_confirmation", "plan_applied"} {
			line := s.Audit(event)[i]
			wantIn(t, line.Raw, object.Digest(w.Body), w.URL, fmt.Sprintf(`"step":%d,"steps":50`, i+1), receipt.Get("plan_sha256").Str)
		}
	}
	dialog := s.Dialogs()[0]
	if hash := object.Digest(requests); servertest.Hash(dialog) != hash || receipt.Get("plan_sha256").Str != hash {
		t.Errorf("the requests hash to %s, and the dialog is:\n%s", hash, dialog)
	}
	wantIn(t, dialog, "```\nEffect: Blocks 203.0.113.66 on 50 load balancers, for 1 hour, until ", "\nTarget: 50 objects\n", siteName(0), siteName(49))
	wantFits(t, dialog, 40)

	s.Tenant.ResetRequests()
	s.Change("plan_revert", servertest.PlanID(planned))
	wantBlocking(t, s.Tenant, 51)
	if order := written(s.Tenant); len(order) != 50 || !slices.IsSortedFunc(order, func(a, b string) int { return strings.Compare(b, a) }) {
		t.Errorf("reverted in the order %v", order)
	}
}

func wantFits(t *testing.T, dialog string, height int) {
	t.Helper()
	lines := strings.Split(dialog, "\n")
	if len(lines) > height || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Errorf("it has %d lines, and does not fit 80x%d:\n%s", len(lines), height, dialog)
	}
}

// A mishap stops an apply at step i.
type mishap struct {
	name string
	arm  func(tenant *sim.Tenant, i int, killSwitch string) (mend func())
	// outcome is that step's, and code is the error if it is the first.
	outcome string
	code    fault.Code
	took    bool
}

func onWrite(f sim.Fault) func(*sim.Tenant, int, string) func() {
	return func(tenant *sim.Tenant, i int, _ string) func() {
		f := f
		f.Op, f.Skip, f.Times = lb.Replace(), i, 1
		return tenant.Inject(f)
	}
}

// justBefore runs do as the step before i is sent, or as the objects are last checked.
func justBefore(tenant *sim.Tenant, i int, do func()) (mend func()) {
	if i == 0 {
		return tenant.Inject(sim.Fault{Op: lb.Get(), Times: 1, Before: do})
	}
	return onWrite(sim.Fault{Before: do})(tenant, i-1, "")
}

var mishaps = []mishap{
	{"XC refuses", onWrite(sim.Fault{Status: 403}), "rejected", fault.UpstreamForbidden, false},
	{"XC fails", onWrite(sim.Fault{Status: 500}), "unknown", fault.PartlyApplied, false},
	{"a gateway times out", onWrite(sim.Fault{Status: 504}), "unknown", fault.PartlyApplied, false},
	{"it takes, and XC falls silent", func(tenant *sim.Tenant, i int, _ string) func() {
		mendReads := make(chan func(), 1)
		mend := onWrite(sim.Fault{Drop: true, Apply: true, Before: func() { mendReads <- tenant.Inject(sim.Fault{Op: lb.Get(), Status: 500}) }})(tenant, i, "")
		return func() { mend(); (<-mendReads)() }
	}, "unknown", fault.PartlyApplied, true},
	{"the kill switch", func(tenant *sim.Tenant, i int, killSwitch string) func() {
		mend := justBefore(tenant, i, func() { _ = os.WriteFile(killSwitch, nil, 0o600) })
		return func() { mend(); _ = os.Remove(killSwitch) }
	}, "not_sent", fault.WritesDisabled, false},
	{"a console edit", func(tenant *sim.Tenant, i int, _ string) func() {
		if i == 0 {
			return onWrite(sim.Fault{Before: func() { describe(tenant, 0) }})(tenant, 0, "")
		}
		tenant.Set(sim.Options{NoResourceVersion: true}) // so that only a fresh read can tell
		return justBefore(tenant, i, func() { describe(tenant, i) })
	}, "", fault.PlanStale, false},
}

//proves:stop-at-failure overwrite: Once one request of a plan fails, the rest are not sent
//proves:step-reread overwrite: Each object is read again just before its own request
func TestAnApplyStoppedAtAnyStepSaysWhatTookAndRevertsIt(t *testing.T) {
	steps := upTo(10)
	if !slowtest.Enabled() {
		steps = []int{0, 1, 9}
	}
	for _, m := range mishaps {
		for _, i := range steps {
			t.Run(fmt.Sprint(m.name, "/", i), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) { stopAt(t, m, i) })
			})
		}
	}
}

func stopAt(t *testing.T, m mishap, i int) {
	killSwitch := filepath.Join(t.TempDir(), "stop")
	s := serve(t, fleet(10), servertest.InProcess, func(s *setup) { s.KillSwitch = killSwitch })
	if m.outcome == "" { // the version must be gone before the plan is made
		m.arm(s.Tenant, i, killSwitch)()
		m.outcome = []string{"rejected", "not_sent"}[min(i, 1)]
	}
	id := servertest.PlanID(planBlock(s, upTo(10)))
	mend := m.arm(s.Tenant, i, killSwitch)
	if i > 0 {
		m.code = fault.PartlyApplied
	}
	said := s.Fail("apply_plan", id, m.code)
	mend()

	want := slices.Concat(slices.Repeat([]string{"applied"}, i), []string{m.outcome}, slices.Repeat([]string{"not_sent"}, 9-i))
	lines := s.Audit("plan_applied")
	for j, outcome := range want {
		wantIn(t, lines[j].Raw, `"outcome":"`+outcome+`"`, siteName(j))
		if _, after, _ := strings.Cut(said[:max(0, strings.Index(said, siteName(j)))], "were changed"); m.code == fault.PartlyApplied {
			label := after[:strings.LastIndex(after, ": http_loadbalancer")]
			if !strings.HasSuffix(" "+label, " "+outcome) {
				t.Errorf("site %d is not said to be %s: %s", j, outcome, said)
			}
		}
	}
	took := upTo(i)
	if m.took {
		took = upTo(i + 1)
	}
	wantBlocking(t, s.Tenant, 10, took...)
	if len(took) == 0 {
		s.Fail("plan_revert", id, fault.RollbackUnavailable)
		return
	}
	s.Change("plan_revert", id)
	wantBlocking(t, s.Tenant, 10)
}

//proves:all-checked-first overwrite: Every object is checked before the first is sent
func TestNothingIsSentIfTheLastObjectHasMoved(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(3))
	planned := planBlock(s, upTo(3))
	describe(s.Tenant, 2)
	s.Fail("apply_plan", servertest.PlanID(planned), fault.PlanStale)
	s.NoWrites()
}

// A diskFullAt fails every write from the first that holds its text.
type diskFullAt struct {
	text string
	mu   sync.Mutex
	full bool
}

func (d *diskFullAt) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full = d.full || bytes.Contains(p, []byte(d.text)); d.full {
		return 0, syscall.ENOSPC
	}
	return len(p), nil
}

//proves:step-audited trail: No request is sent until the one before it is audited
func TestAStepThatCannotBeAuditedIsTheLast(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(3), func(s *setup) { s.Stderr = &diskFullAt{text: "plan_applied"} })
	wantIn(t, s.Fail("apply_plan", servertest.PlanID(planBlock(s, upTo(3))), fault.AuditUnavailable), "1 of 3 objects were changed")
	wantBlocking(t, s.Tenant, 3, 0)
}

func TestOverlappingPlansOnThreeReplicasNeitherDeadlockNorLoseAnUpdate(t *testing.T) {
	t.Parallel()
	valkey, tenant := valkeytest.Start(t), fleet(6)
	tenant.Set(sim.Options{NoResourceVersion: true}) // so that only the locks protect
	var replicas sync.WaitGroup
	plans := map[string][]int{"203.0.113.1": {0, 1, 2, 3}, "203.0.113.2": {5, 4, 3, 2}, "203.0.113.3": {4, 5, 1, 0}}
	var ready sync.WaitGroup
	ready.Add(len(plans))
	for client, sites := range plans {
		s := serve(t, tenant, func(s *setup) { s.ValkeyURL = valkey.URL })
		together := sync.OnceFunc(func() { ready.Done(); ready.Wait() })
		s.Seat(func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
			together()
			return servertest.Approve(ctx, form)
		})
		replicas.Go(func() {
			for {
				text, failed := s.Call(blockSites.Name, args{"sites": sites, "client": client})
				if !failed {
					text, failed = s.Call("apply_plan", servertest.PlanID(gjson.Parse(text)))
				}
				if !strings.HasPrefix(text, "plan_stale: ") {
					if failed {
						t.Error(text)
					}
					return
				}
			}
		})
	}
	replicas.Wait()
	for client, sites := range plans {
		if got := blocking(tenant, 6, client); !slices.Equal(got, slices.Sorted(slices.Values(sites))) {
			t.Errorf("%s is blocked on %v, want %v", client, got, sites)
		}
	}
	if n := len(tenant.Writes()); n != 12 {
		t.Errorf("%d writes, want 12", n)
	}
}

func TestWhatXCKeptOfARequestCanBeReverted(t *testing.T) {
	t.Parallel()
	for _, site := range []int{0, 2} { // without a list, and with one
		s := serve(t, fleet(3))
		planned := s.OK("plan_block_client", args{"load_balancer": siteName(site), "client": attacker + ",203.0.113.67", "ttl": "1h"})
		dropLast := func() {
			s.Tenant.Edit(lb, "prod", siteName(site), func(form sim.Doc) {
				rules := object.At[[]any](form, "spec", "blocked_clients")
				object.Set(form, rules[:len(rules)-1], "spec", "blocked_clients")
			})
		}
		s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Times: 1, Before: func() { s.Tenant.Inject(sim.Fault{Op: lb.Get(), Times: 1, Before: dropLast}) }})
		wantIn(t, s.Fail("apply_plan", servertest.PlanID(planned), fault.NotApplied), "can undo the part")
		wantBlocking(t, s.Tenant, 3, site)
		wantIn(t, s.Change("plan_revert", servertest.PlanID(planned)).Raw, "reverts_unverified")
		wantBlocking(t, s.Tenant, 3)
		if others := blocking(s.Tenant, 3, "192.0.2.1"); !slices.Equal(others, []int{2}) {
			t.Errorf("the older block is on %v", others)
		}
	}
}
