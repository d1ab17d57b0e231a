package tools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const week = 7 * logs.Day

type filter struct {
	Field string    `json:"field" case:"lower"`
	Op    string    `json:"op,omitempty" jsonschema:"eq (default), ne, in (a,b), not_in, prefix, contains, regex (whole value)" case:"lower"`
	Value tool.List `json:"value"`
}

// Filters are the arguments that choose log records, which must pass all of them.
type Filters struct {
	All []filter `json:"filters,omitempty"`
}

func (in Filters) list() []logs.Filter {
	filters := make([]logs.Filter, len(in.All))
	for i, f := range in.All {
		filters[i] = logs.Filter{Field: f.Field, Op: logs.Op(f.Op), Value: string(f.Value)}
	}
	return filters
}

// filterFieldsNote ends the description of a tool that takes filters.
func filterFieldsNote(source *logs.Source) string {
	return " Fields: " + strings.Join(source.Filterable(), " ")
}

// sameFieldsNote is [filterFieldsNote] for a tool that counts what another lists.
func sameFieldsNote(tool string, source *logs.Source) string {
	return " Fields as in " + tool + "; no group_by on " + strings.Join(source.Ungroupable(), " ")
}

// Traffic is the arguments that say whose requests to look at, and when.
type Traffic struct {
	Namespace    string `json:"namespace,omitempty" case:"lower"`
	LoadBalancer string `json:"load_balancer,omitempty"`
	tool.Window
}

// trafficScope turns the arguments into a scope of the logs. It looks the load balancer up,
// since XC would answer a misspelt one with no hits.
func trafficScope(ctx context.Context, call *tool.Call, in Traffic, defaultWindow time.Duration, filters ...logs.Filter) (logs.Scope, error) {
	window, err := call.Window(in.Window, defaultWindow)
	scope := logs.Scope{Namespaces: call.Namespaces(in.Namespace), Window: window, Filters: filters}
	if err != nil || in.LoadBalancer == "" {
		return scope, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	scope.Namespaces = []string{lb.Namespace}
	return scope.Where(logs.Is("load_balancer", lb.Name)), err
}

// checkFilteredSitesExist is for a search that found nothing. It fails if a filter
// names a load balancer that does not exist.
func checkFilteredSitesExist(ctx context.Context, call *tool.Call, namespace string, filters []logs.Filter) error {
	for _, f := range filters {
		for _, name := range f.LoadBalancers() {
			lb, err := call.FindAnyLoadBalancer(ctx, namespace, name)
			if err == nil {
				call.HasLogs(lb.Ref) // called for the gap that it records for a CDN load balancer
			}
			if fault.Is(err, fault.NotFound) {
				return err
			}
		}
	}
	return nil
}

// A searchInfo tells the reader of a result which logs it was made from, and with what caveats.
type searchInfo struct {
	Window logs.Window `json:"window"`
	Query  string      `json:"query"`
	// Caveats say why a number may be inexact or a list incomplete, for example through sampling.
	Caveats []string `json:"caveats,omitempty"`
}

func (info *searchInfo) caveatIf(applies bool, format string, args ...any) {
	if applies {
		info.caveat(format, args...)
	}
}

func (info *searchInfo) caveat(format string, args ...any) {
	info.Caveats = append(info.Caveats, fmt.Sprintf(format, args...))
}

func newSearchInfo(call *tool.Call, window logs.Window, query string, sources ...*logs.Source) searchInfo {
	info := searchInfo{Window: window, Query: query}
	for _, source := range sources {
		info.caveatIf(source == logs.AccessLogs.Source, "access logs are sampled: a record with sample_rate 0.1 stands for ten requests. Counts are scaled up, but a rare request may have no record")
		info.caveatIf(!source.Keeps(window, call.Now),
			"XC keeps %s for %d days by default, so older ones may be gone", source.Name, source.Retention/logs.Day)
	}
	return info
}

type searchArgs struct {
	Traffic
	Filters
	tool.Paging
}

type records[R any] struct {
	searchInfo
	tool.Page[R]
}

// searchLog returns the handler that pages through a log.
func searchLog[R any](log logs.Log[R], defaultWindow time.Duration) func(context.Context, *tool.Call, searchArgs) (records[R], error) {
	return func(ctx context.Context, call *tool.Call, in searchArgs) (records[R], error) {
		size, err := in.Size(call.Limits.MaxEvents)
		if err != nil {
			return records[R]{}, err
		}
		if in.Cursor != "" {
			in.Window = tool.Window{} // the cursor has its own
		}
		scope, err := trafficScope(ctx, call, in.Traffic, defaultWindow, in.list()...)
		if err != nil {
			return records[R]{}, err
		}
		var found logs.Found[R]
		if in.Cursor == "" {
			found, err = log.Search(ctx, call.XC, scope, size)
		} else {
			found, err = log.Resume(ctx, call.XC, scope, size, in.Cursor, call.Limits.MaxWindow)
		}
		call.NoteCoverage(found.Coverage, err)
		if err == nil && found.Total == 0 {
			err = checkFilteredSitesExist(ctx, call, in.Namespace, in.list())
		}
		out := records[R]{newSearchInfo(call, found.Window(), found.Query, log.Source), tool.NewPage(found.Records, found.Total, found.Cursor)}
		out.caveatIf(found.Mismatches > 0, "XC matches the filters more loosely than asked: %s left out, and total may count more", prose.Count(found.Mismatches, "record"))
		return out, err
	}
}

// historyArgs are searchArgs for a log that is not about traffic.
type historyArgs struct {
	Namespace string `json:"namespace,omitempty" case:"lower"`
	tool.Window
	Filters
	tool.Paging
}

func queryAuditLogs(ctx context.Context, call *tool.Call, in historyArgs) (records[logs.Audit], error) {
	return searchLog(logs.AuditLogs, logs.Day)(ctx, call, searchArgs{Traffic{Namespace: in.Namespace, Window: in.Window}, in.Filters, in.Paging})
}
