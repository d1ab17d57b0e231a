package trace

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// xcMask is in every value that XC hides before it logs a request.
const xcMask = "****"

// FromRecord returns what any record says of its request, apart from what the firewall
// found. Like all that the From functions return, it holds the visitor's own values, and
// must not reach a result.
func FromRecord(r logs.Request) waap.Request {
	request := waap.Request{
		Domain: r.Domain, Path: r.RawPath(), Method: r.Method, Query: r.RawQuery(), Scheme: r.Scheme(),
		IP: r.Addr(), ASN: r.ASNumber(), JA3: fingerprint(r.JA3()), JA4: fingerprint(r.JA4()), User: r.RawUser(),
	}
	if len(r.Country) == 2 { // and not UNKNOWN or PRIVATE
		request.Country = strings.ToUpper(r.Country)
	}
	if !strings.Contains(request.Query, xcMask) {
		request.Complete |= waap.FactQuery
	}
	var allHeaders bool
	request.Headers, allHeaders = headersOf(r)
	if allHeaders {
		request.Complete |= waap.FactHeaders
	}
	for _, rule := range r.Policies {
		request.Threats = append(request.Threats, strings.FieldsFunc(rule.ThreatCategories, func(c rune) bool { return c == ',' || c == ' ' })...)
		if rule.Decision() == logs.UserBlocked {
			request.FlaggedBy = append(request.FlaggedBy, waap.MaliciousUsers)
		}
	}
	return request
}

// fingerprint returns a logged TLS fingerprint, or "" if XC logged it as unknown.
func fingerprint(logged string) string {
	if strings.EqualFold(logged, "unknown") {
		return ""
	}
	return logged
}

func headersOf(r logs.Request) (headers map[string][]string, complete bool) {
	logged, complete := r.RawHeaders()
	headers = make(map[string][]string, len(logged)+1)
	if agent := r.RawUserAgent(); agent != "" {
		headers["user-agent"] = []string{agent}
	}
	for name, values := range logged {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, xcMask) }) {
			complete = false
		} else {
			headers[strings.ToLower(name)] = values
		}
	}
	return headers, complete
}

// FromAccess returns the request of an access log record. That does not say what the
// firewall found, nor that one looked at all.
func FromAccess(a logs.Access) waap.Request {
	request := FromRecord(a.Request)
	_, denied := a.Denial()
	if a.WAFAction == "block" || (a.HasEvent && !denied) {
		request.Inspection = &waap.Inspection{Partial: true}
	}
	return request
}

// FromEvents returns the request that raised one or more events, with all that they found.
func FromEvents(events ...logs.Event) waap.Request {
	if len(events) == 0 {
		return waap.Request{}
	}
	// A firewall's event says the most of the request.
	fullest := max(slices.IndexFunc(events, func(e logs.Event) bool { return e.Type == logs.TypeWAF }), 0)
	request := FromRecord(events[fullest].Request)
	for i, e := range events {
		if i != fullest {
			other := FromRecord(e.Request)
			request.Threats = append(request.Threats, other.Threats...)
			request.FlaggedBy = append(request.FlaggedBy, other.FlaggedBy...)
		}
		stage := stageOf(e)
		switch {
		case stage == waap.AppFirewall:
			request.Inspection = cmp.Or(request.Inspection, &waap.Inspection{})
			addHits(request.Inspection, e)
		case stage != "" && e.Outcome == logs.Blocked:
			request.FlaggedBy = append(request.FlaggedBy, stage)
		}
	}
	return request
}

// stageOf returns the stage that raised an event, if it judges by data that only XC has.
func stageOf(e logs.Event) waap.Stage {
	name := strings.ToLower(e.Name)
	switch {
	case e.Type == logs.TypeWAF, e.Type == "l7_policy" && e.Firewall != "":
		return waap.AppFirewall
	case e.ThreatMesh:
		return waap.ThreatMesh
	case e.Type == "bot_defense":
		return waap.BotDefense
	case strings.HasSuffix(e.Type, "_challenge"):
		return waap.Challenges
	case strings.Contains(name, "jwt"):
		return waap.JWTValidation
	case strings.Contains(name, "malware"):
		return waap.Malware
	case strings.Contains(name, "openapi"), strings.Contains(name, "fall through"):
		return waap.APIValidation
	}
	return ""
}

func addHits(found *waap.Inspection, e logs.Event) {
	for _, f := range e.Signatures {
		h := hitOf(f)
		id, _ := strconv.ParseUint(f.ID, 10, 32) // no exclusion can name one without an id
		h.SignatureID = uint32(id)
		h.Accuracy = f.Accuracy
		found.Hits = append(found.Hits, h)
	}
	for _, f := range e.Violations {
		h := hitOf(f)
		h.Violation = f.Name
		found.Hits = append(found.Hits, h)
	}
	if len(e.ThreatCampaigns) > 0 {
		found.Hits = append(found.Hits, waap.Hit{Campaign: true})
	}
	if e.Bot.Class != "" {
		found.Hits = append(found.Hits, waap.Hit{Detection: waap.Detection{Bot: e.Bot.Name}, BotClass: e.Bot.Class})
	}
	// A suspicious bot may be all the reason that XC had to block, unless it rated the risk high.
	suspicious := e.Bot.Class == "suspicious" && !strings.EqualFold(e.Risk, "high")
	explained := len(e.Causes()) > 0 || len(e.ThreatCampaigns) > 0 || e.Bot.Malicious() || suspicious
	if e.Stops() && !explained {
		found.Hits = append(found.Hits, waap.Hit{}) // a reason to block that no exclusion can name
	}
	found.Tolerated = e.Outcome == logs.Allowed
}

func hitOf(f logs.Finding) waap.Hit {
	h := waap.Hit{Detection: f.RawContext(), State: waap.OtherState}
	h.AttackType = f.AttackType
	state := strings.ToLower(f.State)
	switch {
	case f.Enabled():
		h.State = waap.Counted
	case state == "suppressed":
		h.State = waap.Excluded
	case state == "autosuppressed":
		h.State = waap.AutoSuppressed
	case strings.HasPrefix(state, "stag"):
		h.State = waap.Staged
	}
	return h
}
