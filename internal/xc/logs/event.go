package logs

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// TypeWAF is the type of the events that an app firewall raises.
	TypeWAF           = "waf"
	typeMaliciousUser = "malicious_user"
	typeSuffix        = "_sec_event"
	block             = "block"
)

// eventTypes are the values of sec_event_type, without their common ending.
var eventTypes = []string{TypeWAF, "svc_policy", "api", "bot_defense", typeMaliciousUser, "l7_policy", "dos", "ddos", "js_challenge", "captcha_challenge"}

// An Outcome is what became of a request.
type Outcome string

// The outcomes. An event that is not about one request has none.
const (
	Blocked Outcome = "blocked"
	// WouldBlock is a request that got through because the firewall only monitors.
	WouldBlock Outcome = "would_block"
	// MayBlock is one that got through, where XC does not say what blocking would do.
	MayBlock Outcome = "may_block"
	// Refused is one that XC answered itself, such as for a rate limit or a missing route.
	Refused Outcome = "refused"
	Allowed Outcome = "allowed"
)

// An Event is one security event. A request can raise several.
type Event struct {
	Request
	// Type is one of [eventTypes].
	Type    string  `json:"type,omitempty"`
	Name    string  `json:"name,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	Action  string  `json:"action,omitempty"`

	Firewall string `json:"firewall,omitempty"`
	// Rating is the WAF's own judgement: 4 and 5 are most likely attacks.
	Rating          int          `json:"violation_rating,omitempty"`
	Risk            string       `json:"risk,omitempty"`
	Signatures      Few[Finding] `json:"signatures,omitempty"`
	Violations      Few[Finding] `json:"violations,omitempty"`
	ThreatCampaigns Few[string]  `json:"threat_campaigns,omitempty"`
	Bot             Bot          `json:"bot,omitzero"`
	// ThreatMesh says that F5 had seen the address attack other tenants.
	ThreatMesh bool `json:"threat_mesh,omitempty"`

	ThreatLevel string `json:"threat_level,omitempty"`
	Summary     string `json:"summary,omitempty"`

	// SampleRate is the share of such events that XC logged. It is set only if that is not all.
	SampleRate float64 `json:"sample_rate,omitempty"`
}

// A Bot is what XC took the client to be.
type Bot struct {
	Class string `json:"class,omitempty"`
	Name  string `json:"name,omitempty"`
	Type  string `json:"type,omitempty"`
}

// Malicious reports whether XC classes the bot as malicious. Such bots are blocked by default.
func (b Bot) Malicious() bool { return b.Class == "malicious" }

func (r record) event() Event {
	e := Event{
		Request: r.request(), Type: strings.TrimSuffix(strings.ToLower(r.text("sec_event_type")), typeSuffix), Name: r.text("sec_event_name"),
		// Before there was an action, waf_action or waf_mode held it.
		Action:   strings.ToLower(r.text("action", "waf_action", "waf_mode")),
		Firewall: cmp.Or(r.text("app_firewall_name"), r.child("app_firewall_info").name()),
		Rating:   int(r.number("violation_rating")), Risk: r.text("req_risk"),
		Signatures: each(r, "signatures", record.finding), Violations: each(r, "violations", record.finding),
		ThreatCampaigns: each(r, "threat_campaigns", record.name), Bot: r.bot(),
		ThreatLevel: r.text("threat_level"), Summary: cmp.Or(r.remark("summary_msg"), r.child("app_firewall_info").text("description")),
	}
	if rate := r.number(sampleRate); weightAt(rate) > 1 {
		e.SampleRate = rate
	}
	e.ThreatMesh = strings.EqualFold(e.Name, "Threat Mesh") || len(r.child("threat_mesh_details")) > 0
	advice := r.raw("recommended_action", "calculated_action")
	mode := r.raw("enforcement_mode")
	_, denied := e.Denial()
	switch {
	case e.Action == block, e.Action == "" && denied:
		e.Outcome = Blocked
	case strings.EqualFold(advice, block):
		e.Outcome = WouldBlock
	case advice == "" && e.Type == TypeWAF && e.detects() && !strings.EqualFold(mode, "blocking"):
		e.Outcome = MayBlock
	case e.Action != "":
		e.Outcome = Allowed
	}
	return e
}

func (r record) bot() Bot {
	info := r.child("bot_info")
	defense := r.child("bot_defense")
	return Bot{
		Class: strings.ToLower(cmp.Or(info.text("classification"), r.text("bot_classification"), defense.text("insight"))),
		Name:  cmp.Or(info.name(), r.text("bot_name")),
		Type:  cmp.Or(info.text("type"), r.text("bot_type"), defense.text("automation_type")),
	}
}

// Causes returns the signatures and violations that count towards blocking.
func (e Event) Causes() []Finding {
	return slices.DeleteFunc(slices.Concat(e.Signatures, e.Violations), func(f Finding) bool { return !f.Enabled() })
}

// BotIsCause reports whether the client's being a bot counts towards blocking. A malicious
// bot always does. A firewall can be set to block other classes too, which shows in an
// event that stops a request and names no other reason.
func (e Event) BotIsCause() bool {
	if e.Bot.Malicious() {
		return true
	}
	otherReason := len(e.Causes()) > 0 || len(e.ThreatCampaigns) > 0 || strings.EqualFold(e.Risk, "high")
	return e.Type == TypeWAF && e.Bot.Class != "" && e.Stops() && !otherReason
}

// detects reports whether the event holds anything that a WAF blocks by default.
func (e Event) detects() bool {
	return len(e.Causes()) > 0 || len(e.ThreatCampaigns) > 0 || e.Bot.Malicious()
}

// Alike returns the filters for events of the same type on the same path.
func (e Event) Alike() []Filter { return []Filter{e.SamePath(), Like("type", e.Type+typeSuffix)} }

// Stops reports whether the event blocked its request, or would have.
func (e Event) Stops() bool { return e.Outcome == Blocked || e.Outcome == WouldBlock }

// MayStop is [Event.Stops], but is also true where XC does not say what blocking would do.
func (e Event) MayStop() bool { return e.Stops() || e.Outcome == MayBlock }

// Weight returns how many events the record stands for, which is 1 unless XC says otherwise.
func (e Event) Weight() float64 { return weightAt(e.SampleRate) }

// Benign reports whether XC knows the bot as a search engine's crawler or the like.
func (b Bot) Benign() bool { return b.Class == "benign" || b.Class == "good" }
