package mcpserver

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// Refusals are audited at this rate at most, so that a flood cannot fill the disk.
const refusalsPerSecond, refusalBurst = 1, 20

// A gate admits only named XC users, before any MCP state exists.
type gate struct {
	*Server
	next http.Handler
	open openRequests
	// Two budgets, so that a flood without tokens cannot hide what a user tried.
	anonymous, named *rate.Limiter
	suppressed       atomic.Uint64
}

func newGate(s *Server, next http.Handler) *gate {
	return &gate{
		Server: s, next: next, open: openRequests{byUser: map[string]int{}},
		anonymous: rate.NewLimiter(refusalsPerSecond, refusalBurst), named: rate.NewLimiter(refusalsPerSecond, refusalBurst),
	}
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if setting := g.foreign(r); setting != "" {
		err := fault.New(fault.Unauthenticated, "the request's Host or Origin is not accepted").Then("the server's operator can add it to %s", setting)
		g.refuse(w, http.StatusForbidden, identity.User{}, err)
		return
	}
	user, err := g.users.Resolve(r.Context(), secret.New(r.Header.Get(TokenHeader)))
	if err != nil {
		//guard:token-first g.refuse(w, statusOf(err), user, err) => g.serveAs(user, w, r)
		g.refuse(w, statusOf(err), user, err)
		return
	}
	if !g.open.enter(user.Key()) {
		g.refuse(w, http.StatusTooManyRequests, user, errTooManyRequests)
		return
	}
	defer g.open.leave(user.Key())
	reply := &statusWriter{ResponseWriter: w}
	g.serveAs(user, reply, r)
	// What the SDK refuses never reaches the pipeline.
	switch reply.status {
	case http.StatusForbidden: // another user's session
		g.record(reply.status, user, fault.Unauthenticated)
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		g.record(reply.status, user, fault.InvalidArgument)
	}
}

// foreign guards against DNS rebinding and against scripts on other sites. It
// returns the setting that refuses r, or "".
func (g *gate) foreign(r *http.Request) string {
	authority := strings.ToLower(r.Host)
	host := (&url.URL{Host: authority}).Hostname()
	listed := slices.ContainsFunc(g.config.AllowedHosts, func(allowed string) bool {
		return allowed == authority || strings.Trim(allowed, "[]") == host
	})
	//guard:host !listed && => false && !listed &&
	if !listed && (g.config.AllowedHosts != nil || !config.Loopback(host)) {
		return "F5XC_MCP_ALLOWED_HOSTS"
	}
	//guard:origin r.Header.Get("Origin") => ""
	origin := strings.ToLower(r.Header.Get("Origin"))
	if origin == "" || slices.Contains(g.config.AllowedOrigins, origin) {
		return ""
	}
	if u, err := url.Parse(origin); err != nil || g.config.AllowedOrigins != nil || !config.Loopback(u.Hostname()) {
		return "F5XC_MCP_ALLOWED_ORIGINS"
	}
	return ""
}

// serveAs binds the request, and any session that it opens, to user. The SDK
// does that only for a bearer token, so it gets a placeholder.
func (g *gate) serveAs(user identity.User, w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer verified")
	verified := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
		//guard:session-owner UserID: user.Key() => UserID: "anyone"
		return &auth.TokenInfo{UserID: user.Key(), Extra: map[string]any{"user": user}}, nil
	}
	auth.RequireBearerToken(verified, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(g.next).ServeHTTP(w, r)
}

// userOf returns the user whom the gate admitted.
func userOf(extra *mcp.RequestExtra) identity.User {
	return extra.TokenInfo.Extra["user"].(identity.User) // without the gate, fail rather than serve nobody
}

func statusOf(err error) int {
	switch fault.From(err).Code {
	case fault.Unauthenticated:
		return http.StatusUnauthorized
	case fault.IdentityUnavailable:
		return http.StatusForbidden
	case fault.AuthRateLimited, fault.UpstreamRateLimited:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

func (g *gate) refuse(w http.ResponseWriter, status int, user identity.User, err error) {
	failure := fault.From(err)
	g.record(status, user, failure.Code)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", TokenHeader)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "60")
	}
	http.Error(w, sanitize.Text(failure.Error(), sanitize.MaxText), status)
}

func (g *gate) record(status int, user identity.User, code fault.Code) {
	g.metrics.Refusal(code)
	lines := g.named
	if user == (identity.User{}) {
		lines = g.anonymous
	}
	if !lines.Allow() {
		g.suppressed.Add(1)
		return
	}
	line := audit.Line{Event: audit.AuthRefused, Status: "error", ErrorCode: code, HTTPStatus: status, Suppressed: g.suppressed.Swap(0)}
	if err := g.audit.Write(attributed(line, user)); err != nil {
		g.log.Error("a refusal could not be audited", "cause", fault.From(err).Cause)
	}
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the SDK flush its event streams.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
