package tools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func blockFor(client, ttl string) servertest.Args { return onWeb("client", client, "ttl", ttl) }

func TestBlockingAClient(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for client, want := range map[string]string{
		" 192.0.2.1 ":         `{"ip_prefix":"192.0.2.1/32"}`,
		"IP-192.0.2.2":        `{"ip_prefix":"192.0.2.2/32"}`,
		"::ffff:192.0.2.3":    `{"ip_prefix":"192.0.2.3/32"}`,
		"198.51.100.0 / 24":   `{"ip_prefix":"198.51.100.0/24"}`,
		"2001:DB8:1::1":       `{"ipv6_prefix":"2001:db8:1::1/128"}`,
		"2001:db8:2:0:0::/48": `{"ipv6_prefix":"2001:db8:2::/48"}`,
		"as 64500":            `{"as_number":64500}`,
	} {
		planned := b.Change("plan_block_client", onWeb("client", client, "ttl", "1 hour", "reason", "scanning"))
		b.risk(planned, map[bool]string{true: "whole network"}[client == "as 64500"])
		rule := b.web().Get("blocked_clients|@reverse|0")
		b.is(rule.Get("{ip_prefix,ipv6_prefix,as_number}"), want)
		b.is(rule.Get("metadata.description"), "scanning")
		if left := time.Until(rule.Get("expiration_timestamp").Time()); left.Round(10*time.Minute) != time.Hour {
			t.Errorf("%s expires in %s", client, left)
		}
	}
	b.Fail("plan_block_client", blockFor("198.51.100.7", "10m"), fault.NoChange)
	b.has(b.OK("plan_block_client", blockFor("192.0.2.1", "2d")), "in place of the present term")
	b.has(b.OK("plan_block_client", blockFor("198.51.100.7", "2d")), `"name":"block-198-51-100-7"`, "already blocks 198.51.100.7 until")
	b.has(b.OK("plan_unblock_client", onWeb("rule_name", "192.0.2.1")), `blocked_clients["block-192-0-2-1"]`, `"status":"measured"`)
	b.Fail("plan_unblock_client", onWeb("rule_name", "198.51.100.7"), fault.NotFound) // only a wider rule has it
}

func TestBadBlocksAreRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for client, cause := range map[string]string{
		"192.0.2.1/24": "host bits", "192.0.0.0/15": "wider than /16", "0.0.0.0/0": "wider", "2001:db8::/31": "wider than /32",
		"::ffff:0:0/96": "wider", "example.com": "not an address", "192.0.2.010": "not an address", "fe80::1%eth0": "not an address",
		"AS0": "not an address", "AS999999": "as_number",
	} {
		b.says(b.Fail("plan_block_client", blockFor(client, "1h"), fault.InvalidArgument), cause)
	}
	for _, ttl := range []string{"", "0h", "-1h", "366d", "forever", "60"} {
		b.says(b.Fail("plan_block_client", blockFor("192.0.2.1", ttl), fault.InvalidArgument), "ttl")
	}
	b.NoWrites()
}

func TestABlockWarnsOfTrustAndOfAFullList(t *testing.T) {
	t.Parallel()
	list := func(n int) string {
		rules := make([]string, n)
		for i := range rules {
			rules[i] = fmt.Sprintf(`{"metadata": {"name": "r%d"}, "ip_prefix": "198.51.100.%d/32"}`, i, i)
		}
		return `"blocked_clients": [` + strings.Join(rules, ",") + `]`
	}
	b := newBench(t, list(240)+`, "trusted_clients": [{"metadata": {"name": "office"}, "ip_prefix": "192.0.2.0/28"}]`)
	b.has(b.OK("plan_block_client", blockFor("192.0.2.1", "1h")).Get("warnings"), `trusted client rule "office"`, "241 of 256")
	b.putWeb(list(256))
	b.Fail("plan_block_client", blockFor("192.0.2.1", "1h"), fault.Conflict)
	b.NoWrites()
}

func TestBlockImpactIsTheOrdinaryTraffic(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for _, visit := range []sim.Visit{
		{ClientIP: "192.0.2.1", SampleRate: 0.1, ASN: 64500},
		{ClientIP: "192.0.2.2", ASN: 64501},
		{ClientIP: "192.0.2.3", ASN: 64500, Signatures: []sim.Signature{{ID: "200000001"}}}, // already stopped
		{ClientIP: "192.0.2.200"},
		{ClientIP: "2001:db8::7"},
	} {
		visit.LoadBalancer = "web"
		b.Tenant.AddRecords(sim.AccessLogs, "prod", visit.AccessLog())
	}
	for client, want := range map[string]string{"192.0.2.0/28": "[11,2]", "192.0.2.2": "[1,1]", "AS64500": "[10,1]", "2001:db8::/64": "[1,1]", "192.0.2.99": "[0,0]"} {
		b.is(b.OK("plan_block_client", blockFor(client, "1h")).Get("impact.[requests,clients]"), want)
	}
}

func TestUnblockingIsHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"blocked_clients": [{"metadata": {"name": "one"}, "ip_prefix": "192.0.2.1/32"}, {"metadata": {"name": "range"}, "ip_prefix": "192.0.2.0/24"}]`)
	b.says(b.Fail("plan_unblock_client", onWeb("rule_name", "two"), fault.NotFound), "one and range")
	planned := b.Change("plan_unblock_client", onWeb("rule_name", "one"))
	b.risk(planned, "unblocks 192.0.2.1 ")
	b.has(planned.Get("warnings"), `stays blocked by "range"`)
	b.is(b.web().Get("blocked_clients.#.metadata.name"), `["range"]`)
	b.has(b.OK("plan_revert", servertest.PlanID(planned)).Get("impact.summary"), "no request on web")

	b.putWeb(`"blocked_clients": [{"metadata": {"name": "over"}, "ip_prefix": "192.0.2.1/32", "expiration_timestamp": "` + after(-time.Hour) + `"}]`)
	b.risk(b.OK("plan_unblock_client", onWeb("rule_name", "over")), "")
}

const updateSet = "plan_update_ip_prefix_set"

func setChange(name string, add, remove []string) servertest.Args {
	return servertest.Args{"name": name, "add": add, "remove": remove}
}

func TestUpdatingAPrefixSet(t *testing.T) {
	t.Parallel()
	b := sampleBench(t)
	change := setChange("office-ips", []string{" 198.51.100.1", "198.51.100.1/32", "2001:DB8::/48, 192.0.2.0 / 28 198.51.100.1", ""}, []string{"192.0.2.16/29"})
	change["comment"] = "Branch"
	planned := b.Change(updateSet, change)
	b.risk(planned, `service_policy prod/admin-from-office uses it in a rule with action ALLOW`)
	b.has(planned.Get("warnings"), "192.0.2.0/28 is already in")
	b.is(b.stored(catalog.IPPrefixSet, "office-ips").Get("[ipv4_prefixes.#.[ipv4_prefix,description],ipv6_prefixes.#.ipv6_prefix]"),
		`[[["192.0.2.0/28","Head office"],["198.51.100.1/32","Branch"]],["2001:db8::/48"]]`)

	planned = b.Change(updateSet, setChange("bad-actors", []string{"203.0.113.192/26"}, []string{"203.0.113.200"}))
	b.risk(planned, "service_policy prod/deny-bad-actors uses it as a deny-list")
	b.has(planned.Get("warnings"), "still inside the entry 203.0.113.192/26")
	b.is(b.stored(catalog.IPPrefixSet, "bad-actors").Get("[prefix,ipv4_prefixes.#.ipv4_prefix]"),
		`[["203.0.113.128/28","203.0.113.192/26"],["203.0.113.128/28","203.0.113.192/26"]]`)
}

func TestASetThatNothingUsesIsStillHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Tenant.Put(catalog.IPPrefixSet, "prod", "set", `{"ipv4_prefixes": []}`)
	b.risk(b.OK(updateSet, setChange("set", []string{"192.0.2.1"}, nil)), "can be an allow-list")
}

func TestBadPrefixesAreRefusedByItem(t *testing.T) {
	t.Parallel()
	b := sampleBench(t)
	b.says(b.Fail(updateSet, setChange("office-ips", []string{"198.51.100.1", "198.51.100.9/24", "10.0.0.0/8", "office"}, []string{"198.51.100.1"}), fault.InvalidArgument),
		"198.51.100.9/24 has host bits", "10.0.0.0/8 is wider", `"office" is not`, "198.51.100.1/32 is in both")
	b.Fail(updateSet, setChange("office-ips", nil, nil), fault.InvalidArgument)
	b.says(b.Fail(updateSet, setChange("office-ips", nil, []string{"192.0.2.3"}), fault.NoChange), "still inside the entry 192.0.2.0/28")

	planned := b.OK(updateSet, setChange("office-ips", []string{"198.51.100.1"}, nil))
	b.Tenant.Put(catalog.IPPrefixSet, "prod", "office-ips", `{"ipv4_prefixes": [{"ipv4_prefix": "192.0.2.64/28"}]}`)
	b.Fail("apply_plan", servertest.PlanID(planned), fault.PlanStale)
	b.NoWrites()
}

func TestARealPrefixSetLosesAnEntryFromBothMembers(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	if err := b.Tenant.Load(catalog.IPPrefixSet, "prod", "real", spectest.Real(t, "ip_prefix_set/get-minimal.json")["ip_prefix_set/get-minimal.json"]); err != nil {
		t.Fatal(err)
	}
	before := b.stored(catalog.IPPrefixSet, "real")
	planned := b.Change(updateSet, setChange("real", nil, []string{"10.0.0.0/8"}))
	b.risk(planned, "allow-list")
	b.is(b.stored(catalog.IPPrefixSet, "real").Get("[prefix,ipv4_prefixes]"), "[[],[]]")
	b.Change("plan_revert", servertest.PlanID(planned))
	b.is(b.stored(catalog.IPPrefixSet, "real"), before.Raw)
}
