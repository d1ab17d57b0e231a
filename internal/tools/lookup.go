package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
)

const (
	week = 7 * query.Day
	// oneBatch is a sample that XC returns in one reply, and deepSample one that
	// takes a few.
	oneBatch, deepSample = 400, 2000
)

func isNotFound(err error) bool { return fault.Is(err, fault.NotFound) }

// tolerate turns the failure of a read that an answer can do without into a gap.
func (e *Env) tolerate(namespace, what string, err error) {
	if err != nil {
		e.Missed(namespace, what, err)
	}
}

// noteSample records the matching records that were too many to read.
func (e *Env) noteSample(namespace, what string, read, total int) {
	if read < total {
		e.Missed(namespace, what, fault.New(fault.ResponseTooLarge, "only the newest %d of %d were read", read, total).Then("ask about a shorter window"))
	}
}

// shorten drops items from the end of a list inside result, until that fits beside
// the gaps. It keeps the first.
func shorten[T any](env *Env, result any, list *[]T) {
	gaps := env.Gaps()
	for len(*list) > 1 && !fits([]any{result, gaps[:min(len(gaps), maxGaps)]}) {
		*list = (*list)[:len(*list)*3/4]
	}
}

// note records what a log search could not read.
func (e *Env) note(coverage query.Coverage) {
	for _, gap := range coverage.Gaps {
		e.Missed(gap.Namespace, gap.What, gap.Err)
	}
}

// search returns the newest records of a scope, and notes its gaps.
func search[R any](ctx context.Context, env *Env, log query.Log[R], scope query.Scope, limit int) (query.Found[R], error) {
	found, err := log.Search(ctx, env.XC, scope, limit)
	env.note(found.Coverage)
	return found, err
}

// count counts the records of a scope, and notes its gaps.
func (e *Env) count(ctx context.Context, source *query.Source, scope query.Scope, by query.Breakdown) (query.Counts, error) {
	counts, err := source.Count(ctx, e.XC, scope, by)
	e.note(counts.Coverage)
	return counts, err
}

// findRequest returns the security events, at least one, of the request whose
// support ID is in text. If it finds none, its error names what it could not read.
func (e *Env) findRequest(ctx context.Context, namespace Word, text string) ([]query.Event, error) {
	id, err := query.RequestID(text)
	if err != nil {
		return nil, err
	}
	scope := query.Scope{Namespaces: e.namespaces(namespace), Window: e.recent(query.Events.Retention)}
	found, err := query.Events.Lookup(ctx, e.XC, scope, id)
	e.note(found.Coverage)
	if err != nil || len(found.Records) > 0 {
		return found.Records, err
	}
	if len(found.Gaps) > 0 {
		gap := found.Gaps[0]
		cause := fault.From(gap.Err)
		return nil, fault.New(cause.Code, "request %s is in no security event that could be read, but the search of %s was incomplete: %s", id, gap.Namespace, cause.What).
			Then("%s", cause.Next).Because(cause)
	}
	return nil, fault.New(fault.NotFound, "no security event in %s from %s has the ID %s", prose.List(scope.Namespaces), scope.Window, id).
		Then("events take up to two minutes to appear; otherwise check the ID, or use investigate_client with the person's address")
}
