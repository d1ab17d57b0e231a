package xc_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// pipes is a network inside the process, on which connections can die without a word.
type pipes struct {
	accepted chan net.Conn
	close    func()
	// era is raised to kill the connections that exist.
	era atomic.Int32
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p *pipes) Close() error   { p.close(); return nil }
func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.accepted <- far
	return mortal{near, p, p.era.Load()}, nil
}

type mortal struct {
	net.Conn
	network *pipes
	era     int32
}

func (m mortal) Write(b []byte) (int, error) {
	if m.era != m.network.era.Load() {
		return len(b), nil
	}
	return m.Conn.Write(b)
}

func TestAConnectionThatDiesSilentlyCostsAtMostOneCall(t *testing.T) {
	for http2, failures := range map[bool]int{true: 0, false: 1} {
		synctest.Test(t, func(t *testing.T) {
			network := &pipes{accepted: make(chan net.Conn)}
			network.close = sync.OnceFunc(func() { close(network.accepted) })
			c := serve(t, &httptest.Server{Listener: network, EnableHTTP2: http2, Config: &http.Server{ //nolint:gosec // no network
				Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					time.Sleep(time.Second)
					fmt.Fprint(w, "{}")
				}),
			}})
			transport := xc.NewTransport(c)
			transport.DialContext = network.dial
			defer func() {
				transport.CloseIdleConnections()
				time.Sleep(time.Minute)
			}()
			client := xc.NewClient(c, transport, "test")
			whoami := func() error { _, err := client.Whoami(t.Context(), token); return err }
			if err := whoami(); err != nil {
				t.Fatal(err)
			}
			var several sync.WaitGroup // HTTP/1 opens a connection for each
			for range 3 {
				several.Go(func() { _ = whoami() })
			}
			several.Wait()
			synctest.Wait()

			network.era.Add(1)
			for range failures {
				expect(t, whoami(), fault.UpstreamTimeout, "in time")
			}
			if err := whoami(); err != nil {
				t.Errorf("HTTP/2 %v: %v", http2, err)
			}
		})
	}
}

//proves:own-wait identity: A wait that XC asks of one token holds up no other
func TestRetryAfterIsRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(stub)
		s.handle = func(w http.ResponseWriter, _ *http.Request) {
			if s.requests.Load() == 1 {
				w.Header().Set("Retry-After", "1200")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, "{}")
		}
		client := xc.NewClient(settings(), s, "test")
		get := func(as secret.Token, kind catalog.Kind, namespace string) error {
			_, err := client.Reader(as).Get(t.Context(), object.Ref{Kind: kind, Namespace: namespace, Name: "shop"})
			return err
		}
		expect(t, get(token, catalog.AppFirewall, "prod"), fault.UpstreamRateLimited, "wait 1200 s")
		time.Sleep(30 * time.Second)
		expect(t, get(token, catalog.AppFirewall, "shared"), fault.UpstreamRateLimited, "wait 1170 s")
		if s.requests.Load() != 1 {
			t.Errorf("XC was asked %d times", s.requests.Load())
		}
		if err := errors.Join(get(secret.New("another"), catalog.AppFirewall, "prod"), get(token, catalog.Route, "prod")); err != nil {
			t.Errorf("another user or endpoint had to wait: %v", err)
		}
		time.Sleep(1165 * time.Second)
		start := time.Now()
		if err := get(token, catalog.AppFirewall, "prod"); err != nil || time.Since(start) < 5*time.Second {
			t.Errorf("the last 5 s took %v and gave %v", time.Since(start), err)
		}
	})
}

func TestACancelledCallIsNotATimeout(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"awaiting a reply": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"between attempts": reply(503, ""),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(100*time.Millisecond, cancel)
				reader := (&stub{handle: handle}).reader()
				_, err := reader.Get(ctx, shop)
				expect(t, err, fault.Cancelled, "cancelled")
				_, err = reader.List(ctx, xc.Selection{Kind: catalog.AppFirewall, Namespace: "prod"})
				expect(t, err, fault.Cancelled, "cancelled")
			})
		})
	}
}

func TestAFullQuotaIsNeitherARateLimitNorASuccess(t *testing.T) {
	for _, tt := range []struct {
		status  int
		message string
		code    fault.Code
	}{
		{429, "Object kind rate_limiter has exhausted limits(5)", fault.UpstreamQuotaFull},
		{429, "", fault.UpstreamRateLimited},
		{200, "no more of these", fault.UpstreamQuotaFull},
		{200, "", fault.UpstreamQuotaFull},
		{429, "API rate limit exceeded", fault.UpstreamRateLimited},
	} {
		s := &stub{handle: reply(tt.status, fmt.Sprintf(`{"code":8,"details":[],"message":%q}`, tt.message))}
		_, err := send(t, xc.NewClient(settings(), s, "test"), approve(t, "prod"))
		expect(t, err, tt.code, tt.message)
		if r, ok := errors.AsType[*xc.Refusal](err); !ok || !r.Final() {
			t.Errorf("%+v may have been written: %v", tt, err)
		}
	}
}

// A read adds no object, so the only quota that it can exceed is one of requests.
func TestAReadOverAQuotaIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stub{handle: reply(429, `{"code":8,"message":"Quota exceeded"}`)}
		_, err := s.reader().Get(t.Context(), shop)
		expect(t, err, fault.UpstreamRateLimited, "")
		if s.requests.Load() < 2 {
			t.Error("it was tried only once")
		}
	})
}

func TestADetailOfAnyLengthLosesItsLengthByteAndNothingElse(t *testing.T) {
	const clock = ":2022-04-13 18:53:35.511330309 +0000 UTC m=+35971.657693876"
	for n := 12; n < 200; n++ {
		text := "start_time " + strings.Repeat("z", n-11)
		length := string(rune(n))
		if n > 127 {
			length = "\ufffd\x01"
		}
		for _, value := range []string{length + text + clock, "\x08\x02\x12" + length + text + "\x1a" + clock} {
			body := object.Encode(object.Doc{"message": "bad", "details": []object.Doc{{"value": value}}})
			_, err := (&stub{handle: reply(400, string(body))}).reader().Get(t.Context(), shop)
			expect(t, err, fault.UpstreamError, "(bad; "+text+")")
		}
	}
}

func TestAProxyGetsItsPasswordAndNoErrorDoes(t *testing.T) {
	c := serve(t, httptest.NewUnstartedServer(reply(200, "{}")))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:hunter2:#@")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", c.BaseURL.Host)
		near, _, hijackErr := http.NewResponseController(w).Hijack()
		if err := errors.Join(err, hijackErr); err != nil {
			t.Error(err)
			return
		}
		defer func() { _, _ = near.Close(), far.Close() }()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()
	c.Proxy, c.ProxyLogin = &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()}, secret.New("ann:hunter2:#@")
	if _, err := connect(c).Whoami(t.Context(), token); err != nil {
		t.Error(err)
	}
	c.ProxyLogin = secret.New("ann:hunter2")
	_, err := connect(c).Whoami(t.Context(), token)
	expect(t, err, fault.UpstreamUnreachable, "user and password")
}
