package service

import (
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/webhook"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// openWebhook posts to the approvers' chat whenever a plan that needs one of them starts to wait, or ends.
func (s *Service) openWebhook() {
	if s.config.NotifyURL.Empty() {
		return
	}
	// This transport has no telemetry, which would put the secret URL in spans.
	sender := webhook.Start(s.config.NotifyURL, xc.NewTransport(s.config), s.log)
	s.closers = append(s.closers, sender.Close)
	s.approvals.Observers = append(s.approvals.Observers, func(before, after *plan.State) {
		if news := newsOf(before, after); news != "" {
			sender.Post(announcement(after, news, s.config.PublicURL.String()+PlanPath(after.PlanID)))
		}
	})
}

// newsOf says what approvers should hear of a change of state, or returns "". A chat has
// more readers than the page, so this has nothing of the diff: no object, reason or error.
func newsOf(before, after *plan.State) string {
	switch {
	case !after.NeedsSecond || after.Submission == nil:
		return ""
	case before.Submission == nil:
		return "waits for a second approver until " + after.Deadline().UTC().Format("15:04 UTC")
	case before.Phase.Ended() || !after.Phase.Ended():
		return ""
	}
	switch after.Phase {
	case plan.PhaseRefused:
		return "was refused by " + webhook.Literal(after.Refusal.By.Label)
	case plan.PhaseExpired:
		return "has expired"
	case plan.PhaseStale:
		return "has gone stale"
	case plan.PhaseFailed:
		return "has failed"
	default:
		return "was " + strings.ReplaceAll(string(after.Phase), "_", " ")
	}
}

func announcement(state *plan.State, news, link string) string {
	risk := "standard-risk"
	if state.HighRisk {
		risk = "high-risk"
	}
	return fmt.Sprintf("A %s WAAP change that %s asked for %s: %s", risk, webhook.Literal(state.Requester.Label), news, link)
}
