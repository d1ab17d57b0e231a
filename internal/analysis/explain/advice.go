package explain

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Advice is the next step that an explanation recommends.
type Advice int

// The advice.
const (
	// Nothing is for a request that no control acted on, and that needs no action.
	Nothing Advice = iota
	// Wait for the request's security event, which XC has yet to log.
	Wait
	// Diagnose the error with which the request was answered.
	Diagnose
	// Protect the site or route, on which no WAF inspects the request.
	Protect
	// NotStopped is for a request that was only reported.
	NotStopped
	// AlreadyPasses is for a request that today's configuration lets through.
	AlreadyPasses
	// AlreadyBlocked is for a request that a control other than the WAF denies today.
	AlreadyBlocked
	// BlockedNow is for a request that the WAF let through, and no longer does.
	BlockedNow
	// ReadPolicy is for a request that a service policy denies today.
	ReadPolicy
	// NotTheWAF is for a block that no exclusion lifts.
	NotTheWAF
	// DoNotExclude is for an attack, or for a detection that no exclusion can name.
	DoNotExclude
	// Exclude is for a false positive.
	Exclude
	// Investigate before any exclusion.
	Investigate
)

// advise chooses the next step for a request that raised an event.
func (x *Explanation) advise(e logs.Event) Advice {
	attackPasses := x.Judgement == triage.Attack && x.Today.wafPasses()
	switch {
	case !e.MayStop() && !attackPasses:
		return x.adviseIfOnlyReported()
	case e.Type != logs.TypeWAF:
		return x.adviseIfStoppedByAnotherControl(e)
	}
	return x.adviseIfStoppedByTheWAF(e)
}

func (x *Explanation) adviseIfOnlyReported() Advice {
	_, denied := x.Today.deniedBy()
	switch {
	case denied:
		return AlreadyBlocked
	case x.Today != nil && x.Today.Verdict == waap.Blocked:
		return BlockedNow
	}
	return NotStopped
}

func (x *Explanation) adviseIfStoppedByAnotherControl(e logs.Event) Advice {
	step, denied := x.Today.deniedBy()
	if denied && step.At.Kind == catalog.ServicePolicy {
		x.Policy = step.At.Ref
		return ReadPolicy
	}
	// Only XC knows a rate limit's counter or a client's score. If one of those blocked the
	// request, the model's "allowed" does not show that it would pass now.
	rule, _ := e.Denial()
	stoppedByRule := rule.Decision() == logs.PolicyDenied && !e.ThreatMesh
	nowAllowed := x.Today != nil && x.Today.Verdict == waap.Allowed && !x.Today.unchanged
	if stoppedByRule && nowAllowed {
		return AlreadyPasses
	}
	return NotTheWAF
}

func (x *Explanation) adviseIfStoppedByTheWAF(e logs.Event) Advice {
	_, denied := x.Today.deniedBy()
	_, errNoExclusion := logs.DetectionsToExclude(e)
	switch {
	case denied:
		return AlreadyBlocked
	case x.Today.wafPasses() && x.Judgement == triage.Attack:
		return Protect
	case x.Today.wafPasses():
		return AlreadyPasses
	case errNoExclusion != nil, x.Judgement == triage.Attack:
		return DoNotExclude
	case x.Judgement == triage.FalsePositive:
		return Exclude
	}
	return Investigate
}
