package mcpserver_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

// hold opens a connection, sends text and leaves it open.
func hold(t *testing.T, s *servertest.Server, text string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestIdleConnectionsMakeRoomForNewOnes(t *testing.T) {
	s := start(t, servertest.Over(servertest.HTTPModern))
	idle := func() net.Conn {
		conn := hold(t, s, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
		if _, err := conn.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	first := idle()
	for range 2100 {
		idle()
	}
	err := first.SetReadDeadline(time.Now().Add(20 * time.Second))
	if _, readErr := io.ReadAll(first); errors.Join(err, readErr) != nil {
		t.Errorf("the oldest connection was not closed: %v", errors.Join(err, readErr))
	}
	s.OK("get_object", getWAF)
}

func TestUnfinishedRequestsHoldUpOnlyTheirOwnUser(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern))
	var held []net.Conn
	eventually(t, "a refusal", func() bool {
		held = append(held, hold(t, s, fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\n%s: %s\r\nContent-Length: 9\r\n\r\n", mcpserver.TokenHeader, sim.OtherToken)))
		return len(held) >= 128 && strings.HasPrefix(post(t, s, sim.OtherToken, initialize).body, "rate_limited: you have 128 requests open")
	})
	s.OK("get_object", getWAF)
	for _, conn := range held {
		_ = conn.Close()
	}
	eventually(t, "the user to be served again", func() bool { return post(t, s, sim.OtherToken, initialize).status == http.StatusOK })
}

func TestALongBatchIsRefusedWhole(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	session := post(t, s, sim.Token, strings.Replace(initialize, "2025-11-25", "2025-03-26", 1)).session
	for size, status := range map[int]int{16: http.StatusOK, 17: http.StatusRequestEntityTooLarge} {
		calls := make([]string, size)
		for i := range calls {
			calls[i] = strings.Replace(listWAFs, `"id":2`, fmt.Sprint(`"id":`, i), 1)
		}
		if got := post(t, s, sim.Token, " ["+strings.Join(calls, ",")+"]", "Mcp-Session-Id", session); got.status != status {
			t.Errorf("a batch of %d: %+v", size, got)
		}
	}
	if calls := len(s.Audit("tool_call")); calls != 16 {
		t.Errorf("%d calls ran, want 16", calls)
	}
}
