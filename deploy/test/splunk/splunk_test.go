// Package splunk_test ships audit lines from the chart's real sidecars to a
// real Splunk, and runs the app's searches on them. It needs a cluster that can
// pull images, and these variables beside the harness's:
//
//	TEST_SPLUNK_CONTAINER   a Docker container of Splunk with the app and its index, that
//	                        publishes 8088 (HEC, without TLS) and 9997 on TEST_HOST_ADDRESS
//	TEST_SPLUNK_PASSWORD    its administrator's password
//	TEST_SPLUNK_HEC_TOKEN
package splunk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

func TestSearchesFindWhatTheSidecarsShip(t *testing.T) {
	host := harness.Env(t, "TEST_HOST_ADDRESS")
	for shipper, values := range map[string]string{
		"collector": "splunk.collector.tokenSecret.name=splunk,splunk.collector.endpoint=http://" + host + ":8088/services/collector",
		"forwarder": "splunk.forwarder.acceptLicense=true,splunk.forwarder.passwordSecret.name=splunk,splunk.forwarder.indexers={" + host + ":9997}",
	} {
		t.Run(shipper, func(t *testing.T) {
			release := harness.NewRelease(t)
			release.Put(t, "secret", "generic", "splunk",
				"--from-literal=token="+harness.Env(t, "TEST_SPLUNK_HEC_TOKEN"), "--from-literal=password="+harness.Env(t, "TEST_SPLUNK_PASSWORD"))
			harness.Check(t, release.Install(t, "--set", "writes.enabled=true,splunk."+shipper+".enabled=true", "--set", values))

			user := release.Service(t).Connect(t, harness.Modern)
			plan := user.PlanBlocking(t)
			harness.Check(t, user.Apply(t, plan))
			revert := user.PlanRevert(t, plan)
			harness.Check(t, user.Apply(t, revert))

			harness.Eventually(t, func() error {
				if found := search(t, "high-risk changes"); !strings.Contains(found, string(revert)) {
					return fmt.Errorf("the return to monitoring is not among the high-risk changes:\n%s", found)
				}
				return nil
			})
			if found := search(t, "refusals"); !strings.Contains(found, "auth_refused") {
				t.Errorf("the request without a token is not among the refusals:\n%s", found)
			}
			for _, name := range []string{"partly applied", "unknown outcomes", "gaps in the log"} {
				if found := search(t, name); found != "" {
					t.Errorf("want no %s, got:\n%s", name, found)
				}
			}
		})
	}
}

func search(t *testing.T, name string) string {
	t.Helper()
	return strings.TrimSpace(harness.Run(t, "docker", "exec", "--user=splunk", harness.Env(t, "TEST_SPLUNK_CONTAINER"),
		"/opt/splunk/bin/splunk", "search", `| savedsearch "f5xc-waap-mcp: `+name+`"`,
		"-output", "csv", "-auth", "admin:"+harness.Env(t, "TEST_SPLUNK_PASSWORD")))
}
