package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// randomPath returns a path for the page on loopback. A browser sends a cookie of localhost
// to every port, so only a path that other programs cannot guess keeps it from them.
func randomPath() string {
	// This gives 55 bits. A longer segment could be masked as a token on its way to the model.
	const length = 11
	return "/" + strings.ToLower(rand.Text()[:length])
}

// serveOnLoopback serves the page on a free port, until [Page.Close].
func (p *Page) serveOnLoopback() error {
	ipv4, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	port := ipv4.Addr().(*net.TCPAddr).Port
	server := &http.Server{
		Handler:           p.loopbackHandler(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		IdleTimeout:       time.Minute,
		ErrorLog:          slog.NewLogLogger(p.service.Log().Handler(), slog.LevelWarn),
	}
	go func() { _ = server.Serve(ipv4) }()

	// A browser tries the IPv6 address of localhost first, so take that too before another program does.
	ipv6, err := new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprintf("[::1]:%d", port))
	if err == nil {
		go func() { _ = server.Serve(ipv6) }()
	}
	p.address = &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", port), Path: p.serverPath}
	p.loopback = server
	return nil
}

// loopbackHandler serves the page below its random path, and does not reveal that path to other requests.
func (p *Page) loopbackHandler() http.Handler {
	noAddress := func(*http.Request) netip.Addr { return netip.Addr{} }
	mux := http.NewServeMux()
	mux.Handle(p.serverPath+"/", http.StripPrefix(p.serverPath, p.Handler(noAddress)))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "This is the approval page of f5xc-waap-mcp. Open the link that your assistant or the passkey command gave you.", http.StatusNotFound)
	})
	return mux
}
