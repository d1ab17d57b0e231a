package risk

import (
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// A trafficCheck finds the risks in what a whole plan would have done to recent traffic.
type trafficCheck struct {
	Change
	replay.Result
	// gatherer still holds the evidence of the replay.
	gatherer *evidence.Gatherer
	risks    []plan.Risk
}

func (t *trafficCheck) addRisk(code, format string, args ...any) {
	t.risks = append(t.risks, plan.Risk{Code: code, Text: fmt.Sprintf(format, args...)})
}

// count writes a figure of the impact, which is a lower bound if that is partial.
func (t *trafficCheck) count(n int64, noun string) string {
	if t.Status == plan.Partial {
		return "at least " + prose.Count(n, noun)
	}
	return prose.Count(n, noun)
}

func (t *trafficCheck) checkStopped() {
	switch {
	//guard:stops-ordinary t.Stopped.Ordinary > 0 => false
	case t.Stopped.Ordinary > 0:
		t.addRisk(StopsOrdinaryClients, "It would stop %s, such as %s.", t.count(t.Stopped.Ordinary, "ordinary client"), t.Stopped.Top[0].IP)
	case t.StopsUnclear > 0 && len(t.Enforced) == 0: // checkReadiness reports these for a firewall that starts to block
		t.addRisk(StopsOrdinaryClients, "It would stop %s that could be ordinary use.", t.count(t.StopsUnclear, "unclear request"))
	case t.StopsUnknown > 0:
		t.addRisk(StopsOrdinaryClients, "It would stop %s whom the site served, and who could be ordinary.", t.count(t.StopsUnknown, "client"))
	}
}

func (t *trafficCheck) checkFreed() {
	//guard:frees-attacks t.Freed.Attacks > 0 => false
	if t.Freed.Attacks > 0 && !t.onlyLiftsOwnBlocks() {
		t.addRisk(FreesAttacks, "It would let through %s judged an attack, such as %s.", t.count(t.Freed.Attacks, "request"), t.FreedAttack)
	} else if t.FreesSuspect > 0 {
		t.addRisk(FreesAttacks, "It would let through %s with a mark of an attack.", t.count(t.FreesSuspect, "unclear request"))
	}
}

func (t *trafficCheck) checkUnmeasured() {
	var harms []string
	if t.MayStopOrdinary && t.Stopped.Ordinary == 0 {
		harms = append(harms, "stop ordinary clients")
	}
	if t.MayFreeAttacks && t.Freed.Attacks == 0 && !t.onlyLiftsOwnBlocks() {
		harms = append(harms, "let attacks through")
	}
	howFar := "could not be measured"
	if t.Status == plan.Partial {
		howFar = "could be measured only in part"
	}
	//guard:unmeasured len(harms) > 0 => false
	if len(harms) > 0 {
		t.addRisk(ImpactNotMeasured, "It could %s, and its impact %s.", prose.List(harms), howFar)
	}
}
