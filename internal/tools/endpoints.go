package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const categoryPrefix = "APIEP_CATEGORY_"

type endpointArgs struct {
	LoadBalancerArgs
	Category string `json:"category,omitempty" enum:"discovered shadow inventory"`
	tool.Window
	tool.Paging
}

type endpointList struct {
	LoadBalancer string `json:"load_balancer"`
	// Window is that of the counts. It does not choose the endpoints.
	Window  logs.Window `json:"window"`
	Updated string      `json:"last_update,omitempty"`
	Note    string      `json:"note,omitempty"`
	tool.Page[endpoint]
}

type endpoint struct {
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

func (e endpoint) key() string { return fmt.Sprint(string(e.Path), " ", e.Method, e.Domains) }

// learntEndpoint is an endpoint as XC gives it. It leaves out dyn_examples, which
// holds values from real requests.
type learntEndpoint struct {
	Method         string    `json:"method"`
	Path           logs.Text `json:"collapsed_url"`
	Domains        []string  `json:"domains"`
	Categories     []string  `json:"category"`
	Authentication string    `json:"authentication_state"`
	Risk           struct {
		Score    float64 `json:"score"`
		Severity string  `json:"severity"`
	} `json:"risk_score"`
	Sensitive []string    `json:"sensitive_data_types"`
	Requests  json.Number `json:"requests_count"`
	Events    json.Number `json:"sec_events_count"`
}

func (e learntEndpoint) listed() endpoint {
	word := func(enum, prefix string) string { return strings.ToLower(strings.TrimPrefix(enum, prefix)) }
	return endpoint{
		Method: e.Method, Path: e.Path, Domains: e.Domains, Sensitive: e.Sensitive, Requests: e.Requests, Events: e.Events,
		Categories:     prose.Each(e.Categories, func(c string) string { return word(c, categoryPrefix) }),
		Authentication: word(e.Authentication, "AUTH_STATE_"), Risk: word(e.Risk.Severity, "APIEP_SEC_RISK_"), Score: e.Risk.Score,
	}
}

func listEndpoints(ctx context.Context, call *tool.Call, in endpointArgs) (endpointList, error) {
	window, err := call.Window(in.Resumed(in.Window), logs.Day)
	if err != nil {
		return endpointList{}, err
	}
	var spec waap.Protections
	lb, err := call.DecodeLoadBalancer(ctx, in.Namespace, in.LoadBalancer, &spec)
	if err != nil {
		return endpointList{}, err
	}
	q := virtualHostQuery(catalog.APIEndpoints, lb, "the API endpoints")
	q.Params = url.Values{"start_time": {logs.Stamp(window.Start)}, "end_time": {logs.Stamp(window.End)}}
	if in.Category != "" {
		q.Params.Set("apiep_category", categoryPrefix+strings.ToUpper(in.Category))
	}
	var reply struct {
		Endpoints []learntEndpoint `json:"apiep_list"`
		Updated   string           `json:"last_update"`
	}
	if err := call.XC.Query(ctx, q, &reply); err != nil {
		return endpointList{}, err
	}
	items := make([]endpoint, len(reply.Endpoints))
	for i, e := range reply.Endpoints {
		items[i] = e.listed()
	}
	slices.SortFunc(items, func(a, b endpoint) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Method, b.Method), slices.Compare(a.Domains, b.Domains))
	})
	list := endpointList{LoadBalancer: lb.ID(), Window: window, Updated: reply.Updated, Note: blindSpot(spec)}
	list.Page, err = tool.PaginateIn(call, logs.Scope{Window: window}, items, in.Paging, endpoint.key)
	return list, err
}

// blindSpot says why endpoints that exist may not be listed.
func blindSpot(spec waap.Protections) string {
	switch {
	case !spec.DiscoversAPIs() && spec.MultiApp == nil:
		return "API discovery is off on this load balancer, so XC learns no endpoints from its traffic."
	case spec.API == nil:
		return "No API definition is attached, so XC cannot tell which endpoints are shadow ones."
	}
	return ""
}
