package risk

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// An effect is what a whole plan would have done to recent traffic.
type effect struct {
	Change
	replay.Result
	// gatherer still holds the evidence of the replay.
	gatherer *evidence.Gatherer
	risks    []plan.Risk
}

// effects judge a plan as a whole. Each has every site before and after in Sites.
var effects = []func(*effect, context.Context){
	(*effect).ordinaryClients,
	(*effect).attacks,
	(*effect).readiness,
	(*effect).unmeasured,
}

func (e *effect) because(code, format string, args ...any) {
	e.risks = append(e.risks, plan.Risk{Code: code, Text: fmt.Sprintf(format, args...)})
}

// count words a figure of the impact.
func (e *effect) count(n int64, noun string) string {
	if e.Status == plan.Partial {
		return "at least " + prose.Count(n, noun)
	}
	return prose.Count(n, noun)
}

func (e *effect) ordinaryClients(context.Context) {
	switch {
	//guard:stops-ordinary e.Stopped.Ordinary > 0 => false
	case e.Stopped.Ordinary > 0:
		e.because(StopsOrdinaryClients, "It would stop %s, such as %s.", e.count(e.Stopped.Ordinary, "ordinary client"), e.Stopped.Top[0].IP)
	case e.StopsUnclear > 0 && len(e.Enforced) == 0: // readiness speaks of a firewall that starts to block
		e.because(StopsOrdinaryClients, "It would stop %s that could be ordinary use.", e.count(e.StopsUnclear, "unclear request"))
	case e.StopsUnknown > 0:
		e.because(StopsOrdinaryClients, "It would stop %s whom the site served, and who could be ordinary.", e.count(e.StopsUnknown, "client"))
	}
}

func (e *effect) attacks(context.Context) {
	//guard:frees-attacks e.Freed.Attacks > 0 => false
	if e.Freed.Attacks > 0 && !e.onlyLiftsOwnBlocks() {
		e.because(FreesAttacks, "It would let through %s judged an attack.", e.count(e.Freed.Attacks, "request"))
	} else if e.FreesSuspect > 0 {
		e.because(FreesAttacks, "It would let through %s with a mark of an attack.", e.count(e.FreesSuspect, "unclear request"))
	}
}

func (e *effect) unmeasured(context.Context) {
	var harms []string
	if e.MayStopOrdinary && e.Stopped.Ordinary == 0 {
		harms = append(harms, "stop ordinary clients")
	}
	if e.MayFreeAttacks && e.Freed.Attacks == 0 && !e.onlyLiftsOwnBlocks() {
		harms = append(harms, "let attacks through")
	}
	//guard:unmeasured len(harms) > 0 => false
	if len(harms) > 0 {
		e.because(ImpactNotMeasured, "It could %s, and its impact is %s.", prose.List(harms), e.Status)
	}
}
