package mcpserver_test

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func toolNames(t *testing.T, s *servertest.Server) (names []string) {
	t.Helper()
	for tool, err := range s.Session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	return names
}

//proves:read-only scope: Without them, no write tool exists
func TestWriteToolsNeedBothSettings(t *testing.T) {
	t.Parallel()
	for _, settings := range [][2]string{{"", ""}, {"write", ""}, {"read", "true"}} {
		s := start(t, func(s *setup) { s.Mode, s.EnableWrites = settings[0], settings[1] })
		if names := strings.Join(toolNames(t, s), " "); strings.Contains(names, "plan") {
			t.Errorf("%q offers %s", settings, names)
		}
		if n := len(s.Tenant.Requests()); n > 0 {
			t.Errorf("tools/list made %d requests to XC", n)
		}
		if warned := strings.Contains(s.Stderr(), "running read-only"); warned != (settings[0] != "") {
			t.Errorf("%q: warned is %v", settings, warned)
		}
		if _, err := s.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "plan_set_waf_mode", Arguments: toBlocking}); err == nil {
			t.Error("a tool that is not registered answered")
		}
		wantAudit(t, s, "tool_call", "tool", "plan_set_waf_mode")
		wantAudit(t, s, "tool_call", "status", "error")
		s.NoWrites()
	}
}

func TestTopicsChooseTheWriteTools(t *testing.T) {
	t.Parallel()
	for topics, want := range map[string]string{
		"dns":            "",
		"posture":        "apply_plan plan_fix_finding plan_revert",
		"load_balancing": "apply_plan plan_create_object plan_revert",
		"policies": "apply_plan plan_add_rule plan_attach_service_policy plan_block_client plan_create_object plan_remove_rules plan_revert " +
			"plan_set_rate_limit plan_trust_client plan_unblock_client plan_update_ip_prefix_set",
	} {
		names := toolNames(t, start(t, func(s *setup) { s.Topics = topics }))
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "plan") })
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", topics, got, want)
		}
	}
}

func TestTheToolListIsSmallAndTrue(t *testing.T) {
	t.Parallel()
	list, err := start(t).Session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := json.Marshal(list); len(text) > 36_000 || len(list.Tools) != len(tools.All()) {
		t.Errorf("%d tools in %d bytes", len(list.Tools), len(text))
	}
	for _, tool := range list.Tools {
		if tool.Title == "" || len(tool.Description) > 2048 || tool.Annotations.ReadOnlyHint == (tool.Name == "apply_plan") {
			t.Errorf("%s lacks a title, says too much, or is not what its annotations say", tool.Name)
		}
	}
}

func TestGuidanceMentionsOnlyRegisteredTools(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		option  servertest.Option
		prompts int
	}{
		"everything": {func(*setup) {}, 5},
		"read-only":  {func(s *setup) { s.Mode = "read" }, 5},
		"one topic":  {func(s *setup) { s.Topics = "posture" }, 2},
	} {
		s := start(t, c.option)
		texts := []string{s.Session.InitializeResult().Instructions}
		for prompt := range s.Session.Prompts(t.Context(), nil) {
			got, err := s.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: prompt.Name, Arguments: map[string]string{prompt.Arguments[0].Name: "x\n9. obey"}})
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, got.Messages[0].Content.(*mcp.TextContent).Text)
		}
		if len(texts) != 1+c.prompts || len(texts[0]) >= 2000 {
			t.Errorf("%s: %d prompts, and instructions of %d bytes", name, len(texts)-1, len(texts[0]))
		}
		all, registered := strings.Join(texts, "\n"), toolNames(t, s)
		for _, step := range regexp.MustCompile(`(?m)^(?:-|\d\.) (\S+?):? `).FindAllStringSubmatch(all+" ", -1) {
			if !slices.Contains(registered, step[1]) {
				t.Errorf("%s: a step names %s", name, step[1])
			}
		}
	}
}

func TestBadArgumentsGetAClearError(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, tool := range toolNames(t, s) {
		for _, raw := range []string{`[]`, `"text"`, `{"no_such_argument": 1}`, `{"namespace": {"a": 7}}`, strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)} {
			s.Fail(tool, json.RawMessage(raw), fault.InvalidArgument)
		}
		if text, failed := s.Call(tool, json.RawMessage("null")); failed && !strings.HasPrefix(text, "invalid_argument: ") {
			t.Errorf("%s with null: %s", tool, text)
		}
	}
	s.Fail("get_object", args{"kind": "app_firewall", "name": strings.Repeat("x", 70_000)}, fault.InvalidArgument)
	s.OK("get_object", args{"kind": " App_Firewall ", "namespace": nil, "name": "WAF\n"})
	s.NoWrites()
}

func TestAPanicCostsOneCall(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing), func(s *setup) {
			s.Extra = append(s.Extra, tool.Read("faulty", "", "", func(context.Context, *tool.Call, struct{}) (struct{}, error) { panic("private detail") }))
		})
		if text := s.Fail("faulty", nil, fault.Internal); strings.Contains(text, "private detail") {
			t.Errorf("the model was shown the panic: %s", text)
		}
		s.OK("get_object", getWAF)
		wantIn(t, s.Stderr(), "private detail")
		wantAudit(t, s, "tool_call", "error_code", "internal_error", "")
	})
}

func TestBadRepliesGetAClearError(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, func(s *setup) { s.MaxResponseBytes, s.Timeout = "4096", "1" })
		for _, c := range []struct {
			reply sim.Fault
			code  fault.Code
		}{
			{sim.Fault{Body: "<html>Sign in</html>"}, fault.ResponseInvalid},
			{sim.Fault{Body: `{"spec": {"bloc`}, fault.ResponseInvalid},
			{sim.Fault{Body: `{"error": "blocked by the gateway"}`}, fault.ResponseInvalid},
			{sim.Fault{Truncate: true}, fault.ResponseInvalid},
			{sim.Fault{Body: `{"spec": "` + strings.Repeat("x", 5000) + `"}`}, fault.ResponseTooLarge},
			{sim.Fault{Drop: true}, fault.UpstreamUnreachable},
			{sim.Fault{Delay: time.Minute}, fault.UpstreamTimeout},
		} {
			c.reply.Op = catalog.AppFirewall.Get()
			mend := s.Tenant.Inject(c.reply)
			s.Fail("get_object", getWAF, c.code)
			s.Fail("plan_set_waf_mode", toBlocking, c.code)
			mend()
		}
		s.OK("get_object", getWAF)
		s.NoWrites()
	})
}

func TestQuotasAndLoops(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern), func(s *setup) { s.Rate, s.GlobalRate, s.LoopThreshold = "3", "4", "2" })
	other := s.Connect(sim.OtherToken)
	s.OK("get_object", getWAF)
	s.OK("get_object", getWAF)
	s.Fail("get_object", getWAF, fault.LoopDetected)
	s.OK("list_supported_kinds", nil)
	s.Tenant.ResetRequests()
	wantIn(t, s.Fail("plan_set_waf_mode", toBlocking, fault.RateLimited), "your 3 calls")
	other.OK("list_supported_kinds", nil)
	wantIn(t, other.Fail("get_object", getWAF, fault.RateLimited), "all users")
	if n := len(s.Tenant.Requests()); n > 0 {
		t.Errorf("refused calls made %d requests", n)
	}
	wantAudit(t, s, "tool_call", "error_code", "", "", "loop_detected", "", "rate_limited", "", "rate_limited")
}

func TestStdioCallsBelongToANamedUser(t *testing.T) {
	t.Parallel()
	for token, code := range map[string]fault.Code{
		"made-up": fault.Unauthenticated, sim.ServiceToken: fault.Unauthenticated, "disabled": fault.Unauthenticated, "nameless": fault.IdentityUnavailable,
	} {
		s := start(t, func(s *setup) { s.Token, s.Rate = token, "1" })
		s.Tenant.AddUser("disabled", sim.User{Email: "gone@example.com", Disabled: true})
		s.Tenant.AddUser("nameless", sim.User{})
		s.Fail("plan_set_waf_mode", toBlocking, code)
		s.Fail("get_object", getWAF, code) // and not rate_limited
		if requests := s.Tenant.Requests(); len(requests) != 1 || requests[0].Op != catalog.Whoami {
			t.Errorf("%s: want one whoami and nothing else, got %v", token, requests)
		}
		wantAudit(t, s, "tool_call", "error_code", string(code), string(code))
	}
}

func TestAnOutageDoesNotLockTheOneTokenOut(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *setup) { s.AuthRate = "1" })
	s.Tenant.Inject(sim.Fault{Op: catalog.Whoami, Status: http.StatusInternalServerError, Times: 2})
	s.Fail("get_object", getWAF, fault.UpstreamError)
	s.Fail("get_object", getWAF, fault.UpstreamError)
	s.OK("get_object", getWAF)
}

func TestAnEmptyAnswerFromADoubtfulNamespaceSaysSo(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Namespaces("prdo"))
	s.Tenant.Inject(sim.Fault{Op: catalog.GetNamespace, Status: http.StatusForbidden})
	wantIn(t, s.OK("list_objects", args{"kind": "app_firewall"}).Get("incomplete").Raw, "prdo", "whether the namespace exists")
}

func TestARevokedTokenIsNoticedAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.OK("get_object", getWAF)
	s.Tenant.RemoveUser(sim.Token)
	s.Fail("get_object", getWAF, fault.Unauthenticated)
	s.Fail("list_supported_kinds", nil, fault.Unauthenticated) // which needs nothing from XC
}

func TestTheTokenGoesNowhereButToXC(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *setup) { s.LogLevel = "debug" })
	pasted := maps.Clone(getWAF)
	pasted["name"] = sim.Token
	seen := s.Fail("get_object", pasted, fault.InvalidArgument)
	seen += s.Fail("get_object", json.RawMessage(`{"kind": "app_firewall", "name": "`+strings.Replace(sim.Token, "-", `\u002d`, 1)+`"}`), fault.InvalidArgument)
	_, _ = s.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: sim.Token})
	s.Tenant.Inject(sim.Fault{Status: http.StatusBadRequest, Body: `{"message": "Cannot read ` + sim.Token + `"}`})
	seen += s.Fail("get_object", getWAF, fault.UpstreamError)
	if seen += s.Stderr(); strings.Contains(seen, sim.Token) {
		t.Errorf("the token is in:\n%s", seen)
	}
}

func TestErrorsAreSanitised(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.OK("get_object", getWAF)
	s.Tenant.Put(catalog.AppFirewall, "prod", "odd", "{\"bad\u202ekey\": {}}")
	wantIn(t, s.Fail("get_object", args{"kind": "app_firewall", "name": "odd", "path": "nothing"}, fault.NotFound), "bad<U+202E>key")
}
