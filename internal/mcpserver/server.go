// Package mcpserver is the front end that speaks MCP, over stdio and HTTP and in every
// version of the protocol. It decides nothing about a call: it hands each one to the
// service, even one that it cannot read.
//
// The modern protocol is 2026-07-28, which has no sessions. The older ones begin with
// initialize. The gate authenticates HTTP requests. A frame is one line of stdio or one
// HTTP body, and holds one message or a batch of them.
package mcpserver

import (
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/web"
)

const (
	maxMessageBytes = 1 << 20
	maxBatch        = 16
	// finalReplyTime is how long a stop waits for clients to take the answers that are ready.
	finalReplyTime = time.Second
)

// A Server offers a service's tools over MCP.
type Server struct {
	service  *service.Service
	log      *slog.Logger
	mcp      *mcp.Server
	page     *web.Page
	sessions sessions
}

// New returns a Server that is not yet listening, with the approval page beside it.
func New(svc *service.Service) *Server {
	s := &Server{service: svc, log: svc.Log(), page: web.New(svc)}
	s.register()
	return s
}
