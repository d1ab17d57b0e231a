package mcpserver

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const (
	maxWaitingConnections = 2048
	maxRequestsPerUser    = 128
)

// limitWaiting returns a ConnState hook that bounds the connections which are idle or
// still sending headers. Anyone can open those, so a limit on accepting would let
// them keep users out: the one that has waited longest is closed instead.
func limitWaiting() func(net.Conn, http.ConnState) {
	waiting, _ := simplelru.NewLRU[net.Conn, struct{}](maxWaitingConnections, nil) // fails only for a size below 1
	var mu sync.Mutex
	return func(conn net.Conn, state http.ConnState) {
		mu.Lock()
		defer mu.Unlock()
		if state != http.StateNew && state != http.StateIdle {
			waiting.Remove(conn)
			return
		}
		if waiting.Len() == maxWaitingConnections {
			oldest, _, _ := waiting.RemoveOldest()
			go oldest.Close() //nolint:errcheck // it waits for the connection's reader, and a client connects again
		}
		waiting.Add(conn, struct{}{})
	}
}

var errTooManyRequests = fault.New(fault.RateLimited, "you have %d requests open on this server", maxRequestsPerUser).
	Then("wait for their answers")

// openRequests bounds each user's HTTP requests. Quotas count only tool calls, and
// only once their bodies have been read.
type openRequests struct {
	mu     sync.Mutex
	byUser map[string]int
}

// enter reports whether user may open one more. If so, leave must follow.
func (o *openRequests) enter(user string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byUser[user] == maxRequestsPerUser {
		return false
	}
	o.byUser[user]++
	return true
}

func (o *openRequests) leave(user string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byUser[user]--
	if o.byUser[user] == 0 {
		delete(o.byUser, user)
	}
}

// batchTooLong keeps one body from starting thousands of requests at once, such as
// tools/list, which costs no quota and has a large answer.
func batchTooLong(body []byte) bool {
	var batch []json.RawMessage
	if bytes.HasPrefix(body, []byte("[")) {
		_ = json.NewDecoder(bytes.NewReader(body)).Decode(&batch) // a broken one fails again for the SDK, which says why
	}
	return len(batch) > maxBatch
}
