package mcpserver_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestEveryRealLoadBalancerGetsExactlyTheHashedBytes(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	servertest.Bulky(t)
	captures := spectest.Real(t, "http_loadbalancer/*.json")
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		for file, capture := range captures {
			if err := s.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "real", capture); err != nil {
				t.Fatal(err)
			}
			lb := args{"namespace": "prod", "load_balancer": "real"}
			s.OK("get_object", args{"kind": "http_loadbalancer", "namespace": "prod", "name": "real", "view": "spec"})
			s.OK("get_lb_security_posture", lb)
			want := s.Tenant.Form(catalog.HTTPLoadBalancer, "prod", "real")

			lb["app_firewall"] = "strict"
			receipt := s.OK("apply_plan", servertest.PlanID(s.OK("plan_set_lb_waf", lb)))
			writes, dialogs := s.Tenant.Writes(), s.Dialogs()
			body := writes[len(writes)-1].Body
			if hash := object.Digest(body); len(writes) != len(dialogs) || hash != servertest.Hash(dialogs[len(dialogs)-1]) || hash != receipt.Get("body_sha256").Str {
				t.Errorf("%s: what was sent is not what was confirmed and reported", file)
			}

			var got object.Doc
			if err := object.Decode(body, &got); err != nil {
				t.Fatal(err)
			}
			delete(object.At[object.Doc](want, "spec"), "disable_waf")
			if object.At[any](want, "spec", "app_firewall") == nil {
				object.Set(want, sim.TenantID, "spec", "app_firewall", "tenant")
			}
			object.Set(want, "prod", "spec", "app_firewall", "namespace")
			object.Set(want, "strict", "spec", "app_firewall", "name")
			want["resource_version"] = object.At[string](got, "resource_version")
			if diff := cmp.Diff(want, got); diff != "" || got["resource_version"] == "" {
				t.Errorf("%s: the request has more than the change in it, or no version:\n%s", file, diff)
			}
		}
	})
}

func TestOnlyTheTypedAnswerWrites(t *testing.T) {
	t.Parallel()
	accept := func(content args) *mcp.ElicitResult { return &mcp.ElicitResult{Action: "accept", Content: content} }
	cases := []struct {
		name          string
		plan          args
		reply         *mcp.ElicitResult
		outcome, says string
	}{
		{"decline", toBlocking, &mcp.ElicitResult{Action: "decline"}, "declined", "may not have been shown"},
		{"cancel", toBlocking, &mcp.ElicitResult{Action: "cancel"}, "cancelled", "VS Code Copilot"},
		{"a hook accepts with no content", toBlocking, accept(nil), "wrong_answer", "empty"},
		{"empty name", toBlocking, accept(args{"object_name": ""}), "wrong_answer", "empty"},
		{"another name", toBlocking, accept(args{"object_name": "strict"}), "wrong_answer", "did not match"},
		{"unknown action", toBlocking, &mcp.ElicitResult{Action: "banana", Content: args{"object_name": "waf"}}, "wrong_answer", "did not match"},
		{"guessed hash", toMonitoring, accept(args{"object_name": "strict", "hash_prefix": "00000000"}), "wrong_answer", "did not match"},
	}
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		var outcomes []string
		for _, c := range cases {
			id := servertest.PlanID(s.OK("plan_set_waf_mode", c.plan))
			s.Seat(func(context.Context, *mcp.ElicitParams) *mcp.ElicitResult { return c.reply })
			wantIn(t, s.Fail("apply_plan", id, fault.ConfirmationRequired), c.says, "nothing was written")
			s.Seat(servertest.Approve)
			s.Fail("apply_plan", id, fault.PlanUnknownOrExpired) // any answer spends the plan
			outcomes = append(outcomes, c.outcome)
		}
		wantAudit(t, s, "plan_confirmation", "outcome", outcomes...)
		s.NoWrites()
	})
}

//proves:hash-hidden confirmation: The hash is not in the plan's result
func TestTheHashIsOnlyInTheDialog(t *testing.T) {
	t.Parallel()
	s := start(t)
	planned := s.OK("plan_set_waf_mode", toMonitoring)
	var schema []byte
	s.Seat(func(_ context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
		schema, _ = json.Marshal(form.RequestedSchema)
		return &mcp.ElicitResult{Action: "accept", Content: args{"object_name": "strict", "hash_prefix": "x"}}
	})
	refusal := s.Fail("apply_plan", servertest.PlanID(planned), fault.ConfirmationRequired)
	dialog := s.Dialogs()[0]
	if seen := planned.Raw + string(schema) + refusal + s.Stderr(); strings.Contains(seen, servertest.Hash(dialog)[:8]) {
		t.Errorf("the hash can be read outside the dialog:\n%s", seen)
	}
	wantIn(t, string(schema), `"required":["object_name","hash_prefix"]`)
	if !strings.HasPrefix(dialog, "!!! HIGH RISK !!!") || strings.Count(dialog, "\n") >= 24 {
		t.Errorf("the dialog does not open with its warning, or is over 24 lines:\n%s", dialog)
	}
}

//proves:capability confirmation: A client that cannot show a form is refused
func TestAClientThatCannotAskIsRefused(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
		for _, client := range []*servertest.Client{
			s.Connect(sim.Token, func(o *mcp.ClientOptions) { o.ElicitationHandler = nil }),
			s.Connect(sim.Token, func(o *mcp.ClientOptions) {
				o.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
			}),
		} {
			wantIn(t, client.Fail("apply_plan", id, fault.ConfirmationRequired), "form elicitation", "Claude Code")
		}
		wantAudit(t, s, "plan_confirmation", "outcome", "unsupported_client", "unsupported_client")
		s.NoWrites()
		s.OK("apply_plan", id) // from a client that can
	})
}

func TestAnAnswerThatNobodyAskedForIsRefused(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
		for _, state := range []string{"", "made-up"} {
			wantIn(t, send(t, s.Client, &mcp.CallToolParams{
				Name: "apply_plan", Arguments: id, RequestState: state,
				InputResponses: mcp.InputResponseMap{"confirm": &mcp.ElicitResult{Action: "accept", Content: args{"object_name": "waf"}}},
			}), "confirmation_required: ", "had not asked")
		}
		wantAudit(t, s, "plan_confirmation", "outcome", "unsolicited", "unsolicited")
		s.NoWrites()
	})
}

func TestAnAnswerServesOnePlanOnce(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern))
	c := s.Connect(sim.Token, manual)
	first, second := s.OK("plan_set_waf_mode", toBlocking), s.OK("plan_set_waf_mode", toBlocking)
	ask(t, c, first) // being asked spends nothing
	answer := ask(t, c, first)

	borrowed := *answer
	borrowed.Arguments = servertest.PlanID(second)
	wantIn(t, send(t, c, &borrowed), "confirmation_required: ")
	wantIn(t, send(t, s.Connect(sim.OtherToken, manual), answer), "plan_user_mismatch: ")
	s.NoWrites()

	var replays sync.WaitGroup
	results := make([]string, 8)
	for i := range results {
		replays.Go(func() { results[i] = send(t, c, answer) })
	}
	replays.Wait()
	all := strings.Join(results, "\n")
	if strings.Count(all, `"status":"applied"`) != 1 || strings.Count(all, "plan_unknown_or_expired: ")+strings.Count(all, "still_working: ") != 7 || len(s.Tenant.Writes()) != 1 {
		t.Errorf("%d writes, from:\n%s", len(s.Tenant.Writes()), all)
	}
	wantIn(t, send(t, c, answer), "already applied")
}

func TestAnswersOfTheWrongTypeAreWrong(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := s.Connect(sim.Token, manual)
	for _, responses := range []mcp.InputResponseMap{
		{"confirm": &mcp.ElicitResult{Action: "accept", Content: args{"object_name": true}}},
		{"confirm": &mcp.ElicitResult{Action: "accept", Content: args{"object_name": []string{"waf"}}}},
		{"other": &mcp.ElicitResult{Action: "accept", Content: args{"object_name": "waf"}}},
		nil,
	} {
		answer := ask(t, c, s.OK("plan_set_waf_mode", toBlocking))
		answer.InputResponses = responses
		wantIn(t, send(t, c, answer), "confirmation_required: ")
	}
	s.NoWrites()
}

func TestAPlanIsItsOwnersAlone(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
	other := s.Connect(sim.OtherToken)
	other.Fail("apply_plan", id, fault.PlanUserMismatch)
	for _, bogus := range []string{"plan_aaaaaaaaaaaaaaaaaaaaaaaaaa", "../../etc/passwd"} {
		s.Fail("apply_plan", args{"plan_id": bogus}, fault.PlanUnknownOrExpired)
	}
	if len(other.Dialogs()) > 0 {
		t.Error("another user was shown the plan")
	}
	s.NoWrites()
	s.OK("apply_plan", id)
}

func TestSilenceEndsWithThePlan(t *testing.T) {
	slowtest.Skip(t)
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing), func(s *setup) { s.PlanTTL = "2" })
		planned := s.OK("plan_set_waf_mode", toBlocking)
		late := make(chan struct{})
		s.Seat(approveAfter(func() {
			defer close(late)
			if text, failed := s.Call("get_object", getWAF); failed {
				t.Errorf("during the dialog: %s", text)
			}
			time.Sleep(time.Until(planned.Get("expires").Time()) + 1200*time.Millisecond)
		}))
		want := fault.PlanUnknownOrExpired // for the late answer
		if pairing == servertest.StdioOlder || pairing == servertest.HTTPOlder {
			want = fault.ConfirmationRequired // the server stopped waiting
		}
		s.Fail("apply_plan", servertest.PlanID(planned), want)
		<-late
		s.Stop()
		s.NoWrites()
	})
}

func TestTheAnsweringRoundIsFree(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing), func(s *setup) { s.Rate, s.LoopThreshold = "2", "1" })
		s.Change("plan_set_waf_mode", toBlocking)
		s.Fail("get_object", getWAF, fault.RateLimited)
	})
}

func TestAMadeUpAnswerIsNotFree(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *setup) { s.Rate = "1" })
	id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
	wantIn(t, send(t, s.Client, &mcp.CallToolParams{Name: "apply_plan", Arguments: id, RequestState: "made-up"}), "rate_limited: ")
}
