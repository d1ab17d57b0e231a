package logs

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// ForMatching returns the request as routes and exclusions see it.
func (r Request) ForMatching() waap.Request {
	return waap.Request{Domain: waap.Hostname(r.Domain), Path: r.RawPath(), Method: r.Method}
}

// RawContext returns where the finding is, in the words of an exclusion. Like
// [Request.RawPath], it is for the server's own judgement.
func (f Finding) RawContext() waap.Detection {
	part, name := f.place()
	return waap.Detection{Context: "CONTEXT_" + strings.ToUpper(part), ContextName: name}
}
