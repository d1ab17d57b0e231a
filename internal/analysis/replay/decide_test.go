package replay

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// decided returns a decision that comes from one stage.
func decided(stage waap.Stage, result waap.Result) waap.Decision {
	verdicts := map[waap.Result]waap.Verdict{waap.Denies: waap.Blocked, waap.Undecided: waap.Unknown, waap.MayBlock: waap.Allowed}
	return waap.Decision{Verdict: verdicts[result], Steps: []waap.Step{{Stage: stage, Result: result}}}
}

func TestTheOutcomeOfARequest(t *testing.T) {
	const (
		policy    = waap.ServicePolicies
		blockList = waap.BlockedClients
		firewall  = waap.AppFirewall
		challenge = waap.Challenges
	)
	served := request{}
	deniedByRule := request{access: logs.Access{Details: "ext_authz_denied"}}
	blockedByWAF := request{events: []logs.Event{{Type: logs.TypeWAF, Outcome: logs.Blocked}}}
	reportedByWAF := request{events: []logs.Event{{Type: logs.TypeWAF, Outcome: logs.WouldBlock}}}

	passes := waap.Decision{Verdict: waap.Allowed}
	skipsWAF := waap.Decision{Verdict: waap.Allowed, WAF: waap.WAF{Mode: waap.WAFSkipped}}
	meetsWAF := waap.Decision{Verdict: waap.Allowed, WAF: waap.WAF{Mode: waap.WAFBlocking}}
	inDoubt := decided(policy, waap.Undecided)
	listed := decided(blockList, waap.Denies)

	cases := []struct {
		name          string
		request       request
		before, after waap.Decision
		touched       waap.Stage
		want          outcome
	}{
		{"passes both ways", served, passes, passes, blockList, unchanged},
		{"a new block", served, passes, listed, blockList, stopped},
		{"a lifted block", deniedByRule, listed, passes, blockList, freed},
		{"blocked both ways", served, listed, decided(policy, waap.Denies), policy, unchanged},
		{"stopped by something that the model does not show", deniedByRule, passes, listed, blockList, unchanged},
		{"the record settles a stage that stays", served, inDoubt, inDoubt, blockList, unchanged},
		{"the record settles today's side of a stage that changes", served, inDoubt, decided(policy, waap.Denies), policy, stopped},
		{"the record says nothing of a changed stage", served, passes, inDoubt, policy, undecided},
		{"a denied request may not have met the other stages", deniedByRule, listed, inDoubt, blockList, undecided},
		{"one that the firewall blocked got past the other stages", blockedByWAF, decided(firewall, waap.Denies), inDoubt, firewall, freed},
		{"a firewall may only have monitored", reportedByWAF, decided(firewall, waap.Undecided), passes, firewall, undecided},
		{"a firewall starts to block", reportedByWAF, passes, decided(firewall, waap.Denies), firewall, stopped},
		{"no firewall has looked at it", served, skipsWAF, meetsWAF, firewall, undecided},
		{"a new challenge", served, passes, decided(challenge, waap.MayBlock), challenge, stopped},
		{"a lifted challenge", served, decided(challenge, waap.MayBlock), passes, challenge, freed},
	}
	for _, c := range cases {
		touches := func(stage waap.Stage) bool { return stage == c.touched }
		got := comparison{request: c.request, before: c.before, after: c.after, touches: touches}.outcome()
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWhichWayAFirewallChangeGoes(t *testing.T) {
	cases := []struct {
		before, after waap.WAFMode
		detects       string
		want          []outcome
	}{
		{waap.WAFMonitoring, waap.WAFBlocking, "the same", []outcome{stopped}},
		{waap.WAFNone, waap.WAFBlocking, "more", []outcome{stopped}},
		{waap.WAFBlocking, waap.WAFMonitoring, "more", []outcome{freed}},
		{waap.WAFBlocking, waap.WAFBlocking, "the same", nil},
		{waap.WAFBlocking, waap.WAFBlocking, "more", []outcome{stopped}},
		{waap.WAFBlocking, waap.WAFBlocking, "less", []outcome{freed}},
		{waap.WAFMonitoring, waap.WAFNone, "less", nil},
		{waap.WAFUnknown, waap.WAFUnknown, "the same", []outcome{stopped, freed}},
	}
	for _, c := range cases {
		change := firewallChange{
			before: waap.WAF{Mode: c.before}, after: waap.WAF{Mode: c.after},
			mayDetectMore: c.detects == "more", mayDetectLess: c.detects == "less",
		}
		var got []outcome
		if change.mayStop() {
			got = append(got, stopped)
		}
		if change.mayFree() {
			got = append(got, freed)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("from %s to %s, detecting %s: requests may be %v, want %v", c.before, c.after, c.detects, got, c.want)
		}
	}
}
