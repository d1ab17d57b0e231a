package mcpserver_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

//proves:one-token identity: A request with two different tokens belongs to neither user
func TestATokenMayComeInEitherHeader(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	const own, standard = mcpserver.TokenHeader, "Authorization"
	for _, tt := range []struct {
		name    string
		headers [][2]string
		status  int
		says    string
	}{
		{"Bearer", [][2]string{{standard, "Bearer " + sim.Token}}, http.StatusOK, ""},
		{"APIToken", [][2]string{{standard, "APIToken " + sim.Token}}, http.StatusOK, ""},
		{"any case and spacing", [][2]string{{standard, "bearer   " + sim.Token}}, http.StatusOK, ""},
		{"the same twice", [][2]string{{own, sim.Token}, {standard, "Bearer " + sim.Token}}, http.StatusOK, ""},
		{"beside a proxy's login", [][2]string{{own, sim.Token}, {standard, "Basic YTpi"}}, http.StatusOK, ""},
		{"different ones", [][2]string{{own, sim.Token}, {standard, "Bearer " + sim.OtherToken}}, http.StatusUnauthorized, "two different"},
		{"different ones in one header", [][2]string{{own, sim.Token}, {own, sim.OtherToken}}, http.StatusUnauthorized, "two different"},
		{"no scheme", [][2]string{{standard, sim.Token}}, http.StatusUnauthorized, "Bearer"},
		{"an empty variable", [][2]string{{standard, "Bearer"}}, http.StatusUnauthorized, "no API token"},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/mcp", strings.NewReader(initialize))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
		for _, header := range tt.headers {
			req.Header.Add(header[0], header[1])
		}
		resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(resp.Body)
		if errors.Join(err, resp.Body.Close()) != nil || resp.StatusCode != tt.status || !strings.Contains(string(body), tt.says) {
			t.Errorf("%s: %d %s", tt.name, resp.StatusCode, body)
		}
	}
	if strings.Contains(s.Stderr(), sim.Token) {
		t.Error("the token is in the log")
	}
}
