package change_test

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A bench is an engine with no network, so that a test can run on a fake clock.
type bench struct {
	*change.Engine
	plan.Store
	t      *testing.T
	tenant *sim.Tenant
	config config.Config
	caller change.Caller
}

func newBench(t *testing.T, sites int) *bench {
	t.Helper()
	c, err := config.Settings{
		Tenant: "acme-corp", APIURL: "https://" + sim.Host, Namespaces: "prod", Token: sim.Token,
		Mode: "write", EnableWrites: "true", PlanTTL: "3600", StateDir: t.TempDir(),
	}.Parse()
	must(t, err)
	b := &bench{Store: store.NewMemory(), t: t, tenant: fleet(sites), config: c}
	client := xc.NewClient(c, b.tenant.Transport(), "test")
	approvals := plan.Approvals{Store: b.Store, Observers: []func(_, after *plan.State){b.checkRecordComesFirst}, Passkeys: passkey.NewRegistry(new(passkey.Memory), new(passkey.Memory), nil)}
	b.Engine, b.caller = change.NewEngine(c, approvals, client.Writer(), audit.New(io.Discard)), change.Caller{XC: client.Reader(c.Token)}
	return b
}

func (b *bench) planBlock(sites []int) *plan.Plan {
	b.t.Helper()
	call := &tool.Call{View: &tenant.View{XC: b.caller.XC, Now: time.Now().UTC(), Limits: b.config.Limits}, Plans: b.Store}
	proposal, err := b.Propose(b.t.Context(), b.caller, call.View, func(ctx context.Context) (plan.Batch, error) {
		return blockSites.Plan(ctx, call, object.Encode(args{"sites": sites, "client": attacker}))
	})
	must(b.t, err)
	p, err := b.Engine.Plan(b.t.Context(), b.caller, proposal.PlanID)
	must(b.t, err)
	return p
}

func (b *bench) apply(p *plan.Plan) error {
	_, err := b.Apply(b.t.Context(), b.caller, p, func(context.Context) plan.Answer {
		return plan.Answer{Nonce: p.Challenge(), Action: "accept", ObjectName: p.ObjectName(), HashPrefix: p.SHA256()[:plan.HashPrefixLength]}
	})
	return err
}

func TestABlockOnFiftyLoadBalancersIsPlannedWithinTenRoundTrips(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const roundTrip = 2 * time.Second
		b := newBench(t, 50)
		b.tenant.Set(sim.Options{Latency: roundTrip})
		started := time.Now()
		p := b.planBlock(upTo(50))
		planned := time.Now()
		_, err := b.Review(t.Context(), b.caller, p, true)
		must(t, err)
		planning, checking := int(planned.Sub(started)/roundTrip), int(time.Since(planned)/roundTrip)
		if t.Logf("%d round trips to plan, %d to check", planning, checking); planning == 0 || planning > 10 || checking > 10 {
			t.Fail()
		}
	})
}

//proves:half-ttl overwrite: A plan is stale once half of its shortest ttl has passed
func TestAPlanIsStaleAtHalfItsShortestTTL(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 3)
		inTime, heldUp, late := b.planBlock([]int{0}), b.planBlock([]int{1}), b.planBlock([]int{2})
		time.Sleep(30*time.Minute - 5*time.Second)
		must(t, b.apply(inTime))
		b.tenant.Inject(sim.Fault{Op: lb.Get(), Times: 1, Delay: 10 * time.Second})
		for _, p := range []*plan.Plan{heldUp, late} {
			if err := b.apply(p); !fault.Is(err, fault.PlanStale) {
				t.Errorf("got %v", err)
			}
		}
		wantBlocking(t, b.tenant, 3, 0)
	})
}

func TestARequestThatTimesOutAtAnyStepIsKeptForItsRevert(t *testing.T) {
	t.Parallel()
	for i := range 10 {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, 10)
			p := b.planBlock(upTo(10))
			b.tenant.Inject(sim.Fault{Op: lb.Replace(), Skip: i, Delay: time.Hour})
			err := b.apply(p)
			record, _ := b.Record(t.Context(), p.ID)
			if !fault.Is(err, fault.PartlyApplied) || len(record.Steps) != i+1 || slices.IndexFunc(record.Steps, func(s plan.SentStep) bool { return s.Pending }) != i {
				t.Errorf("step %d: %v, and the record is %+v", i, err, record)
			}
			wantBlocking(t, b.tenant, 10, upTo(i)...)
		})
	}
}

func TestAStoppingServerEndsALongApplyInTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 20)
		p := b.planBlock(upTo(20))
		b.tenant.Inject(sim.Fault{Op: lb.Replace(), Delay: 9 * time.Second, Before: b.Stop})
		started := time.Now()
		if err := b.apply(p); !fault.Is(err, fault.PartlyApplied) || time.Since(started) > change.MaxApplyTime(b.config) {
			t.Errorf("got %v after %v", err, time.Since(started))
		}
		wantBlocking(t, b.tenant, 20, 0, 1, 2)
	})
}

// A certificate's state, say, changes in a list while the object's form stays as it is.
func TestAnObjectThatIsOnlyListedDifferentlyIsNotStale(t *testing.T) {
	t.Parallel()
	b := newBench(t, 1)
	p := b.planBlock(upTo(1))
	p.Steps[0].ReadDigest = "as it was listed then"
	must(t, b.apply(p))
	wantBlocking(t, b.tenant, 1, 0)
}

// checkRecordComesFirst fails if a server that died now would leave an object of unknown
// result that its revert record lacks.
func (b *bench) checkRecordComesFirst(_, state *plan.State) {
	for _, target := range state.ObjectsWith(plan.ResultSending) {
		record, err := b.Record(b.t.Context(), state.PlanID)
		if err != nil || record.Step(target) == nil {
			b.t.Errorf("%s is being sent, and is not in the record (%v)", target, err)
		}
	}
}
