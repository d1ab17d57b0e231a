package web

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// contentPolicy allows the page's own script and style, and no way to turn text into either.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// A visit is one request that the page has admitted, and its reply.
type visit struct {
	http.ResponseWriter
	request *http.Request
	// server is the address at which browsers reach the server.
	server  *url.URL
	browser service.Browser
}

type visitKey struct{}

func visitOf(r *http.Request) *visit { return r.Context().Value(visitKey{}).(*visit) }

// Handler serves the page. The path of the server's URL must have been stripped from each
// request. addressOf returns the address that a request came from.
func (p *Page) Handler(addressOf func(*http.Request) netip.Addr) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w.Header())
		server, err := p.ServerURL()
		if err != nil {
			http.Error(w, "This server has no approval page: F5XC_MCP_PUBLIC_URL is not set. MCP clients connect to /mcp.", http.StatusNotFound)
			return
		}
		v := &visit{ResponseWriter: w, request: r, server: server}
		v.browser.From = service.Remote(secret.New(r.Header.Get(service.TokenHeader)), addressOf(r))
		v.readCookies()
		reason := v.refusalReason()
		if reason != "" {
			err := fault.New(fault.Unauthenticated, "the request's Host or Origin is not the page's").Then("use %s%s", server, service.PagePath)
			refusal := service.Refusal{Caller: v.browser.From, Err: err, HTTPStatus: http.StatusForbidden, Reason: reason}
			http.Error(w, p.service.Refuse(refusal).Error(), refusal.HTTPStatus)
			return
		}
		p.routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
	})
}

func setSecurityHeaders(header http.Header) {
	//guard:page-policy contentPolicy => contentPolicy[:0]
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

// refusalReason guards against DNS rebinding and against requests from other origins, such as
// another port of localhost. It returns the audit trail's reason for refusing the request, or "".
func (v *visit) refusalReason() string {
	r := v.request
	requested := url.URL{Host: r.Host}
	//guard:page-host !strings.EqualFold(requested.Hostname(), v.server.Hostname()) => false && requested.Host == ""
	if !strings.EqualFold(requested.Hostname(), v.server.Hostname()) {
		return "foreign_host"
	}
	origin := r.Header.Get("Origin")
	onlyReads := r.Method == http.MethodGet || r.Method == http.MethodHead
	fromCommandLine := r.URL.Path == keyringPath && origin == "" // that route takes a token, and ignores cookies
	//guard:page-origin origin != v.server.Scheme+"://"+v.server.Host => false
	if !onlyReads && !fromCommandLine && origin != v.server.Scheme+"://"+v.server.Host {
		return "foreign_origin"
	}
	return ""
}

const (
	sessionCookie = "session"
	// taskCookie is followed by the id of a passkey task, since each tab may have its own.
	taskCookie = "task-"
)

// cookiePrefix keeps apart the cookies of several servers on one host, since a browser ignores the port.
func (v *visit) cookiePrefix() string {
	prefix := "f5xc-" + object.Digest([]byte(v.server.String()))[:8] + "-"
	if v.server.Scheme == "https" {
		return "__Host-" + prefix
	}
	return prefix
}

func (v *visit) readCookies() {
	v.browser.Tasks = map[string]secret.Token{}
	prefix := v.cookiePrefix()
	for _, cookie := range v.request.Cookies() {
		if cookie.Name == prefix+sessionCookie {
			v.browser.Session = secret.New(cookie.Value)
		}
		if taskID, ok := strings.CutPrefix(cookie.Name, prefix+taskCookie); ok {
			v.browser.Tasks[taskID] = secret.New(cookie.Value)
		}
	}
}

// setCookie sets a cookie that is SameSite=Lax, so that a link from a chat finds the person signed in.
func (v *visit) setCookie(name string, value secret.Token, life time.Duration) {
	secure := v.server.Scheme == "https"
	//guard:cookie-path v.server.Path + "/" => "/"
	path := v.server.Path + "/"
	if secure {
		path = "/" // a browser refuses a __Host- cookie with any other
	}
	http.SetCookie(v, &http.Cookie{ //nolint:gosec // on localhost there is no TLS for Secure
		Name:     v.cookiePrefix() + name,
		Value:    value.Reveal(),
		Path:     path,
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		Secure:   secure,
		SameSite: http.SameSiteLaxMode,
	})
}
