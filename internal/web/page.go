// Package web serves the approval page, at which people read a plan, approve or refuse it,
// and manage their passkeys. It decides nothing, and loads nothing from elsewhere.
//
// A screen is what the page shows at one moment. The server draws every screen. An action
// is a form that the page's script sends as JSON. A visit is one request of either kind.
package web

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// A Page serves one service's approvals: at its public URL if it speaks HTTP, and
// otherwise on loopback, from when it is first needed.
type Page struct {
	// Temporary says that the page is served for one passkey task, and ends with it.
	Temporary bool

	service *service.Service
	routes  *http.ServeMux
	// base is the page's path as browsers see it.
	base string

	mu       sync.Mutex
	address  *url.URL
	loopback *http.Server
}

// New returns the page of svc, which closes it.
func New(svc *service.Service) *Page {
	p := &Page{service: svc, routes: http.NewServeMux(), base: service.PagePath, address: svc.Config().PublicURL}
	if p.address != nil {
		p.base = p.address.Path + service.PagePath
	}
	p.addRoutes()
	svc.Attach(p)
	return p
}

// ServerURL implements [service.Page].
func (p *Page) ServerURL() (*url.URL, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.address != nil {
		return p.address, nil
	}
	if p.service.Config().HTTP {
		return nil, service.ErrNoPage
	}
	if err := p.serveOnLoopback(); err != nil {
		return nil, fault.New(fault.Internal, "the approval page could not listen on loopback").Then("nothing was written; the log has the cause").Because(err)
	}
	return p.address, nil
}

func (p *Page) serveOnLoopback() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	server := &http.Server{
		Handler:           p.Handler(func(*http.Request) netip.Addr { return netip.Addr{} }),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(p.service.Log().Handler(), slog.LevelWarn),
	}
	go func() { _ = server.Serve(listener) }() // until Close

	// A browser tries the IPv6 address of localhost first, so leave that to nobody else.
	ipv6, err := new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprintf("[::1]:%d", port))
	if err == nil {
		go func() { _ = server.Serve(ipv6) }()
	}
	p.address = &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", port)}
	p.loopback = server
	return nil
}

// Close implements [service.Page].
func (p *Page) Close() error {
	p.mu.Lock()
	server := p.loopback
	p.mu.Unlock()
	if server == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}
