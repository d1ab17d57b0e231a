package tools

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
)

// Window is the arguments of a tool that looks at a stretch of time.
type Window struct {
	Start string `json:"start,omitempty" jsonschema:"15m, 7d, RFC 3339 or date"`
	End   string `json:"end,omitempty"`
}

// window returns the time that the arguments name, or else the last usual.
func (e *Env) window(in Window, usual time.Duration) (query.Window, error) {
	return query.ParseWindow(in.Start, in.End, e.Now, usual, e.Limits.MaxWindow)
}

// recent returns the window of that length that ends now, or the longest allowed.
func (e *Env) recent(length time.Duration) query.Window {
	return query.Last(min(length, e.Limits.MaxWindow), e.Now)
}
