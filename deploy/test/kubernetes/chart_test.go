// Package kubernetes_test installs the chart on the cluster that KUBECONFIG
// names. This machine must have a route to its pods and Services.
package kubernetes_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

const pod = harness.Name + "-0"

func TestDefaultsServeReadsOverTLSAndNothingElse(t *testing.T) {
	t.Parallel()
	release := harness.NewRelease(t)
	harness.Check(t, release.Install(t))
	service := release.Service(t)

	user := service.Connect(t, harness.Modern)
	read(t, user)
	for tool, err := range user.Tools(t.Context(), nil) {
		harness.Check(t, err)
		if strings.Contains(tool.Name, "plan") {
			t.Errorf("a default installation offers %s", tool.Name)
		}
	}
	harness.Check(t, release.Helm("test", harness.Name, "--logs"))

	operations := harness.Plain(release.PodAddress(t, 0, 9090))
	harness.Check(t, operations.Answers(t, "/mcp", http.StatusNotFound))
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		harness.Check(t, operations.Answers(t, path, http.StatusOK))
		harness.Check(t, service.Answers(t, path, http.StatusNotFound))
	}
	if harness.Plain(release.PodAddress(t, 0, 8765)).Answers(t, "/healthz", http.StatusOK) == nil {
		t.Error("the server can be reached around the proxy")
	}
	if logs := release.Kubectl(t, "logs", pod, "--all-containers"); strings.Contains(logs, harness.Token) {
		t.Errorf("the pod's log holds a token:\n%s", logs)
	}

	release.RenewCertificate(t)
	release.Service(t).Await(t)
	wantNoRestart(t, release)
}

func TestAuditLogAndRevertRecordsOutliveThePod(t *testing.T) {
	t.Parallel()
	release := harness.NewRelease(t)
	harness.Check(t, release.Install(t, "--set", "writes.enabled=true"))

	user := release.Service(t).Connect(t, harness.Legacy)
	plan := user.PlanBlocking(t)
	harness.Check(t, user.Apply(t, plan))
	release.Tenant.WantMode(t, "blocking")
	echoed := harness.AuditLines(release.Kubectl(t, "logs", pod))
	harness.WantAudited(t, echoed, plan)

	release.Kubectl(t, "delete", "pod", pod)
	user = release.Service(t).Connect(t, harness.Modern)
	revert := user.PlanRevert(t, plan)
	harness.Check(t, user.Apply(t, revert))
	release.Tenant.WantMode(t, "monitoring")

	mode, log, _ := strings.Cut(debug(t, release, "cd /proc/1/root/data/audit; stat -c '%a %u' audit.log; cat audit.log"), "\n")
	if mode != "600 65532" {
		t.Errorf("the audit file's mode and owner are %s, want 600 65532", mode)
	}
	if processes := harness.WantAudited(t, log, plan, revert); processes != 2 || !strings.HasPrefix(log, echoed) {
		t.Errorf("want all that the first pod wrote, then the second pod's lines; got:\n%s", log)
	}

	if err := release.Install(t, "--set", "runAsUser=41812"); err == nil || !strings.Contains(err.Error(), "belong to user 65532") {
		t.Errorf("changing the user of an existing volume: got %v, want a refusal", err)
	}
}

func TestKillSwitchStopsWritesWithoutARestart(t *testing.T) {
	t.Parallel()
	release := harness.NewRelease(t)
	// Polling for the switch is not a loop, and must not run out of quota.
	values := []string{"--set", "writes.enabled=true,settings.F5XC_MCP_LOOP_THRESHOLD=0,settings.F5XC_MCP_RATE_PER_MINUTE=300"}
	harness.Check(t, release.Install(t, values...))
	user := release.Service(t).Connect(t, harness.Modern)
	plan := user.PlanBlocking(t)

	name := release.Kubectl(t, "get", "statefulset", "-l", "app.kubernetes.io/name=f5xc-waap-mcp", "-o", "jsonpath={.items[*].metadata.name}")
	release.Kubectl(t, "create", "configmap", name+"-kill-switch", "--from-literal=engaged=true")
	debug(t, release, "until [ -e /proc/1/root/etc/f5xc-waap-mcp/kill-switch/engaged ]; do sleep 1; done")
	harness.Check(t, release.Install(t, values...))
	harness.WantRefusal(t, user.Apply(t, plan), "writes_disabled")
	release.Tenant.WantMode(t, "monitoring")

	release.Kubectl(t, "delete", "configmap", name+"-kill-switch")
	harness.Eventually(t, func() error { return user.Apply(t, plan) })
	release.Tenant.WantMode(t, "blocking")
	wantNoRestart(t, release)
}

func TestReplicasSharePlansThroughValkey(t *testing.T) {
	t.Parallel()
	release := harness.NewRelease(t)
	address := harness.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	harness.Check(t, err)
	const password = "p@ss/word #1"
	stopValkey := harness.Start(t, "valkey-server", "--bind", host, "--port", "0", "--save", "", "--requirepass", password,
		"--tls-port", port, "--tls-auth-clients", "no",
		"--tls-cert-file", release.Certificate.CertFile, "--tls-key-file", release.Certificate.KeyFile)
	release.Put(t, "secret", "generic", "valkey", "--from-literal=password="+password)
	harness.Check(t, release.Install(t, "--values", harness.Example("replicas"), "--set", "valkey.url=valkeys://"+address))

	var replicas [3]harness.Client
	for i := range replicas {
		replicas[i] = release.Certificate.Endpoint(release.PodAddress(t, i, 8443)).Connect(t, harness.Modern)
	}
	plan := replicas[0].PlanBlocking(t)
	harness.Check(t, replicas[1].Apply(t, plan))
	release.Tenant.WantMode(t, "blocking")
	harness.WantRefusal(t, replicas[0].Apply(t, plan), "plan_unknown_or_expired")
	harness.Check(t, replicas[2].Apply(t, replicas[2].PlanRevert(t, plan)))
	release.Tenant.WantMode(t, "monitoring")

	// Each request is a new connection, so only the Service's affinity keeps the session on its pod.
	older := release.Service(t).Connect(t, harness.Legacy)
	for range 10 {
		harness.Check(t, older.Ping(t.Context(), nil))
	}

	stopValkey()
	_, err = older.Call(t, "plan_set_waf_mode", harness.Blocking())
	harness.WantRefusal(t, err, "state_unavailable")
	read(t, older)
}

// The sidecars are stand-ins that only wait. The test does in them what the real ones must be able to do.
func TestShippersCanReadTheAuditFile(t *testing.T) {
	t.Parallel()
	for _, shipper := range []struct {
		name, secret, state string
		user                int
	}{
		{"collector", "splunk-hec", "/var/lib/collector", 65532},
		{"forwarder", "splunk-forwarder", "/opt/splunkforwarder/var", 41812},
	} {
		t.Run(shipper.name, func(t *testing.T) {
			t.Parallel()
			release := harness.NewRelease(t)
			release.Put(t, "secret", "generic", shipper.secret, "--from-literal=token=t", "--from-literal=password=p", "--from-literal=splunkclouduf.spl=a")
			harness.Check(t, release.Install(t, "--values", harness.Example("splunk-"+shipper.name),
				"--set", "writes.enabled=true,splunk.forwarder.acceptLicense=true",
				"--set", fmt.Sprintf("splunk.%s.image=%s", shipper.name, harness.Env(t, "TEST_SHELL_IMAGE"))))
			user := release.Service(t).Connect(t, harness.Modern)
			plan := user.PlanBlocking(t)
			harness.Check(t, user.Apply(t, plan))

			shell := func(script string) (string, error) {
				return release.TryKubectl("exec", pod, "--container", shipper.name, "--", "sh", "-ec", script)
			}
			out, err := shell("echo position >" + shipper.state + "/position; cd /var/log/f5xc-waap-mcp; stat -c '%a %u' audit.log; cat audit*.log")
			harness.Check(t, err)
			mode, log, _ := strings.Cut(out, "\n")
			if want := "600 " + strconv.Itoa(shipper.user); mode != want {
				t.Errorf("the audit file's mode and owner are %s, want %s", mode, want)
			}
			harness.WantAudited(t, log, plan)
			if _, err := shell("echo >>/var/log/f5xc-waap-mcp/audit.log"); err == nil || !strings.Contains(err.Error(), "Read-only") {
				t.Errorf("writing to the audit file from the shipper: got %v, want a read-only file system", err)
			}
			if echoed := harness.AuditLines(release.Kubectl(t, "logs", pod)); echoed != "" {
				t.Errorf("audit lines also reach the pod's log:\n%s", echoed)
			}
		})
	}
}

func read(t *testing.T, user harness.Client) {
	t.Helper()
	text, err := user.Call(t, "list_objects", map[string]any{"kind": "app_firewall", "namespace": "prod"})
	harness.Check(t, err)
	if !strings.Contains(text, "api-waf") {
		t.Errorf("the firewall api-waf is not listed: %s", text)
	}
}

// debug runs a script beside the server, whose own image has no shell, and returns its output.
func debug(t *testing.T, release *harness.Release, script string) string {
	t.Helper()
	release.Kubectl(t, "debug", pod, "--container=debug", "--target=server", "--profile=restricted",
		"--image", harness.Env(t, "TEST_SHELL_IMAGE"), "--", "sh", "-ec", script)
	harness.Eventually(t, func() error {
		if release.Kubectl(t, "get", "pod", pod, "--output=jsonpath={.status.ephemeralContainerStatuses[0].state.terminated.exitCode}") != "0" {
			return errors.New("the script has not succeeded: " + script)
		}
		return nil
	})
	return release.Kubectl(t, "logs", pod, "--container=debug")
}

func wantNoRestart(t *testing.T, release *harness.Release) {
	t.Helper()
	if got := release.Kubectl(t, "get", "pod", pod, "--output=jsonpath={.status.initContainerStatuses[*].restartCount} {.status.containerStatuses[*].restartCount}"); got != "0 0" {
		t.Errorf("the proxy and the server restarted %s times, want 0 0", got)
	}
}
