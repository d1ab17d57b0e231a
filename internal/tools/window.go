package tools

import (
	"fmt"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Window is the arguments of a tool that looks at a stretch of time.
type Window struct {
	Start string `json:"start,omitempty" jsonschema:"15m, 7d, RFC 3339 or date"`
	End   string `json:"end,omitempty"`
}

// window returns the time that the arguments name, or else the last usual.
func (e *Env) window(in Window, usual time.Duration) (logs.Window, error) {
	return logs.ParseWindow(in.Start, in.End, e.Now, usual, e.Limits.MaxWindow)
}

// recent returns the window of that length that ends now, or the longest allowed.
func (e *Env) recent(length time.Duration) logs.Window {
	return logs.Last(min(length, e.Limits.MaxWindow), e.Now)
}

// paginateIn is [paginate] for a list that was drawn from a scope. Its cursor also
// holds the window, for [Paging.resumed], and is good for that scope only.
func paginateIn[T any](env *Env, scope logs.Scope, all []T, paging Paging, key func(T) string) (Page[T], error) {
	question := object.Digest(fmt.Append(nil, scope.Namespaces, scope.Filters))[:6]
	stem := fmt.Sprintf("%d.%d.%s.", scope.Window.Start.Unix(), scope.Window.End.Unix(), question)
	rest, ours := strings.CutPrefix(paging.Cursor, stem)
	if paging.Cursor != "" && !ours {
		return Page[T]{}, fault.Invalid("cursor is not one that this tool gave for these arguments").
			Then("pass next_cursor unchanged with the same arguments, or start again without it")
	}
	page, err := paginate(env, all, Paging{paging.Limit, rest}, key)
	if err != nil {
		return page, err
	}
	return newPage(page.Items, page.Total, func(n int) string {
		if next := page.resume(n); next != "" {
			return stem + next
		}
		return ""
	}), nil
}

// resumed returns the window of the first page, or else the one asked for.
func (p Paging) resumed(asked Window) Window {
	if parts := strings.Split(p.Cursor, "."); len(parts) > 2 {
		return Window{parts[0], parts[1]}
	}
	return asked
}
