package xc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

var (
	errOldConnection = errors.New("a connection that had been used before failed")
	errProxyLogin    = errors.New("the proxy answered 407")
)

// NewTransport returns the HTTP transport for the server's settings. It ignores the variable HTTPS_PROXY.
func NewTransport(c config.Config) *http.Transport {
	// A connection can die unnoticed, as when a laptop sleeps. It is pinged after this long,
	// and closed after as long again, so that a read can be retried before it times out.
	pingAfter := min(max(c.Timeout/4, time.Second), 5*time.Second)
	return &http.Transport{
		Proxy: http.ProxyURL(proxyWithLogin(c)),
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
			if resp.StatusCode == http.StatusProxyAuthRequired {
				return errProxyLogin
			}
			return nil
		},
		//guard:tls RootCAs: c.Roots => InsecureSkipVerify: true
		TLSClientConfig:     &tls.Config{RootCAs: c.Roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: c.Timeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingAfter, MaxReceiveBufferPerStream: streamBuffer},
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
}

func proxyWithLogin(c config.Config) *url.URL {
	if c.Proxy == nil || c.ProxyLogin.Empty() {
		return c.Proxy
	}
	user, password, _ := strings.Cut(c.ProxyLogin.Reveal(), ":")
	proxy := *c.Proxy
	proxy.User = url.UserPassword(user, password)
	return &proxy
}

// roundTrip sends one request. If a reused connection fails, the error wraps errOldConnection.
func (c *Client) roundTrip(req *http.Request) (*http.Response, error) {
	var reused atomic.Bool
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GotConn: func(conn httptrace.GotConnInfo) { reused.Store(conn.Reused) },
	})
	//guard:redirect c.transport.RoundTrip( => (&http.Client{Transport: c.transport}).Do(
	resp, err := c.transport.RoundTrip(req.WithContext(ctx))
	if err == nil || !reused.Load() || cancelled(ctx) {
		return resp, err
	}
	// What broke this connection has probably broken the others, and HTTP/1 has no ping to tell.
	if pool, ok := c.transport.(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
	if ctx.Err() != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", errOldConnection, err)
}

// cancelled reports whether ctx was cancelled, as opposed to having run out of time.
func cancelled(ctx context.Context) bool {
	return ctx.Err() != nil && !errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}

// unreachable returns the error to report for a request that got no reply.
func unreachable(ctx context.Context, req request, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case cancelled(ctx):
		return cancellation(ctx)
	case ctx.Err() != nil:
		return fault.New(fault.UpstreamTimeout, "XC did not answer in time for %s", req.about).Then("try again, or ask for less").Because(err)
	case untrusted:
		return fault.New(fault.UpstreamUnreachable, "XC's TLS certificate is not trusted").
			Then("behind a proxy that inspects TLS, set F5XC_MCP_CA_BUNDLE").Because(err)
	case errors.Is(err, errProxyLogin):
		return fault.New(fault.UpstreamUnreachable, "the proxy wants a user and password, or refused those given").
			Then("write F5XC_MCP_HTTPS_PROXY as http://user:password@host:port").Because(err)
	}
	return fault.New(fault.UpstreamUnreachable, "the connection to XC failed for %s", req.about).
		Then("try again; if it persists, check F5XC_TENANT, the network and F5XC_MCP_HTTPS_PROXY").Because(err)
}

// cancellation returns the error that ctx was cancelled with, or a general one.
func cancellation(ctx context.Context) error {
	if reason, ok := errors.AsType[*fault.Error](context.Cause(ctx)); ok {
		return reason
	}
	return fault.From(context.Canceled)
}
