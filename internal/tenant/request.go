package tenant

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A RequestSearch is the search for one request, through one log after another.
type RequestSearch struct {
	view       *View
	id         string
	namespaces []string
	searched   []*logs.Source
	gaps       []fault.Gap
}

// SearchRequest starts the search for the request whose support ID is in text.
func (v *View) SearchRequest(namespace, text string) (*RequestSearch, error) {
	id, err := parse.RequestID(text)
	v.Subject = id
	return &RequestSearch{view: v, id: id, namespaces: v.Namespaces(namespace)}, err
}

func (s *RequestSearch) scope(source *logs.Source) logs.Scope {
	return logs.Scope{Namespaces: s.namespaces, Window: s.view.Recent(source.Retention)}
}

// LookIn looks for the request in one more log.
func LookIn[R any](ctx context.Context, s *RequestSearch, log logs.Log[R]) logs.Found[R] {
	found, _ := log.Lookup(ctx, s.view.XC, s.scope(log.Source), s.id) // a failure is in the gaps
	s.searched = append(s.searched, log.Source)
	s.gaps = append(s.gaps, found.Gaps...)
	s.view.addGaps(found.Gaps...)
	return found
}

// NotFound says why nothing was found. It is not_found only if every log was read,
// and can be searched by ID.
func (s *RequestSearch) NotFound(ctx context.Context) error {
	if len(s.gaps) == 0 {
		checks := fanout.Map(s.searched, func(source *logs.Source) ([]fault.Gap, error) {
			return source.CheckLookupWorks(ctx, s.view.XC, s.scope(source)), nil
		})
		for _, r := range checks {
			s.gaps = append(s.gaps, r.Value...)
		}
	}
	if len(s.gaps) > 0 {
		gap := s.gaps[0]
		cause := fault.From(gap.Err)
		return fault.New(cause.Code, "whether request %s exists is unknown, since the search of the %s in %s was incomplete: %s", s.id, gap.What, gap.Namespace, cause.What).
			Then("%s", cause.Next).Because(cause)
	}
	searched := prose.Each(s.searched, func(source *logs.Source) string {
		return "the " + source.Name + " from " + s.scope(source).Window.String()
	})
	return fault.New(fault.NotFound, "no request in %s has the ID %s, among %s", prose.List(s.namespaces), s.id, prose.List(searched)).
		Then("events take up to two minutes to appear; otherwise check the ID, or use investigate_client with the person's address")
}

// FindRequest returns the security events, at least one, of the request whose
// support ID is in text. If it finds none, its error names what it could not read.
func (v *View) FindRequest(ctx context.Context, namespace, text string) ([]logs.Event, error) {
	s, err := v.SearchRequest(namespace, text)
	if err != nil {
		return nil, err
	}
	if events := LookIn(ctx, s, logs.Events).Records; len(events) > 0 {
		return events, nil
	}
	return nil, s.NotFound(ctx)
}
