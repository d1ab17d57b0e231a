// Package chart_test checks what the chart renders. It needs helm and Go, and no cluster.
package chart_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

const acceptLicense = "--set=splunk.forwarder.acceptLicense=true"

// variants returns Helm's arguments for each example, and for the branches that no example takes.
func variants(t *testing.T) map[string][]string {
	t.Helper()
	examples, err := filepath.Glob(harness.Example("*"))
	if err != nil || len(examples) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	all := map[string][]string{
		"ipv6 load balancer": {"--set=envoy.ipv6=true,service.type=LoadBalancer,envoy.trustedHops=2"},
		"large numbers":      {"--set-json", `{"envoy":{"rateLimit":{"total":{"burst":5000000}}}}`},
		"bare":               {"--set=persistence.enabled=false,networkPolicy.enabled=false,podDisruptionBudget.enabled=false"},
		"own indexers": {
			acceptLicense, "--set=splunk.forwarder.enabled=true,splunk.forwarder.passwordSecret.name=s",
			"--set=splunk.forwarder.indexers={a.example.com:9997,b.example.com:9998}",
		},
	}
	for _, path := range examples {
		all[filepath.Base(path)] = []string{"--values", path, acceptLicense}
	}
	return all
}

func TestEveryVariantLintsAndIsHardened(t *testing.T) {
	for name, args := range variants(t) {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, "helm", append([]string{"lint", "--strict", harness.Chart}, harness.Values(args...)...)...)
			spec := podOf(t, harness.Render(t, args...))
			if spec.AutomountServiceAccountToken == nil || *spec.AutomountServiceAccountToken {
				t.Error("the pod gets a service account token")
			}
			for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
				if c.SecurityContext.ReadOnlyRootFilesystem == (c.Name == "forwarder") {
					t.Errorf("%s: readOnlyRootFilesystem is %t", c.Name, c.SecurityContext.ReadOnlyRootFilesystem)
				}
			}
		})
	}
}

func TestEveryMissingValueIsNamedAtOnce(t *testing.T) {
	_, err := harness.Try("helm", "template", harness.Chart)
	for _, value := range []string{"tenant", "allowedNamespaces", "host", "tls.secretName"} {
		if err == nil || !strings.Contains(err.Error(), "- "+value+" is required") {
			t.Errorf("got %v, want %s to be asked for", err, value)
		}
	}
}

func TestRefusals(t *testing.T) {
	forwarder, collector := "--values="+harness.Example("splunk-forwarder"), "--values="+harness.Example("splunk-collector")
	ingress, gateway := "--values="+harness.Example("ingress"), "--values="+harness.Example("gateway")
	for _, c := range []struct {
		name, want string
		args       []string
	}{
		{"writing replicas without Valkey", "need valkey.url", []string{"--set=writes.enabled=true,replicas=2"}},
		{"writes with nowhere durable", "writes need persistence.enabled", []string{"--set=writes.enabled=true,persistence.enabled=false"}},
		{"writes turned on around that check", "settings.F5XC_MCP_ENABLE_WRITES is set by the chart", []string{"--set=settings.F5XC_MCP_ENABLE_WRITES=true"}},
		{"an XC token", "F5XC_API_TOKEN", []string{"--set=settings.F5XC_API_TOKEN=t"}},
		{"a public bind", "settings.F5XC_MCP_BIND_HOST is set by the chart", []string{"--set=settings.F5XC_MCP_BIND_HOST=0.0.0.0"}},
		{"a password in settings", "settings.F5XC_MCP_VALKEY_PASSWORD is set by the chart", []string{"--set=settings.F5XC_MCP_VALKEY_PASSWORD=p"}},
		{"a password in the Valkey URL", "must hold no password", []string{"--set=valkey.url=valkeys://:p@valkey"}},
		{"a Valkey password without Valkey", "needs valkey.url", []string{"--set=valkey.passwordSecret.name=s"}},
		{"an Envoy log that shows headers", "/envoy/logLevel", []string{"--set=envoy.logLevel=debug"}},
		{"a plan that outlives the server's limit", "/writes/planTTLSeconds", []string{"--set=writes.planTTLSeconds=3601"}},
		{"a misspelt value", "enabeld", []string{"--set=writes.enabeld=true"}},
		{"a URL for a host", "no scheme, port or path", []string{"--set=host=https://mcp.example.com/mcp"}},
		{"a host that Kubernetes would refuse", `"MCP.internal" must be a DNS name in lower case`, []string{"--set=extraHosts={MCP.internal}"}},
		{"a route without a gateway", "needs httpRoute.parentRefs", []string{"--set=httpRoute.enabled=true"}},
		{"an ingress that any pod can go around", "set envoy.trustedHops", []string{"--set=ingress.enabled=true"}},
		{"an ingress beside a load balancer", "set envoy.trustedHops", []string{ingress, "--set=service.type=LoadBalancer"}},
		{"a gateway beside a node port", "set envoy.trustedHops", []string{gateway, "--set=service.type=NodePort"}},
		{"a gateway without the policy", "set envoy.trustedHops", []string{gateway, "--set=networkPolicy.enabled=false"}},
		{"a misspelt setting", "F5XC_MCP_LOGLEVEL is not one of", []string{"--set=settings.F5XC_MCP_LOGLEVEL=debug"}},
		{"blank namespaces", "allowedNamespaces is required", []string{"--set=allowedNamespaces={ }"}},
		{"a Valkey database by name", "valkey.url must be", []string{"--set=valkey.url=valkeys://valkey/plans"}},
		{"a blank Valkey URL for writing replicas", "need valkey.url", []string{"--set=writes.enabled=true,replicas=2,valkey.url= "}},
		{"a licence nobody accepted", "needs acceptLicense", []string{forwarder}},
		{"a forwarder under another user", "only as 41812", []string{forwarder, acceptLicense, "--set=runAsUser=1000"}},
		{"a forwarder without a password", "needs passwordSecret.name", []string{forwarder, acceptLicense, "--set=splunk.forwarder.passwordSecret.name="}},
		{"a forwarder with nowhere to send", "exactly one of", []string{forwarder, acceptLicense, "--set=splunk.forwarder.outputsAppSecret.name="}},
		{"a collector with nowhere to send", "needs endpoint", []string{"--set=splunk.collector.enabled=true"}},
		{"a collector without its authorities", "needs caBundle.configMapName", []string{collector, "--set=splunk.collector.useCABundle=true"}},
		{"two shippers", "not both", []string{forwarder, acceptLicense, collector}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if said := refusal(c.args...); !strings.Contains(said, c.want) {
				t.Errorf("got %q, want %q", said, c.want)
			}
		})
	}
}

// refusal returns what Helm says against the minimal example with more arguments, or nothing if it renders.
func refusal(args ...string) string {
	_, err := harness.Try("helm", append([]string{"template", harness.Chart}, harness.Values(args...)...)...)
	if err == nil {
		return ""
	}
	_, said, _ := strings.Cut(err.Error(), "\n") // The first line repeats the arguments.
	return said
}

func TestAPasswordInAURLIsRefusedAndNotRepeated(t *testing.T) {
	for value, scheme := range map[string]string{
		"apiURL": "https", "httpsProxy": "http", "otlp.endpoint": "https", "splunk.collector.endpoint": "https", "valkey.url": "valkeys",
	} {
		for _, password := range []string{"hunter2", "hunter2/#@"} {
			said := refusal("--set-literal", value+"="+scheme+"://u:"+password+"@host")
			if !strings.Contains(said, "- "+value+" must") || strings.Contains(said, "hunter2") {
				t.Errorf("%s with the password %s: got %q", value, password, said)
			}
		}
	}
}

// The documented command finds the StatefulSet by its label, and adds a suffix to its name.
func TestTheKillSwitchIsNamedAfterTheStatefulSet(t *testing.T) {
	for _, release := range []string{harness.Name, "mcp", strings.Repeat("a", 53)} {
		set := harness.Run(t, "helm", append([]string{"template", release, harness.Chart, "--show-only=templates/statefulset.yaml"}, harness.Values()...)...)
		metadata := harness.Decode[struct {
			Metadata struct {
				Name   string
				Labels map[string]string
			}
		}](t, set).Metadata
		if metadata.Labels["app.kubernetes.io/name"] != "f5xc-waap-mcp" || !strings.Contains(set, "{name: "+metadata.Name+"-kill-switch,") {
			t.Errorf("the command would miss the release %s:\n%s", release, set)
		}
	}
}

func TestAStoppingPodOutwaitsAnApply(t *testing.T) {
	for timeout, want := range map[string]int{"": 120, "300": 1240, "060": 280} {
		spec := podOf(t, harness.Render(t, "--set=settings.F5XC_MCP_TIMEOUT_S= "+timeout))
		if got := spec.TerminationGracePeriodSeconds; got != want {
			t.Errorf("with a timeout of %q the pod has %d seconds to stop, want %d", timeout, got, want)
		}
	}
}

func TestSettingsReachTheServerAsTyped(t *testing.T) {
	spec := podOf(t, harness.Render(t, "--set=replicas=2,extraHosts={mcp.internal},topics={all,-dns}", "--set-json",
		`settings={"F5XC_MCP_MAX_RESPONSE_BYTES":67108864,"F5XC_MCP_LOOP_THRESHOLD":0,"F5XC_MCP_ALLOW_SERVICE_CREDENTIALS":false}`))
	for _, want := range []variable{
		{"F5XC_MCP_MAX_RESPONSE_BYTES", "67108864"},
		{"F5XC_MCP_LOOP_THRESHOLD", "0"},
		{"F5XC_MCP_ALLOW_SERVICE_CREDENTIALS", "false"},
		{"F5XC_MCP_ALLOWED_HOSTS", "mcp.example.com,mcp.internal"},
		{"F5XC_MCP_TOPICS", "all,-dns"},
		{"F5XC_MCP_ENABLE_WRITES", "false"},
	} {
		if env := spec.Containers[0].Env; !slices.Contains(env, want) {
			t.Errorf("%v is not in %v", want, env)
		}
	}
}

func TestEgressIsOpenToWhatTheValuesName(t *testing.T) {
	manifest := harness.Render(t, "--values", harness.Example("splunk-collector"),
		"--set=valkey.url=valkeys://valkey/2,httpsProxy= HTTP://proxy:3128 ,otlp.endpoint=http://[::1]/v1/traces")
	type rule struct{ Ports []struct{ Port int } }
	var got []int
	for _, r := range harness.Decode[struct{ Spec struct{ Egress []rule } }](t, manifest["NetworkPolicy"]).Spec.Egress {
		for _, p := range r.Ports {
			got = append(got, p.Port)
		}
	}
	slices.Sort(got)
	if want := []int{53, 80, 443, 3128, 6379, 8088}; !slices.Equal(slices.Compact(got), want) {
		t.Errorf("open ports are %v, want %v", got, want)
	}
}

func TestOptionalObjectsAppearOnlyWhenAskedFor(t *testing.T) {
	defaults := harness.Render(t)
	for example, kinds := range map[string][]string{
		"ingress":    {"Ingress", "Certificate"},
		"monitoring": {"ServiceMonitor", "PrometheusRule"},
		"gateway":    {"HTTPRoute", "BackendTLSPolicy"},
	} {
		manifest := harness.Render(t, "--values", harness.Example(example))
		for _, kind := range kinds {
			if manifest[kind] == nil || defaults[kind] != nil {
				t.Errorf("want a %s with the %s example, and none by default", kind, example)
			}
		}
	}
}

type podSpec struct {
	AutomountServiceAccountToken  *bool
	TerminationGracePeriodSeconds int
	InitContainers, Containers    []struct {
		Name            string
		Args            []string
		Env             []variable
		VolumeMounts    []struct{ MountPath, SubPath string }
		SecurityContext struct{ ReadOnlyRootFilesystem bool }
	}
}

type variable struct{ Name, Value string }

func podOf(t *testing.T, manifest harness.Manifest) podSpec {
	t.Helper()
	type template struct{ Spec podSpec }
	return harness.Decode[struct{ Spec struct{ Template template } }](t, manifest["StatefulSet"]).Spec.Template.Spec
}
