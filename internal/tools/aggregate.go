package tools

import (
	"context"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	defaultGroups  = 20
	defaultPeriods = 48
	maxPeriods     = 300
	mergedCaveat   = "several searches were merged, so numbers of clients are lower bounds"
)

type aggregateArgs struct {
	Traffic
	Filters
	GroupBy string `json:"group_by,omitempty" jsonschema:"One field, or time"`
	Step    string `json:"step,omitempty" jsonschema:"5m, 1d: adds a timeline"`
	Limit   int    `json:"limit,omitempty"`
}

func (in aggregateArgs) breakdown(window logs.Window) (logs.Breakdown, error) {
	var b logs.Breakdown
	if strings.EqualFold(in.GroupBy, "time") {
		b.Step = window.Step(defaultPeriods)
	} else if in.GroupBy != "" {
		b.By = []string{in.GroupBy}
	}
	if in.Step != "" {
		b.Step, _ = parse.Duration(in.Step)
		if b.Step < time.Second || window.Length()/b.Step > maxPeriods {
			return b, fault.Invalid("step must be a duration that divides the window into at most %d periods", maxPeriods).Then("try %v", window.Step(defaultPeriods))
		}
	}
	return b, nil
}

type aggregation struct {
	searchInfo
	// Total counts events or requests, and Items are the commonest values among them.
	Total int `json:"total"`
	// Records is how many access logs stand for the requests. AtLeast says that some
	// could not be scaled by their sampling.
	Records  int           `json:"access_log_records,omitempty"`
	AtLeast  bool          `json:"at_least,omitempty"`
	Clients  int           `json:"clients"`
	Items    []logs.Group  `json:"items"`
	Step     string        `json:"step,omitempty"`
	Timeline []logs.Period `json:"timeline,omitempty"`
}

// aggregateLog returns the handler that counts in a log.
func aggregateLog(source *logs.Source, defaultWindow time.Duration) func(context.Context, *tool.Call, aggregateArgs) (*aggregation, error) {
	return func(ctx context.Context, call *tool.Call, in aggregateArgs) (*aggregation, error) {
		if in.Limit < 0 || in.Limit > logs.MaxGroups {
			return nil, fault.Invalid("limit must be from 1 to %d", logs.MaxGroups).Then("add filters to see rarer values")
		}
		scope, err := trafficScope(ctx, call, in.Traffic, defaultWindow, in.list()...)
		if err != nil {
			return nil, err
		}
		by, err := in.breakdown(scope.Window)
		if err != nil {
			return nil, err
		}
		var counts logs.Requests
		if source == logs.AccessLogs.Source {
			counts, err = call.CountRequests(ctx, scope, by)
		} else {
			counts, err = logs.CountEvents(ctx, call.XC, scope, by)
			call.NoteCoverage(counts.Coverage, err)
		}
		if err == nil && counts.Total == 0 {
			err = checkFilteredSitesExist(ctx, call, in.Namespace, in.list())
		}
		out := &aggregation{
			searchInfo: newSearchInfo(call, scope.Window, counts.Query, source), Total: counts.Total, AtLeast: counts.AtLeast,
			Clients: counts.Clients, Items: []logs.Group{}, Timeline: counts.Timeline,
		}
		if source == logs.AccessLogs.Source {
			out.Records = counts.Records
		} else {
			out.caveatIf(counts.Records > 0, "XC sampled these events, so %d records stand for them", counts.Records)
		}
		if by.Step > 0 {
			out.Step = counts.Step.String()
		}
		out.caveatIf(counts.Merged, mergedCaveat)
		out.caveatIf(counts.Estimated, "XC sampled these requests at many different rates, so their numbers are estimates")
		out.caveatIf(counts.GroupsCut, "several searches were merged, and XC lists only the %d commonest values of each, so a value's count may be too low", logs.MaxGroups)
		for _, groups := range counts.Groups {
			out.Items = tool.First(call, groups, defaultGroups)
			if in.Limit > 0 {
				out.Items = groups[:min(len(groups), in.Limit)]
			}
			tool.Shorten(call, out, &out.Items)
			out.caveatIf(len(out.Items) < len(groups) || len(groups) >= logs.MaxGroups, "only the %d commonest values are listed", len(out.Items))
		}
		return out, err
	}
}

type ruleHitsArgs struct {
	Traffic
	tool.Paging
}

type signatureHits struct {
	ID      logs.Text `json:"signature_id"`
	Name    string    `json:"name,omitempty"`
	Count   int       `json:"count"`
	Clients int       `json:"clients"`
}

type ruleHits struct {
	searchInfo
	Events      int                  `json:"waf_events"`
	Actions     logs.Few[logs.Group] `json:"actions"`
	AttackTypes logs.Few[logs.Group] `json:"attack_types"`
	Violations  logs.Few[logs.Group] `json:"violations"`
	tool.Page[signatureHits]
}

// getRuleHits counts security events, since XC's own rule_hits metric is not known to hold data.
func getRuleHits(ctx context.Context, call *tool.Call, in ruleHitsArgs) (ruleHits, error) {
	in.Window = in.Resumed(in.Window)
	scope, err := trafficScope(ctx, call, in.Traffic, logs.Day, logs.Is("type", logs.TypeWAF))
	if err != nil {
		return ruleHits{}, err
	}
	var counts logs.Counts
	names := map[logs.Text]string{}
	countEvents := func() (err error) {
		counts, err = call.Count(ctx, logs.Events.Source, scope, logs.Breakdown{By: []string{"signature_id", "action", "attack_type", "violation"}})
		return err
	}
	readNames := func() error {
		recent, _ := logs.Events.Search(ctx, call.XC, scope, tenant.OneBatch) // if this fails, only the names are missing
		for _, e := range recent.Records {
			for _, s := range e.Signatures {
				names[logs.Text(s.ID)] = s.Name
			}
		}
		return nil
	}
	err = fanout.All(countEvents, readNames)
	if err != nil {
		return ruleHits{}, err
	}
	var hits []signatureHits
	for _, g := range counts.Groups["signature_id"] {
		hits = append(hits, signatureHits{ID: g.Value, Name: names[g.Value], Count: g.Count, Clients: g.Clients})
	}
	page, err := tool.PaginateIn(call, scope, hits, in.Paging, func(h signatureHits) string { return string(h.ID) })
	out := ruleHits{
		searchInfo:  newSearchInfo(call, scope.Window, counts.Query, logs.Events.Source),
		Events:      counts.Total,
		Actions:     counts.Groups["action"],
		AttackTypes: counts.Groups["attack_type"],
		Violations:  counts.Groups["violation"],
		Page:        page,
	}
	out.caveatIf(len(hits) > 0, "counts include signatures that were suppressed or staged, and did not block")
	out.caveatIf(len(hits) >= logs.MaxGroups, "XC counts only the %d commonest signatures", logs.MaxGroups)
	out.caveatIf(counts.Merged, mergedCaveat)
	return out, err
}
