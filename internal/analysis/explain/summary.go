package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func describe(r logs.Request) string {
	return fmt.Sprintf("%s %s%s from %s on load balancer %s/%s at %s", r.Method, r.Domain, r.Path, r.IP, r.Namespace, r.LoadBalancer, logs.Stamp(r.Time))
}

func summarize(e logs.Event) string {
	what := prose.Each(triage.Causes(e), func(c triage.Cause) string {
		if c.Detection == triage.Unnamed(e) {
			return cmp.Or(strings.TrimSuffix(c.Name, "."), "the event names no rule or signature")
		}
		if c.Input == "" {
			return c.Detection
		}
		return c.String()
	})
	whatHappened := map[logs.Outcome]string{
		logs.Blocked: "was blocked by", logs.Allowed: "was not blocked, only reported by",
		logs.WouldBlock: "was not blocked, but in blocking mode it would have been, by",
		logs.MayBlock:   "was not blocked, and XC does not say whether in blocking mode it would have been, by",
	}[e.Outcome]
	return fmt.Sprintf("%s %s %s: %s.", describe(e.Request), cmp.Or(whatHappened, "was reported by"), controlName(e), prose.Few(what))
}

// controlNames names what raises each type of event.
var controlNames = map[string]string{
	"svc_policy": "service policy", "l7_policy": "an L7 policy", "api": "API protection", "bot_defense": "bot defense",
	"dos": "DoS protection", "ddos": "DDoS protection", "js_challenge": "a JavaScript challenge", "captcha_challenge": "a CAPTCHA challenge",
}

// madeByXC starts the names of the policies that XC makes out of a load balancer's settings.
const madeByXC = "ves-io-"

func controlName(e logs.Event) string {
	rule, denied := e.Denial()
	switch {
	case e.Type == logs.TypeWAF:
		return strings.TrimSpace("WAF " + e.Firewall)
	case rule.Decision() == logs.UserBlocked:
		return "malicious user mitigation"
	case rule.Decision() == logs.RateLimited:
		return "a rate limit"
	case e.ThreatMesh:
		return "Threat Mesh"
	case denied && strings.HasPrefix(rule.Policy, madeByXC) && strings.Contains(rule.Policy, "ip-reputation"):
		return "IP reputation"
	}
	return cmp.Or(controlNames[e.Type], e.Name, e.Type)
}

// whyReported says why an event did not stop its request, or gives "" if it did.
func whyReported(e logs.Event) string {
	findings := slices.Concat(e.Signatures, e.Violations)
	switch {
	case e.Outcome == logs.Blocked, e.Outcome == "":
		return ""
	case e.Type == logs.TypeWAF && e.MayStop():
		return "the firewall was in monitoring mode"
	case e.Type != logs.TypeWAF:
		return controlName(e) + " was set only to report it"
	case len(findings) > 0 && len(e.Causes()) == 0:
		return "nothing that it tripped counted towards blocking: the state of " + findings[0].Label() + " was " + findings[0].State
	}
	return "the firewall saw no reason to block for what it found"
}
