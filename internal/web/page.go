// Package web is the door for people: the page at which they read a plan, and approve or
// refuse it. It decides nothing, and loads nothing from elsewhere.
package web

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

//go:embed assets
var assets embed.FS

const base = service.PagePath

// contentPolicy allows the page's own script and style, and no way to turn text into either.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// A Page serves one service's approvals: at its public URL if it speaks HTTP, and
// otherwise on loopback, from when it is first needed.
type Page struct {
	service *service.Service
	routes  *http.ServeMux

	mu       sync.Mutex
	origin   *url.URL
	loopback *http.Server
}

// New returns the page of svc, which closes it.
func New(svc *service.Service) *Page {
	p := &Page{service: svc, routes: http.NewServeMux(), origin: svc.Config().PublicURL}
	p.route()
	svc.Attach(p)
	return p
}

// Origin implements [service.Page].
func (p *Page) Origin() (*url.URL, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.origin != nil {
		return p.origin, nil
	}
	if p.service.Config().HTTP {
		return nil, service.ErrNoPage
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fault.New(fault.Internal, "the approval page could not listen on loopback").Then("nothing was written; the log has the cause").Because(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	server := &http.Server{
		Handler:           p.Handler(func(*http.Request) netip.Addr { return netip.Addr{} }),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(p.service.Log().Handler(), slog.LevelWarn),
	}
	go func() { _ = server.Serve(listener) }() // until Close
	// A browser tries this address for localhost first, so leave it to nobody else.
	if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprintf("[::1]:%d", port)); err == nil {
		go func() { _ = server.Serve(listener) }()
	}
	p.origin, p.loopback = &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", port)}, server
	return p.origin, nil
}

// Close implements [service.Page].
func (p *Page) Close() error {
	p.mu.Lock()
	server := p.loopback
	p.mu.Unlock()
	if server == nil {
		return nil
	}
	patience, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(patience) != nil {
		return server.Close()
	}
	return nil
}

// An exchange is one request that the page has admitted, and its reply.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	origin  *url.URL
	browser service.Browser
}

type exchangeKey struct{}

// Handler serves the page's paths. addressOf says where a request came from.
func (p *Page) Handler(addressOf func(*http.Request) netip.Addr) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		//guard:page-policy contentPolicy => contentPolicy[:0]
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		origin, err := p.Origin()
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		x := &exchange{ResponseWriter: w, request: r, origin: origin}
		x.browser = service.Browser{
			From:    service.Remote(secret.New(r.Header.Get(service.TokenHeader)), addressOf(r)),
			Session: x.cookie(sessionCookie), Errand: x.cookie(errandCookie),
		}
		if reason := x.foreign(); reason != "" {
			err := fault.New(fault.Unauthenticated, "the request's Host or Origin is not the page's").Then("use %s%s", origin, base)
			refusal := service.Refusal{Caller: x.browser.From, Err: err, HTTPStatus: http.StatusForbidden, Reason: reason}
			http.Error(w, p.service.Refuse(refusal).Error(), refusal.HTTPStatus)
			return
		}
		p.routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x)))
	})
}

// foreign guards against DNS rebinding and against other sites, of which each port of
// localhost is one. It returns the audit trail's word for why a request is refused, or "".
func (x *exchange) foreign() string {
	r := x.request
	//guard:page-host (&url.URL{Host: r.Host}).Hostname() => x.origin.Hostname()
	if !strings.EqualFold((&url.URL{Host: r.Host}).Hostname(), x.origin.Hostname()) {
		return "foreign_host"
	}
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	byProgram := r.URL.Path == keyringPath && r.Header.Get("Origin") == "" // no cookie counts there
	//guard:page-origin r.Header.Get("Origin") != x.origin.String() => false
	if !reads && !byProgram && r.Header.Get("Origin") != x.origin.String() {
		return "foreign_origin"
	}
	return ""
}

const sessionCookie, errandCookie = "session", "errand"

// cookieName keeps apart two servers on one host, whose cookies ignore the port.
func (x *exchange) cookieName(name string) string {
	name = "f5xc-" + name + x.origin.Port()
	if x.origin.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (x *exchange) cookie(name string) secret.Token {
	cookie, err := x.request.Cookie(x.cookieName(name))
	if errors.Is(err, http.ErrNoCookie) {
		return secret.Token{}
	}
	return secret.New(cookie.Value)
}

// keep sets a cookie. It is lax, so that a link from a chat finds the person signed in.
func (x *exchange) keep(name string, value secret.Token, life time.Duration) {
	http.SetCookie(x, &http.Cookie{ //nolint:gosec // on localhost there is no TLS for Secure
		Name: x.cookieName(name), Value: value.Reveal(), Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: x.origin.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
