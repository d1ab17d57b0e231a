package logs

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// A cursor names a record by its time and content, so that it does not expire,
// and records that arrive late move nothing. It keeps the first page's window,
// since "the last hour" has moved by the time of the second page.
type cursor struct {
	Window Window
	Total  int
	// Question is a hash of what was searched for. See [Source.question].
	Question uint32
	// Missed has a bit for each namespace that could not be fully read for the first page.
	Missed uint32
	From   position
}

// packedCursor is a cursor as it is encoded in a result, short enough for a model to copy.
type packedCursor struct {
	Start, End, Total, Question, Missed uint32
	Nanos                               int64
	Sum                                 uint64
}

// question is a hash of the log, the filters and the namespaces. A cursor is valid only with the same ones.
func (s *Source) question(scope Scope) uint32 {
	queries, _ := s.queries(scope.Filters) // the search reports a bad filter
	texts := slices.Concat([]string{s.Name}, prose.Each(queries, query.String), scope.Namespaces)
	return uint32(digest(texts...)) //nolint:gosec // a part of a hash
}

// bitOf returns the bit of a cursor's Missed for a gap's namespace.
func bitOf(scope Scope, gap fault.Gap) uint32 {
	return 1 << (slices.Index(scope.Namespaces, gap.Namespace) % 32)
}

// Window returns the time that was searched, which a cursor decides.
func (f Found[R]) Window() Window { return f.cursor.Window }

// Cursor returns the cursor that continues after the first n records, or "" if
// nothing follows them.
func (f Found[R]) Cursor(n int) string {
	if n >= len(f.positions) {
		return ""
	}
	c := f.cursor
	from := f.positions[n]
	p := packedCursor{
		Start:    uint32(c.Window.Start.Unix()), //nolint:gosec // good until 2106
		End:      uint32(c.Window.End.Unix()),   //nolint:gosec // the same
		Total:    uint32(c.Total),               //nolint:gosec // a count of records
		Question: c.Question,
		Missed:   c.Missed,
		Sum:      from.Sum,
	}
	if !from.Time.IsZero() {
		p.Nanos = from.Time.UnixNano()
	}
	data, _ := binary.Append(nil, binary.BigEndian, p) // its size is fixed
	return base64.RawURLEncoding.EncodeToString(data)
}

func parseCursor(text string) (cursor, bool) {
	var p packedCursor
	data, _ := base64.RawURLEncoding.DecodeString(text)
	n, err := binary.Decode(data, binary.BigEndian, &p)
	c := cursor{
		Window:   Window{Start: time.Unix(int64(p.Start), 0).UTC(), End: time.Unix(int64(p.End), 0).UTC()},
		Total:    int(p.Total),
		Question: p.Question,
		Missed:   p.Missed,
		From:     position{Sum: p.Sum},
	}
	if p.Nanos != 0 {
		c.From.Time = time.Unix(0, p.Nanos).UTC()
	}
	return c, err == nil && n == len(data)
}

// Resume is [Log.Search] from a cursor on, in the cursor's window. text is the cursor, and
// longest is the longest window that it may have.
func (l Log[R]) Resume(ctx context.Context, reader *xc.Reader, scope Scope, limit int, text string, longest time.Duration) (Found[R], error) {
	c, ok := parseCursor(text)
	if !ok || c.Question != l.question(scope) || c.Window.Length() <= 0 || c.Window.Length() > longest {
		return Found[R]{}, fault.Invalid("cursor is not one that this tool gave for these arguments").
			Then("pass next_cursor unchanged with the same namespace and filters, or start again without it")
	}
	scope.Window = c.Window
	end := c.From.Time.Truncate(time.Second).Add(time.Second)
	if end.After(c.Window.Start) && end.Before(c.Window.End) {
		scope.Window.End = end
	}
	found, err := l.find(ctx, scope, search{reader: reader, limit: limit, from: &c.From})
	for _, gap := range found.Gaps {
		// A namespace that the first page read must be read now too, or its records would be skipped.
		cause := fault.From(gap.Err)
		isNewGap := c.Missed&bitOf(scope, gap) == 0
		if isNewGap && cause.Code != fault.ResponseInvalid {
			return Found[R]{}, fault.New(cause.Code, "this page would lack the %s in %s: %s", gap.What, gap.Namespace, cause.What).
				Then("call again with the same cursor, or start again without it").Because(cause)
		}
	}
	found.cursor = c
	found.Total = c.Total
	return found, err
}
