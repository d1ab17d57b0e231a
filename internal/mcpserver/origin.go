package mcpserver

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
)

// checkOrigin guards against DNS rebinding and against scripts on other sites. If r is
// refused, it returns the reason for the audit trail, and the setting that could allow r.
// Otherwise both are empty.
func checkOrigin(c config.Config, r *http.Request) (reason, setting string) {
	authority := strings.ToLower(r.Host)
	host := (&url.URL{Host: authority}).Hostname()
	listed := slices.ContainsFunc(c.AllowedHosts, func(allowed string) bool {
		return allowed == authority || strings.Trim(allowed, "[]") == host
	})
	//guard:host !listed && => false && !listed &&
	if !listed && (c.AllowedHosts != nil || !config.Loopback(host)) {
		return "foreign_host", "F5XC_MCP_ALLOWED_HOSTS"
	}
	//guard:origin r.Header.Get("Origin") => ""
	origin := strings.ToLower(r.Header.Get("Origin"))
	if origin == "" || slices.Contains(c.AllowedOrigins, origin) {
		return "", ""
	}
	parsed, err := url.Parse(origin)
	isLocal := err == nil && config.Loopback(parsed.Hostname())
	if c.AllowedOrigins != nil || !isLocal {
		return "foreign_origin", "F5XC_MCP_ALLOWED_ORIGINS"
	}
	return "", ""
}

// allowBrowser lets a page whose origin was accepted read the reply, and answers its
// preflight, which never carries the token. The server ignores cookies, so a page can do
// nothing without a token of its own.
func allowBrowser(w http.ResponseWriter, r *http.Request) (answered bool) {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return false
	}
	header := w.Header()
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Retry-After, WWW-Authenticate")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", "*, Authorization") // the wildcard does not cover that one
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
