package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	week = 7 * logs.Day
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

// note records what a log search could not read. One that failed as a whole is for
// its caller to name.
func (e *Env) note(coverage logs.Coverage, err error) {
	if err == nil {
		e.noteGaps(coverage.Gaps)
	}
}

func (e *Env) noteGaps(gaps []logs.Gap) {
	for _, gap := range gaps {
		e.Missed(gap.Namespace, gap.What, gap.Err)
	}
}

// search returns the newest records of a scope, and notes its gaps.
func search[R any](ctx context.Context, env *Env, log logs.Log[R], scope logs.Scope, limit int) (logs.Found[R], error) {
	found, err := log.Search(ctx, env.XC, scope, limit)
	env.note(found.Coverage, err)
	return found, err
}

// count counts the records of a scope, and notes its gaps.
func (e *Env) count(ctx context.Context, source *logs.Source, scope logs.Scope, by logs.Breakdown) (logs.Counts, error) {
	counts, err := source.Count(ctx, e.XC, scope, by)
	e.note(counts.Coverage, err)
	return counts, err
}

// A hunt is the search for one request, through one log after another.
type hunt struct {
	*Env
	id         string
	namespaces []string
	searched   []*logs.Source
	gaps       []logs.Gap
}

// hunt starts the search for the request whose support ID is in text.
func (e *Env) hunt(namespace Word, text string) (*hunt, error) {
	id, err := logs.RequestID(text)
	return &hunt{Env: e, id: id, namespaces: e.namespaces(namespace)}, err
}

func (h *hunt) scope(source *logs.Source) logs.Scope {
	return logs.Scope{Namespaces: h.namespaces, Window: h.recent(source.Retention)}
}

func lookIn[R any](ctx context.Context, h *hunt, log logs.Log[R]) logs.Found[R] {
	found, _ := log.Lookup(ctx, h.XC, h.scope(log.Source), h.id) // a failure is in the gaps
	h.searched, h.gaps = append(h.searched, log.Source), append(h.gaps, found.Gaps...)
	h.noteGaps(found.Gaps)
	return found
}

// failure says why nothing was found. It is not_found only if every log was read,
// and can be searched by ID.
func (h *hunt) failure(ctx context.Context) error {
	if len(h.gaps) == 0 {
		for _, r := range fanout.Map(h.searched, func(s *logs.Source) ([]logs.Gap, error) { return s.DoubtLookup(ctx, h.XC, h.scope(s)), nil }) {
			h.gaps = append(h.gaps, r.Value...)
		}
	}
	if len(h.gaps) > 0 {
		gap := h.gaps[0]
		cause := fault.From(gap.Err)
		return fault.New(cause.Code, "whether request %s exists is unknown, since the search of the %s in %s was incomplete: %s", h.id, gap.What, gap.Namespace, cause.What).
			Then("%s", cause.Next).Because(cause)
	}
	logs := prose.Each(h.searched, func(s *logs.Source) string { return "the " + s.Name + " from " + h.scope(s).Window.String() })
	return fault.New(fault.NotFound, "no request in %s has the ID %s, among %s", prose.List(h.namespaces), h.id, prose.List(logs)).
		Then("events take up to two minutes to appear; otherwise check the ID, or use investigate_client with the person's address")
}

// findRequest returns the security events, at least one, of the request whose
// support ID is in text. If it finds none, its error names what it could not read.
func (e *Env) findRequest(ctx context.Context, namespace Word, text string) ([]logs.Event, error) {
	h, err := e.hunt(namespace, text)
	if err != nil {
		return nil, err
	}
	if events := lookIn(ctx, h, logs.Events).Records; len(events) > 0 {
		return events, nil
	}
	return nil, h.failure(ctx)
}
