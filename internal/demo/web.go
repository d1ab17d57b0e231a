package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Web serves the approval page on the simulated tenant until ctx ends, and plays the
// assistant of a user whose plan needs a second person.
func Web(ctx context.Context, version string, out io.Writer) (err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c, options, err := Setup(config.Settings{
		Transport: "streamable-http", PublicURL: fmt.Sprintf("http://localhost:%d", listener.Addr().(*net.TCPAddr).Port),
		SecondApproval: "high", Approvers: "oncall@example.com", Rate: "100000", GlobalRate: "100000",
	}, version, io.Discard)
	var svc *service.Service
	if err == nil {
		svc, err = service.Open(ctx, c, options)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	server := mcpserver.New(svc)
	serving, stop := context.WithCancel(ctx)
	var served sync.WaitGroup
	served.Go(func() { _ = server.Serve(serving, listener) }) // if it fails, so does the assistant's next call
	defer func() {
		stop()
		served.Wait()
		err = errors.Join(err, svc.Close())
	}()
	err = assistant{service: svc, out: out}.play(ctx)
	if ctx.Err() != nil { // the person pressed Ctrl-C, which is no failure
		return nil
	}
	return err
}

// An assistant stands in for the requester's AI assistant. It makes a plan, and tries to apply it.
type assistant struct {
	service *service.Service
	out     io.Writer
}

func callerWith(token string) service.Caller { return service.Remote(secret.New(token), netip.Addr{}) }

func (a assistant) say(format string, args ...any) { _, _ = fmt.Fprintf(a.out, format+"\n", args...) }

func (a assistant) call(ctx context.Context, tool string, args arguments) (service.Result, error) {
	return a.service.Call(ctx, service.Request{Caller: callerWith(sim.Token), Tool: tool, Arguments: object.Encode(args), Client: "the demo's assistant"})
}

func (a assistant) play(ctx context.Context) error {
	result, err := a.call(ctx, "plan_set_waf_mode", arguments{"load_balancer": "shop.example.com", "mode": "monitoring"})
	var planned tools.PlanArgs
	if err == nil {
		err = json.Unmarshal(result.JSON, &planned)
	}
	if err != nil {
		return err
	}
	requester, firstErr := a.service.PasskeyLink(ctx, callerWith(sim.Token), service.KeyChange{})
	approver, secondErr := a.service.PasskeyLink(ctx, callerWith(sim.OtherToken), service.KeyChange{})
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	a.say(`An assistant wants to stop a shop's WAF from blocking. That is high risk, so it takes two people.
The tenant is simulated and nothing is kept, except two passkeys marked "(demo)" on your device.

1. Create a passkey as %s, who asked. Then open the plan, and approve or refuse it:
   %s

2. Do the same as %s, the second person:
   %s
`, requester.User, requester.Link, approver.User, approver.Link)

	if err := a.apply(ctx, planned.PlanID); err != nil {
		return err
	}
	a.say("\nThe page stays up until you press Ctrl-C.")
	<-ctx.Done()
	return nil
}

// apply calls apply_plan until the plan has ended, and says what the assistant is told.
func (a assistant) apply(ctx context.Context, id string) error {
	const reason = "Customers say that checkout is blocked. Watch without blocking until we find the rule."
	told := ""
	tick := time.Tick(100 * time.Millisecond)
	for ; ; <-tick {
		ring, err := a.service.Passkeys(ctx, callerWith(sim.Token))
		if err != nil {
			return err
		}
		if len(ring.Keys) == 0 {
			continue // the requester has not created a passkey yet
		}
		_, err = a.call(ctx, tools.ApplyPlan, arguments{"plan_id": id, "reason": reason})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			a.say("Both have approved. The change was sent with the requester's token, and read back.")
			return nil
		case err.Error() != told:
			told = err.Error()
			a.say("The assistant is told: %s\n", told)
		}
		if !fault.Is(err, fault.ApprovalPending) {
			return nil
		}
	}
}
