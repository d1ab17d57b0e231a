// Package web serves the approval page, at which people read a plan, approve or refuse it,
// and manage their passkeys. It decides nothing, and loads nothing from elsewhere.
//
// A screen is what the page shows at one moment. The server draws every screen. An action
// is a form that the page's script sends as JSON. A visit is one request of either kind.
package web

import (
	"context"
	"net/http"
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
	// serverPath is the path of the server's URL, and base that of the page below it.
	serverPath string
	base       string

	mu sync.Mutex
	// address is the server's URL. On loopback it is nil until the page is first needed.
	address  *url.URL
	loopback *http.Server
}

// New returns the page of svc, which closes it.
func New(svc *service.Service) *Page {
	p := &Page{service: svc, routes: http.NewServeMux(), address: svc.Config().PublicURL}
	switch {
	case p.address != nil:
		p.serverPath = p.address.Path
	case !svc.Config().HTTP:
		p.serverPath = randomPath()
	}
	p.base = p.serverPath + service.PagePath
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
	if err := server.Shutdown(ctx); err != nil {
		return server.Close()
	}
	return nil
}
