package briefing

import (
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/exceptions"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// expiryNotice is how long before it expires a rule is listed: enough to cover a weekend.
const expiryNotice = 3 * logs.Day

// rankOfExpiry puts first what expires soonest.
func rankOfExpiry(expires, now time.Time) int { return int(now.Sub(expires).Minutes()) }

func certificateFindings(site *waap.Site, now time.Time) (findings []Finding) {
	for _, served := range site.Spec.Certificates() {
		name := fmt.Sprintf("The %s certificate of %s", served.Source, site.ID())
		validity := served.Validity
		if served.Source == waap.Uploaded {
			ref := served.Ref.Resolve(catalog.Certificate, site.Namespace)
			name = "The certificate " + ref.ID()
			validity, _ = site.Certificate(ref) // one that cannot be read is a gap of the site
		}
		f := Finding{Severity: posture.High, Kind: Certificate, About: site.Ref, rank: rankOfExpiry(validity.Expires, now)}
		switch validity.Condition(now) {
		case waap.Expired:
			f.What = name + " has expired."
		case waap.NotIssued:
			f.What = fmt.Sprintf("%s is not issued: its state is %s.", name, validity.State)
		case waap.Expiring:
			f.Severity = posture.Medium
			f.What = fmt.Sprintf("%s expires at %s.", name, logs.Stamp(validity.Expires))
		case waap.Valid, waap.UnknownExpiry:
			continue
		}
		if awaits := served.Awaits(now); awaits != "" {
			f.What += " " + awaits + "."
		}
		findings = append(findings, f)
	}
	return findings
}

func expiringRuleFindings(site *waap.Site, now time.Time) (findings []Finding) {
	for _, rule := range exceptions.Expiring(site, now, expiryNotice) {
		f := Finding{
			Severity: posture.Low, Kind: ExpiringRule, About: site.Ref, rank: rankOfExpiry(rule.Expires, now),
			What: fmt.Sprintf("The rule %s of %s expires at %s. It %s.", rule.At.Rule, rule.At.Ref, logs.Stamp(rule.Expires), rule.Does),
		}
		if len(rule.Wakes) > 0 {
			f.Severity = posture.Medium
			f.What += fmt.Sprintf(" Then the later rule %s takes over its requests, and turns off more of the WAF.", prose.List(rule.Wakes))
		}
		findings = append(findings, f)
	}
	return findings
}
