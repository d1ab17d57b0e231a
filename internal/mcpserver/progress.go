package mcpserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
)

// progressPause is the least time between two notifications of one call.
const progressPause = 250 * time.Millisecond

// withProgress sends a call's progress to a client that asked for it, until finish is called.
// The work never waits for the client: updates that come too fast are dropped.
func withProgress(ctx context.Context, req *mcp.CallToolRequest) (_ context.Context, finish func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return ctx, func() {}
	}
	var latest atomic.Pointer[progress.Update]
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		ticker := time.NewTicker(progressPause)
		defer ticker.Stop()
		// MCP wants a number that only grows, and a call has several stages, whose
		// sizes are not known at its start. So the message has the counts.
		sent := 0.0
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if update := latest.Swap(nil); update != nil {
				sent++
				// A client that cannot be told will miss the result too.
				_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: update.String()})
			}
		}
	})
	finish = func() {
		close(done)
		sender.Wait() // no notification may follow the result
	}
	listening := progress.Listen(ctx, func(u progress.Update) { latest.Store(&u) })
	return listening, finish
}
