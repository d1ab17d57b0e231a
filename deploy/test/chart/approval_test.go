package chart_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

func TestThePageIsExposedOnlyWhenItHasAnAddress(t *testing.T) {
	for _, example := range []string{"ingress", "gateway"} {
		front, kind := []string{"--values", harness.Example(example)}, map[string]string{"ingress": "Ingress", "gateway": "HTTPRoute"}[example]
		without, with := harness.Render(t, front...), harness.Render(t, append(front, "--values", harness.Example("approval"))...)
		for _, kind := range []string{kind, "ConfigMap"} {
			if strings.Contains(string(without[kind]), "/approve") || !strings.Contains(string(with[kind]), "/approve") {
				t.Errorf("the %s does not follow approval.publicURL", kind)
			}
		}
	}
}

func TestThePageIsGuardedAsTheEndpointIs(t *testing.T) {
	args := []string{"--values", harness.Example("approval")}
	routes := all[*routev3.Route](envoyOf(t, args...))
	endpoint, page := routes[0], routes[1]
	if page.GetMatch().GetPathSeparatedPrefix() != "/approve" || len(page.GetTypedPerFilterConfig()) != 1 ||
		!proto.Equal(page.GetRoute(), endpoint.GetRoute()) || !proto.Equal(page.GetRequestHeadersToAdd()[0], endpoint.GetRequestHeadersToAdd()[0]) {
		t.Errorf("the page's route is %v", page)
	}
	env := podOf(t, harness.Render(t, args...)).Containers[0].Env
	for _, want := range []variable{
		{"F5XC_MCP_PUBLIC_URL", "https://mcp.example.com"}, {"F5XC_MCP_SECOND_APPROVAL", "high"}, {"F5XC_MCP_APPROVERS", "lead@example.com,oncall@example.com"},
	} {
		if !slices.Contains(env, want) {
			t.Errorf("%v is not in %v", want, env)
		}
	}
}

func TestThePublicURLsPathIsRoutedAtEveryHop(t *testing.T) {
	values := []string{"--values", harness.Example("approval"), "--set", "approval.publicURL=https://mcp.example.com/Tools/waap/approve/"}
	want := []string{"/mcp", "/Tools/waap/approve", "/Tools/waap/", "/Tools/waap/mcp"}
	var got []string
	for _, route := range all[*routev3.Route](envoyOf(t, values...))[:len(want)] {
		got = append(got, route.GetMatch().GetPath()+route.GetMatch().GetPathSeparatedPrefix())
	}
	if !slices.Equal(got, want) {
		t.Errorf("Envoy routes %q", got)
	}
	for example, kind := range map[string]string{"ingress": "Ingress", "gateway": "HTTPRoute"} {
		front := string(harness.Render(t, append([]string{"--values", harness.Example(example)}, values...)...)[kind])
		if !strings.Contains(front, want[1]) || !strings.Contains(front, want[3]) {
			t.Errorf("the %s is %s", kind, front)
		}
	}
}

func TestTheWebhooksURLComesFromASecret(t *testing.T) {
	values := []string{"--values", harness.Example("approval")}
	if without := string(harness.Render(t, values...)["StatefulSet"]); strings.Contains(without, "F5XC_MCP_NOTIFY_URL") {
		t.Error("the setting is there without its Secret")
	}
	with := string(harness.Render(t, append(values, "--set", "approval.notifyURLSecret.name=chat")...)["StatefulSet"])
	if !regexp.MustCompile(`F5XC_MCP_NOTIFY_URL\W+valueFrom\W+secretKeyRef\W+key\W+url\W+name\W+chat`).MatchString(with) {
		t.Errorf("the StatefulSet is %s", with)
	}
}

func TestApprovalValuesThatCannotWorkAreRefused(t *testing.T) {
	for set, want := range map[string]string{
		"approval.publicURL=": "approval.second needs",
		"approval.second=off,approval.notifyURLSecret.name=chat": "approval.notifyURLSecret needs",
		"settings.F5XC_MCP_NOTIFY_URL=https://chat.example.com":  "is set by the chart",
		"approval.approvers=null":                                "approval.second needs",
		"approval.approvers={lead}":                              "approval.approvers must list",
		"approval.publicURL=http://mcp.example.com":              "approval.publicURL must be",
		"approval.publicURL=https://other.example.com":           "approval.publicURL must be",
		"approval.publicURL=https://mcp.example.com/a b":         "approval.publicURL must be",
		"host=192.0.2.1,approval.publicURL=192.0.2.1:8443":       "approval.publicURL must be",
	} {
		_, err := harness.Try("helm", append([]string{"template", harness.Name, harness.Chart}, harness.Values("--values", harness.Example("approval"), "--set", set)...)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}
