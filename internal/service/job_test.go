package service_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// slowTool adds the tool "slow", which works for as many seconds as it is told. Its
// result says how often it has been started.
func slowTool(s *servertest.Setup) {
	type arguments struct {
		Seconds int `json:"seconds"`
	}
	type result struct {
		Run int `json:"run"`
	}
	var mu sync.Mutex
	runs := 0
	s.Extra = append(s.Extra, tool.Read("slow", "", "", func(ctx context.Context, _ *tool.Call, in arguments) (result, error) {
		mu.Lock()
		runs++
		run := runs
		mu.Unlock()
		step := progress.Start(ctx, "counting", in.Seconds/10)
		for range in.Seconds / 10 {
			select {
			case <-time.After(10 * time.Second):
				step()
			case <-ctx.Done():
				return result{}, ctx.Err()
			}
		}
		return result{run}, nil
	}))
}

func slow(s *servertest.Server, seconds int) service.Request {
	return request(s, "slow", fmt.Sprintf(`{"seconds": %d}`, seconds))
}

// audited returns one field of each audit line of an event.
func audited(s *servertest.Server, event, field string) []string {
	var values []string
	for _, line := range s.Audit(event) {
		values = append(values, line.Get(field).String())
	}
	return values
}

func wantAudited(t *testing.T, s *servertest.Server, event, field string, want ...string) {
	t.Helper()
	if got := audited(s, event, field); !slices.Equal(got, want) {
		t.Errorf("%s lines have %s %q, want %q", event, field, got, want)
	}
}

func wantRun(t *testing.T, result service.Result, want int64) {
	t.Helper()
	if got := gjson.GetBytes(result.JSON, "run").Int(); got != want {
		t.Errorf("the result is that of run %d, want %d", got, want)
	}
}

func TestLongWorkOutlivesItsCallAndIsJoinedForFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, slowTool, func(s *servertest.Setup) { s.Rate, s.LoopThreshold = "1", "1" })
		began := time.Now()
		_, err := s.Service.Call(t.Context(), slow(s, 100))
		if !fault.Is(err, fault.StillWorking) || !strings.Contains(err.Error(), "counting: 4 of 10") || time.Since(began) != 45*time.Second {
			t.Fatalf("after %v: %v", time.Since(began), err)
		}
		expect(t.Context(), t, s, request(s, "slow", `{ "seconds":100 }`), fault.StillWorking)
		wantRun(t, expect(t.Context(), t, s, slow(s, 100), ""), 1)
		if took := time.Since(began); took != 100*time.Second {
			t.Errorf("it took %v", took)
		}

		first := audited(s, "tool_call", "request_id")[0]
		wantAudited(t, s, "tool_call", "joins", "", first, first)
		wantAudited(t, s, "work_ended", "request_id", first)
		wantAudited(t, s, "work_ended", "status", "ok")
	})
}

//proves:own-job identity: Nobody can collect the result of another user's long call
func TestOnlyTheSameUserJoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, slowTool)
		expect(t.Context(), t, s, slow(s, 50), fault.StillWorking)
		other := slow(s, 50)
		other.Caller = service.Remote(secret.New(sim.OtherToken), netip.MustParseAddr("192.0.2.1"))
		expect(t.Context(), t, s, other, fault.StillWorking)
		wantRun(t, expect(t.Context(), t, s, other, ""), 2)
		wantRun(t, expect(t.Context(), t, s, slow(s, 50), ""), 1)
	})
}

func TestAKeptResultIsGivenOnceAndNeverStale(t *testing.T) {
	for name, meanwhile := range map[string]func(*testing.T, *servertest.Server){
		"collected": func(t *testing.T, s *servertest.Server) { wantRun(t, expect(t.Context(), t, s, slow(s, 50), ""), 1) },
		"too old":   func(*testing.T, *servertest.Server) { time.Sleep(6 * time.Minute) },
		"from before a write": func(_ *testing.T, s *servertest.Server) {
			s.Change("plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := start(t, servertest.InProcess, slowTool)
				expect(t.Context(), t, s, slow(s, 50), fault.StillWorking)
				time.Sleep(time.Minute)
				meanwhile(t, s)
				expect(t.Context(), t, s, slow(s, 50), fault.StillWorking)
				wantRun(t, expect(t.Context(), t, s, slow(s, 50), ""), 2)
			})
		})
	}
}

func TestWorkThatNobodyCollectsEndsAndIsAudited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, slowTool)
		expect(t.Context(), t, s, slow(s, 3600), fault.StillWorking)
		time.Sleep(15 * time.Minute)
		wantAudited(t, s, "work_ended", "error_code", "upstream_timeout")
		wantAudited(t, s, "work_ended", "duration_ms", "900000")

		expect(t.Context(), t, s, slow(s, 600), fault.StillWorking)
		s.Stop()
		wantAudited(t, s, "work_ended", "error_code", "upstream_timeout", "server_stopped")
	})
}

func TestCancellingEndsWorkUnlessItHasOutlivedACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, slowTool)
		impatient := func() context.Context {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			return ctx
		}
		expect(impatient(), t, s, slow(s, 60), fault.Cancelled)
		expect(t.Context(), t, s, slow(s, 60), fault.StillWorking)
		expect(impatient(), t, s, slow(s, 60), fault.Cancelled)
		wantRun(t, expect(t.Context(), t, s, slow(s, 60), ""), 2)
	})
}

func TestAUsersLongCallsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, slowTool)
		// The first ends at once, and its result makes room for the last.
		expect(t.Context(), t, s, slow(s, 50), fault.StillWorking)
		for i := range 8 {
			expect(t.Context(), t, s, slow(s, 800+i), fault.StillWorking)
		}
		expect(t.Context(), t, s, slow(s, 700), fault.RateLimited)
		expect(t.Context(), t, s, slow(s, 10), "")
	})
}

func TestACommandSimplyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, slowTool)
		req := slow(s, 3600)
		req.Whole = true
		expect(t.Context(), t, s, req, "")
	})
}

func TestALongApplyIsConfirmedOnceAndJoined(t *testing.T) {
	for _, pairing := range []servertest.Pairing{servertest.StdioModern, servertest.StdioOlder} {
		for name, slowBeforeDialog := range map[string]bool{"slow write": false, "slow review": true} {
			t.Run(pairing.Name+", "+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := start(t, servertest.InProcess, servertest.Over(pairing), func(s *servertest.Setup) { s.Timeout = "300" })
					id := servertest.PlanID(s.OK("plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"}))
					delay := sim.Fault{Op: catalog.AppFirewall.Replace(), Delay: time.Minute, Times: 1}
					if slowBeforeDialog {
						delay.Op = ""
					}
					s.Tenant.Inject(delay)

					s.Fail("apply_plan", id, fault.StillWorking)
					time.Sleep(30 * time.Second)
					id["reason"] = "the model words it differently now"
					s.OK("apply_plan", id)
					if len(s.Dialogs()) != 1 || len(s.Tenant.Writes()) != 1 {
						t.Errorf("%d dialogs and %d writes", len(s.Dialogs()), len(s.Tenant.Writes()))
					}
				})
			})
		}
	}
}

func TestTheWaitForAPersonIsNotWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, servertest.Over(servertest.StdioOlder))
		s.Seat(func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
			time.Sleep(2 * time.Minute)
			return servertest.Approve(ctx, form)
		})
		s.Change("plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"})
		wantAudited(t, s, "work_ended", "status")
	})
}

func TestAPlansLifeBeginsWhenItIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := servertest.New(t, sim.Sample(time.Now()), servertest.InProcess)
		// Measuring the plan's impact waits for longer than a plan lives.
		s.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"360"}}})
		began := time.Now()
		planned, failed := s.Patiently("plan_set_waf_mode", servertest.Args{"name": "api-waf", "mode": "blocking"})
		if failed || time.Since(began) < 6*time.Minute {
			t.Fatalf("after %v: %s", time.Since(began), planned)
		}
		s.OK("apply_plan", servertest.PlanID(gjson.Parse(planned)))
	})
}
