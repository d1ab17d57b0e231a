package logs

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// An Incident is a run of events that XC took for one attack.
type Incident struct {
	Sighting
	ID          string `json:"incident_id,omitempty"`
	Type        string `json:"type,omitempty"`
	Intent      string `json:"intent,omitempty"`
	Status      string `json:"last_status,omitempty"`
	Description string `json:"description,omitempty"`
}

func (r record) incident() Incident {
	return Incident{
		Sighting:    r.sighting(),
		ID:          r.text("incident_id"),
		Type:        r.text("incident_type"),
		Intent:      r.text("intent"),
		Status:      r.text("last_status"),
		Description: r.remark("description"),
	}
}

// A Suspect is XC's periodic judgement of one client.
type Suspect struct {
	Sighting
	Type        string  `json:"type,omitempty"`
	ThreatLevel string  `json:"threat_level,omitempty"`
	Score       float64 `json:"suspicion_score"`
	Summary     string  `json:"summary,omitempty"`
	Requests    int     `json:"requests,omitempty"`
	WAFEvents   int     `json:"waf_events,omitempty"`
}

func (r record) suspect() Suspect {
	return Suspect{
		Sighting:    r.sighting(),
		Type:        r.text("suspicion_log_type"),
		ThreatLevel: r.text("threat_level"),
		Score:       r.number("suspicion_score"),
		Summary:     r.remark("summary_msg"),
		Requests:    int(r.number("req_count")),
		WAFEvents:   int(r.number("waf_sec_event_count")),
	}
}

// An Audit is one call to XC's own API. Its bodies, which can hold keys, are left out.
type Audit struct {
	Time      time.Time `json:"time,omitzero"`
	Namespace string    `json:"namespace,omitempty"`
	User      string    `json:"user,omitempty"`
	Method    string    `json:"method,omitempty"`
	Path      string    `json:"path,omitempty"`
	Status    int       `json:"status,omitempty"`
	Message   string    `json:"message,omitempty"`
}

func (r record) audit() Audit {
	return Audit{
		Time:      r.when(),
		Namespace: r.text("namespace"),
		User:      r.text("user"),
		Method:    r.text("method"),
		Path:      r.apiPath(),
		Status:    int(r.number("rsp_code")),
		Message:   r.suffixed("user_message"),
	}
}

// apiPath returns what was called. Its query is an operator's, and not a visitor's.
func (r record) apiPath() string {
	path, query, _ := strings.Cut(r.raw("req_path"), "?")
	return sanitize.Prose(strings.TrimSuffix(path+"?"+sanitize.Query(query), "?"), maxText)
}

// An Alert is one that is current, or an entry of their history.
type Alert struct {
	Name        string    `json:"name"`
	Severity    string    `json:"severity,omitempty"`
	State       string    `json:"state,omitempty"`
	Namespace   string    `json:"namespace,omitempty"`
	Group       string    `json:"group,omitempty"`
	Identifier  string    `json:"identifier,omitempty"`
	Summary     string    `json:"summary,omitempty"`
	Description string    `json:"description,omitempty"`
	Started     time.Time `json:"started,omitzero"`
	Ended       time.Time `json:"ended,omitzero"`
}

func (r record) alert() Alert {
	// The history's shape is unpublished, and may be flat.
	text := func(parent, key string) string { return cmp.Or(r.child(parent).text(key), r.text(key)) }
	a := Alert{
		Name: text("labels", "alertname"), Severity: text("labels", "severity"), State: cmp.Or(r.child("status").text("state"), r.text("status")),
		Namespace: r.text("namespace"), Group: text("labels", "group"), Identifier: text("labels", "identifier"),
		Summary: text("annotations", "summary"), Description: text("annotations", "description"), Started: r.time("startsAt", "time", "@timestamp"),
	}
	if a.State == "resolved" { // until then, endsAt is only when the alert would lapse
		a.Ended = r.time("endsAt")
	}
	return a
}

// Alerts returns a namespace's current alerts, silenced and inhibited ones too.
// The filters are those of [AlertHistory].
func Alerts(ctx context.Context, reader *xc.Reader, namespace string, filters []Filter) ([]Alert, error) {
	queries, err := AlertHistory.queries(filters)
	if err != nil {
		return nil, err
	}
	var alerts []Alert
	for _, filter := range queries {
		some, err := currentAlerts(ctx, reader, namespace, filter)
		if err != nil {
			return nil, err
		}
		alerts = append(alerts, some...)
	}
	return alerts, nil
}

func currentAlerts(ctx context.Context, reader *xc.Reader, namespace string, filter query) ([]Alert, error) {
	q := xc.Query{Op: catalog.Alerts, Namespace: namespace, About: "the alerts of " + namespace, Params: url.Values{"silenced": {"true"}, "inhibited": {"true"}}}
	if len(filter) > 0 {
		q.Params.Set("filter", filter.String())
	}
	var reply struct {
		Data string `json:"data"`
	}
	if err := reader.Query(ctx, q, &reply); err != nil {
		return nil, err
	}
	var records []record
	if err := object.Decode([]byte(cmp.Or(reply.Data, "[]")), &records); err != nil {
		return nil, fault.New(fault.ResponseInvalid, "%s are not a JSON list", q.About).Then("look at them in the XC console").Because(err)
	}
	var alerts []Alert
	for _, r := range records {
		if r != nil && r.assignTo(namespace) {
			alerts = append(alerts, r.alert())
		}
	}
	return alerts, nil
}
