package activity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Endpoints are those of one load balancer, riskiest first.
type Endpoints struct {
	Summary      string `json:"summary"`
	LoadBalancer string `json:"load_balancer"`
	// Window is the time that the counts cover. Endpoints are listed whether or not they were used in
	// it.
	Window  logs.Window `json:"window"`
	Updated string      `json:"last_update,omitempty"`
	Note    string      `json:"note,omitempty"`
	All     []Endpoint  `json:"-"`
}

// An Endpoint is a method and a path.
type Endpoint struct {
	Method         string           `json:"method"`
	Path           logs.Text        `json:"path"`
	Domains        logs.Few[string] `json:"domains,omitempty"`
	Categories     []string         `json:"categories"`
	Authentication string           `json:"authentication,omitempty"`
	Risk           string           `json:"risk,omitempty"`
	Score          float64          `json:"risk_score"`
	Sensitive      logs.Few[string] `json:"sensitive_data,omitempty"`
	Requests       json.Number      `json:"requests,omitempty"`
	Events         json.Number      `json:"security_events,omitempty"`
}

// Key tells an endpoint from the others of its load balancer.
func (e Endpoint) Key() string { return fmt.Sprint(string(e.Path), " ", e.Method, e.Domains) }

func newEndpoint(e xc.APIEndpoint) Endpoint {
	word := func(enum, prefix string) string { return strings.ToLower(strings.TrimPrefix(enum, prefix)) }
	categories := prose.Each(e.Categories, func(c string) string { return word(c, "APIEP_CATEGORY_") })
	if len(categories) == 0 {
		categories = []string{"discovered"} // XC may give none for one that it has only seen in traffic
	}
	return Endpoint{
		Method: e.Method, Path: logs.Text(e.Path), Domains: e.Domains, Sensitive: e.Sensitive, Requests: e.Requests, Events: e.Events,
		Categories:     categories,
		Authentication: word(e.Authentication, "AUTH_STATE_"), Risk: word(e.Risk.Severity, "APIEP_SEC_RISK_"), Score: e.Risk.Score,
	}
}

// ListEndpoints returns the endpoints of one category, such as shadow, or of any if that is empty.
func ListEndpoints(ctx context.Context, reader *xc.Reader, lb xc.Object, category string, window logs.Window) (Endpoints, error) {
	var spec waap.Protections
	if err := lb.Decode(&spec); err != nil {
		return Endpoints{}, err
	}
	all, updated, err := reader.APIEndpoints(ctx, lb.Ref, window.Start, window.End)
	report := Endpoints{LoadBalancer: lb.ID(), Window: window, Updated: updated, Note: whyIncomplete(spec)}
	for _, each := range all {
		e := newEndpoint(each)
		if category == "" || slices.Contains(e.Categories, category) {
			report.All = append(report.All, e)
		}
	}
	slices.SortFunc(report.All, func(a, b Endpoint) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Method, b.Method), slices.Compare(a.Domains, b.Domains))
	})
	report.Summary = report.conclusion(category)
	return report, err
}

// IsShadow reports whether the endpoint gets traffic, and is not in the API definition.
func (e Endpoint) IsShadow() bool { return slices.Contains(e.Categories, "shadow") }

// Template returns the path with {id} for each segment that XC found to vary.
func (e Endpoint) Template() logs.Text {
	segments := strings.Split(string(e.Path), "/")
	for i, segment := range segments {
		if segment == "DYN" {
			segments[i] = "{id}"
		}
	}
	return logs.Text(strings.Join(segments, "/"))
}

func (r Endpoints) conclusion(category string) string {
	text := fmt.Sprintf("XC knows %s of %s", prose.Count(len(r.All), strings.TrimSpace(category+" API endpoint")), r.LoadBalancer)
	shadows := 0
	for _, e := range r.All {
		if e.IsShadow() {
			shadows++
		}
	}
	if shadows > 0 {
		text += fmt.Sprintf(", %d of them outside its API definition", shadows)
	}
	return strings.TrimSpace(text + ". " + r.Note)
}

// whyIncomplete says why endpoints that exist may not be listed.
func whyIncomplete(spec waap.Protections) string {
	switch {
	case !spec.DiscoversAPIs() && spec.MultiApp == nil:
		return "API discovery is off on this load balancer, so XC learns no endpoints from its traffic."
	case spec.API == nil:
		return "No API definition is attached, so XC cannot tell which endpoints are shadow ones."
	}
	return ""
}
