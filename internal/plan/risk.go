package plan

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// A Risk is one reason why a plan is high risk.
type Risk struct {
	// Code is stable, for programs.
	Code string `json:"code"`
	// Text is a sentence for the person who confirms.
	Text string `json:"text"`
	// About tells apart risks of one code, as by the object or rule concerned. It holds
	// no count, since that could differ between a plan and its apply.
	About string `json:"about,omitempty"`
}

// An Effect is one thing that a plan does.
type Effect struct {
	// Text is a sentence that says what changes, where, for whom and for how long.
	Text string `json:"text"`
	// RiskCodes are those of the plan's risks that come from this effect.
	RiskCodes []string `json:"risk_codes,omitempty"`
	// LoadBalancers are the sites that it reaches, as namespace/name.
	LoadBalancers []string `json:"load_balancers,omitempty"`
}

// An Assessment is what the tenant and its traffic say about a whole plan.
type Assessment struct {
	// Effects has the riskiest first.
	Effects  []Effect
	Impact   *Impact
	Risks    []Risk
	Warnings []string
}

// AddAssessment adds an assessment to what the plan's drafts said.
func (p *Plan) AddAssessment(a Assessment) {
	p.Effects = a.Effects
	p.Summary = prose.Each(a.Effects, func(e Effect) string { return e.Text })
	p.Impact = a.Impact
	p.Risks = union(p.Risks, a.Risks)
	p.Warnings = union(p.Warnings, a.Warnings)
}

// HighRisk reports whether the plan has any risk, and so needs a stricter confirmation.
func (p *Plan) HighRisk() bool { return len(p.Risks) > 0 }

// Risk is "standard" or "high".
func (p *Plan) Risk() string {
	if p.HighRisk() {
		return "high"
	}
	return "standard"
}

// Reasons returns the text of each risk, once.
func (p *Plan) Reasons() []string {
	return union([]string{}, prose.Each(p.Risks, func(r Risk) string { return r.Text }))
}

// RiskCodes returns the code of each risk, once.
func (p *Plan) RiskCodes() []string {
	return union([]string{}, prose.Each(p.Risks, func(r Risk) string { return r.Code }))
}

// CheckNoNewRisks returns an error if risks, as assessed now, hold one that the
// person was not shown. Their wording may have changed.
func (p *Plan) CheckNoNewRisks(risks []Risk) error {
	for _, risk := range risks {
		sameRisk := func(shown Risk) bool { return shown.Code == risk.Code && shown.About == risk.About }
		if !slices.ContainsFunc(p.Risks, sameRisk) {
			return Stale("a risk has appeared since the plan was made (%s)", risk.Text)
		}
	}
	return nil
}
