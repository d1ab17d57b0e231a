package triage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
)

const (
	// Lead is how long before a failure a change still counts as just before it.
	Lead       = 2 * time.Hour
	maxChanges = 3
	maxPaths   = 3
)

// A Failure is the errors of one load balancer that share a cause.
type Failure struct {
	Namespace    string `json:"namespace"`
	LoadBalancer string `json:"load_balancer"`
	Status       int    `json:"status"`
	Details      string `json:"details"`
	Reason
	Records int `json:"records"`
	// Since is the first in the window, so the failure may be older.
	Since    time.Time     `json:"since"`
	LastSeen time.Time     `json:"last_seen"`
	Paths    []Tally       `json:"paths"`
	Example  string        `json:"example_request_id,omitempty"`
	Changes  []query.Audit `json:"changes_just_before,omitempty"`
}

// Failures groups the records of errors by cause: server errors first, and then
// the commonest.
func Failures(logs []query.Access) []Failure {
	type key struct {
		namespace, loadBalancer, details string
		status                           int
		Reason
	}
	groups := map[key][]query.Access{}
	for _, a := range logs {
		k := key{a.Namespace, a.LoadBalancer, a.Details, a.Status, causeOf(a)}
		groups[k] = append(groups[k], a)
	}
	failures := make([]Failure, 0, len(groups))
	for k, group := range groups {
		f := Failure{Namespace: k.namespace, LoadBalancer: k.loadBalancer, Status: k.status, Details: k.details, Reason: k.Reason, Records: len(group), Example: group[0].ID}
		paths := map[string]int{}
		for _, a := range group {
			f.Since, f.LastSeen = widen(f.Since, f.LastSeen, a.Time)
			paths[string(a.Path)]++
		}
		f.Paths = commonest(paths)[:min(len(paths), maxPaths)]
		failures = append(failures, f)
	}
	slices.SortFunc(failures, func(a, b Failure) int {
		return cmp.Or(b.Status/100-a.Status/100, b.Records-a.Records, a.Since.Compare(b.Since), cmp.Compare(a.Example, b.Example))
	})
	return failures
}

// ChangesBefore picks, from an audit log of calls other than GET, the last changes
// that took effect before a failure began.
func (f Failure) ChangesBefore(log []query.Audit) []query.Audit {
	changes := slices.DeleteFunc(slices.Clone(log), func(a query.Audit) bool {
		// Log searches and suggestions are POSTs too.
		read := strings.Contains(a.Path, "/data/namespaces/") || strings.HasSuffix(a.Path, "/suggestion")
		return read || a.Status >= firstError || a.Namespace != f.Namespace || a.Time.After(f.Since) || a.Time.Before(f.Since.Add(-Lead))
	})
	return changes[:min(len(changes), maxChanges)]
}
