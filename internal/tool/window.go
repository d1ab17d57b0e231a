package tool

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Window is the arguments of a tool that looks at a stretch of time.
type Window struct {
	Start string `json:"start,omitempty" jsonschema:"15m, 7d, RFC 3339 or date"`
	End   string `json:"end,omitempty"`
}

// Window returns the time that the arguments name, or else the period of length usual that ends now.
func (c *Call) Window(in Window, usual time.Duration) (logs.Window, error) {
	start, end, err := parse.Window(in.Start, in.End, c.Now, usual, c.Limits.MaxWindow)
	return logs.Window{Start: start, End: end}, err
}
