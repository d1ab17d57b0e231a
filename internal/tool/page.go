package tool

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Page is one page of a list. A result that is one, or embeds one, is shortened to fit.
type Page[T any] struct {
	Items      []T    `json:"items"`
	Total      int    `json:"total"`
	NextCursor string `json:"next_cursor,omitempty"`

	resume func(n int) string
}

type pager interface {
	length() int
	keep(n int)
}

// NewPage returns items as a page. resume gives the cursor that goes on after the
// first n of them, or "" if nothing would follow.
func NewPage[T any](items []T, total int, resume func(n int) string) Page[T] {
	if items == nil {
		items = []T{}
	}
	return Page[T]{Items: items, Total: total, NextCursor: resume(len(items)), resume: resume}
}

func (p *Page[T]) length() int { return len(p.Items) }

func (p *Page[T]) keep(n int) {
	p.Items = p.Items[:n]
	p.NextCursor = p.resume(n)
}

// Paging is the arguments of a tool that returns a page.
type Paging struct {
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty" jsonschema:"next_cursor of the previous page"`
}

// Size returns how many items were asked for, out of at most ceiling.
func (p Paging) Size(ceiling int) (int, error) {
	if p.Limit < 0 || p.Limit > ceiling {
		return 0, fault.Invalid("limit must be from 1 to %d", ceiling).Then("follow next_cursor for more")
	}
	return cmp.Or(p.Limit, ceiling), nil
}

// Paginate returns one page of a list that is known whole. Its cursor names the
// first item not returned, so that an insertion before it repeats nothing.
func Paginate[T any](call *Call, all []T, paging Paging, key func(T) string) (Page[T], error) {
	start, end, resume, err := paging.bounds(call, len(all), func(i int) string { return key(all[i]) })
	if err != nil {
		return Page[T]{}, err
	}
	return NewPage(all[start:end], len(all), resume), nil
}

// bounds finds the page in a list of total items. resume is as for [NewPage].
func (p Paging) bounds(call *Call, total int, key func(i int) string) (start, end int, resume func(n int) string, err error) {
	size, err := p.Size(call.Limits.MaxItems)
	if err != nil {
		return 0, 0, nil, err
	}
	if call.Whole {
		size = cmp.Or(p.Limit, total)
	}
	// A cursor has the position of the next item, and a digest of its key to find it by if it has moved.
	digestAt := func(i int) string { return object.Digest([]byte(key(i)))[:12] }
	if p.Cursor != "" {
		start, err = findCursor(p.Cursor, total, digestAt)
		if err != nil {
			return 0, 0, nil, err
		}
	}
	resume = func(n int) string {
		next := start + n
		if next == total {
			return ""
		}
		return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", next, digestAt(next)))
	}
	return start, min(start+size, total), resume, nil
}

// findCursor returns the position of the item that a cursor names, or its old position if it is gone.
func findCursor(cursor string, total int, digestAt func(i int) string) (int, error) {
	var position int
	var digest string
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	_, err := fmt.Sscanf(string(text), "%d %12s", &position, &digest)
	if err != nil || position < 0 {
		return 0, fault.Invalid("cursor is not one that this tool gave").Then("pass next_cursor unchanged, or start again without it")
	}
	if position < total && digestAt(position) == digest {
		return position, nil
	}
	for i := range total {
		if digestAt(i) == digest {
			return i, nil
		}
	}
	return min(position, total), nil
}

// PaginateIn is [Paginate] for a list that was made from a scope of the logs. Its cursor also
// holds the window, for [Paging.Resumed], and is good for that scope only.
func PaginateIn[T any](call *Call, scope logs.Scope, all []T, paging Paging, key func(T) string) (Page[T], error) {
	scopeDigest := object.Digest(fmt.Append(nil, scope.Namespaces, scope.Filters))[:6]
	prefix := fmt.Sprintf("%d.%d.%s.", scope.Window.Start.Unix(), scope.Window.End.Unix(), scopeDigest)
	rest, ours := strings.CutPrefix(paging.Cursor, prefix)
	if paging.Cursor != "" && !ours {
		return Page[T]{}, fault.Invalid("cursor is not one that this tool gave for these arguments").
			Then("pass next_cursor unchanged with the same arguments, or start again without it")
	}
	page, err := Paginate(call, all, Paging{Limit: paging.Limit, Cursor: rest}, key)
	if err != nil {
		return page, err
	}
	return NewPage(page.Items, page.Total, func(n int) string {
		if next := page.resume(n); next != "" {
			return prefix + next
		}
		return ""
	}), nil
}

// Resumed returns the window that the cursor holds, so that all pages cover the same time.
// Without a cursor, it returns the window that was asked for.
func (p Paging) Resumed(asked Window) Window {
	parts := strings.Split(p.Cursor, ".") // see the prefix in [PaginateIn]
	if len(parts) > 2 {
		return Window{Start: parts[0], End: parts[1]}
	}
	return asked
}
