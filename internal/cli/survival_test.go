//go:build unix

package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	fleetSize     = 50
	fleetAttacker = "203.0.113.66"
	wasApplied    = "was applied at"
)

var (
	readSite  = catalog.HTTPLoadBalancer.Get()
	writeSite = catalog.HTTPLoadBalancer.Replace()
)

// An ordeal is what happens to a plan that blocks a client on every site.
type ordeal struct {
	name string
	// arm sets the faults, once the plan is made.
	arm func(*deployment)
	// state is in what apply_plan says afterwards.
	state string
	// blocked is how many sites then block the client, and resent how many writes get a 429 from arm.
	blocked, resent int
}

// killWhileWriting kills the server while it writes one site. The write lands, or is lost.
func killWhileWriting(step int, lands bool) ordeal {
	o := ordeal{
		name:    fmt.Sprintf("kill -9 at site %d, landing %t", step, lands),
		state:   fmt.Sprintf("%d of 50 objects were changed, and XC may have changed 1 more", step),
		blocked: step,
		arm: func(d *deployment) {
			d.tenant.Inject(sim.Fault{Op: writeSite, Skip: step, Times: 1, Drop: true, Apply: lands, Before: d.kill})
		},
	}
	if lands {
		o.blocked++
	}
	return o
}

func leaveAt(step int) ordeal {
	return ordeal{name: fmt.Sprint("the client leaves at site ", step), state: wasApplied, blocked: fleetSize, arm: func(d *deployment) {
		d.tenant.Inject(sim.Fault{Op: writeSite, Skip: step, Times: 1, Before: d.leave})
	}}
}

var ordeals = []ordeal{
	{name: "429s and 502s throughout", state: wasApplied, blocked: fleetSize, resent: 3, arm: func(d *deployment) {
		for _, step := range []int{0, 20, 45} {
			d.tenant.Inject(sim.Fault{Op: writeSite, Skip: step, Times: 1, Status: http.StatusTooManyRequests})
			d.tenant.Inject(sim.Fault{Op: writeSite, Skip: step + 1, Times: 1, Status: http.StatusBadGateway, Apply: true})
			d.tenant.Inject(sim.Fault{Op: readSite, Skip: 2 * step, Times: 1, Status: http.StatusBadGateway})
		}
	}},
	{name: "a 502 loses a write", state: "25 of 50 objects were changed, and XC may have changed 1 more", blocked: 25, arm: func(d *deployment) {
		d.tenant.Inject(sim.Fault{Op: writeSite, Skip: 25, Times: 1, Status: http.StatusBadGateway})
	}},
	leaveAt(0),
	leaveAt(30),
	// Nothing was sent, so the next server applies the plan on the same approval.
	{name: "kill -9 before the first write", state: wasApplied, blocked: fleetSize, arm: func(d *deployment) {
		d.tenant.Inject(sim.Fault{Op: readSite, Times: 1, Drop: true, Before: d.kill})
	}},
	killWhileWriting(0, true),
	killWhileWriting(20, false),
	killWhileWriting(49, true),
}

func TestAPlanForFiftySitesSurvivesUnderTheLimit(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	// The cases mostly wait for the tenant's limit, so they all run at once, however few the cores.
	var cases sync.WaitGroup
	for name, valkeyURL := range map[string]string{"one server": "", "three replicas": valkeytest.Start(t).URL} {
		for _, o := range ordeals {
			cases.Go(func() {
				t.Run(name+"/"+o.name, func(t *testing.T) { o.run(t, deploy(t, valkeyURL)) })
			})
		}
	}
	cases.Wait()
}

func (o ordeal) run(t *testing.T, d *deployment) {
	before := d.forms()
	block := planID(d.ask(0, "plan_block_client", servertest.Args{"load_balancer": "*", "client": fleetAttacker, "ttl": "1h"}))
	o.arm(d)
	d.applyAndRecover(block)

	d.ask(2, "apply_plan", block) // waits for the work to end
	if state := d.ask(0, "apply_plan", block); !strings.Contains(state, o.state) {
		t.Errorf("the state is not %q: %s", o.state, state)
	}
	for i, form := range d.forms() {
		rules := strings.Count(string(object.Encode(form)), `"`+fleetAttacker+`/32"`)
		if (rules == 1) != (i < o.blocked) || rules > 1 {
			t.Errorf("site %d has %d rules, and the first %d sites should have one", i, rules, o.blocked)
		}
	}
	writes := slices.DeleteFunc(d.tenant.Writes(), func(w sim.Request) bool { return w.OverLimit })
	sites := slices.CompactFunc(slices.Clone(writes), func(a, b sim.Request) bool { return a.URL == b.URL })
	if len(writes) != len(sites)+o.resent || len(sites) > fleetSize {
		t.Errorf("%d writes to %d sites", len(writes), len(sites))
	}

	revert := d.ask(2, "plan_revert", block)
	if receipt := d.ask(0, "apply_plan", planID(revert)); gjson.Get(receipt, "status").Str != "applied" {
		t.Fatalf("the revert %.300s gave %s", revert, receipt)
	}
	if diff := cmp.Diff(before, d.forms()); diff != "" {
		t.Errorf("the revert left:\n%s", diff)
	}
	if state := d.ask(2, "apply_plan", block); !strings.Contains(state, "reverted by "+gjson.Get(revert, "plan_id").Str) {
		t.Errorf("after the revert, the state is: %s", state)
	}
}

// A deployment is one server or three replicas, each a process, and their tenant. Calls
// name one of three servers, which are all the same if there is only one.
type deployment struct {
	t       *testing.T
	tenant  *sim.Tenant
	servers []*replica
	// calling is the context of the call that applies the plan, and leave ends it.
	calling context.Context
	leave   context.CancelFunc
	// killed is closed when the server that applies the plan is killed.
	killed chan struct{}
}

type replica struct {
	env     []string
	cmd     *exec.Cmd
	session *mcp.ClientSession
}

func (r *replica) start(t *testing.T) {
	r.cmd = command(t, r.env)
	r.session = connect(t, r.cmd)
}

func fleetSite(i int) string { return fmt.Sprintf("site-%02d", i) }

func deploy(t *testing.T, valkeyURL string) *deployment {
	d := &deployment{t: t, tenant: sim.New(), killed: make(chan struct{})}
	d.calling, d.leave = context.WithCancel(t.Context()) //nolint:gosec // an ordeal calls it, or the test's end does
	for i := range fleetSize {
		d.tenant.Put(catalog.HTTPLoadBalancer, "prod", fleetSite(i), fmt.Sprintf(`{"domains": ["s%d.example.com"]}`, i))
	}
	d.tenant.SetLimit(sim.TypicalLimit)
	env := append(reach(t, d.tenant), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "F5XC_MCP_VALKEY_URL="+valkeyURL, "F5XC_MCP_LOOP_THRESHOLD=0")
	count := 3
	if valkeyURL == "" {
		count = 1
	}
	for range count {
		server := &replica{env: append(slices.Clone(env), "F5XC_MCP_STATE_DIR="+t.TempDir())}
		server.start(t)
		d.servers = append(d.servers, server)
	}
	return d
}

func (d *deployment) server(i int) *replica { return d.servers[i%len(d.servers)] }

// kill kills the second server, which applies the plan.
func (d *deployment) kill() {
	_ = d.server(1).cmd.Process.Kill()
	close(d.killed)
}

// applyAndRecover applies a plan on the second server. If that is killed, a lone server is
// started again, and a replica stays away.
func (d *deployment) applyAndRecover(id servertest.Args) {
	for {
		result, err := d.server(1).session.CallTool(d.calling, &mcp.CallToolParams{Name: "apply_plan", Arguments: id})
		if err != nil || !strings.HasPrefix(servertest.Text(result), "still_working") {
			break
		}
	}
	if d.calling.Err() != nil || len(d.servers) > 1 {
		return
	}
	select {
	case <-d.killed:
		_ = d.server(1).session.Close() // waits until the process is gone
		d.server(1).start(d.t)
	case <-time.After(time.Second):
	}
}

// ask repeats a call on one server for as long as the work goes on.
func (d *deployment) ask(server int, tool string, args servertest.Args) string {
	for {
		text := call(d.t, d.server(server).session, tool, args)
		if !strings.HasPrefix(text, "still_working") {
			return text
		}
		time.Sleep(3 * time.Second)
	}
}

func (d *deployment) forms() []sim.Doc {
	var forms []sim.Doc
	for i := range fleetSize {
		forms = append(forms, d.tenant.Form(catalog.HTTPLoadBalancer, "prod", fleetSite(i)))
	}
	return forms
}
