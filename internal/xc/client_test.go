package xc_test

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const rawToken = "abc/Hunter2hunter2hunter2="

var (
	token = secret.New(rawToken)
	shop  = object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "shop"}
)

func settings() config.Config {
	return config.Config{
		BaseURL: &url.URL{Scheme: "https", Host: "xc.invalid"}, Namespaces: []string{"prod", "shared"},
		Timeout: 20 * time.Second, MaxResponseBytes: 4096, WriteMode: true, EnableWrites: true,
	}
}

// stub answers in this process, and counts its requests.
type stub struct {
	handle   http.HandlerFunc
	requests atomic.Int32
}

func (s *stub) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests.Add(1)
	w := httptest.NewRecorder()
	if s.handle(w, r); r.Context().Err() != nil {
		return nil, r.Context().Err()
	}
	return w.Result(), nil
}

func (s *stub) reader() *xc.Reader { return xc.NewClient(settings(), s, "test").Reader(token) }

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// serve starts a TLS server, and returns settings that reach and trust it.
func serve(t *testing.T, server *httptest.Server) config.Config {
	t.Helper()
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	c := settings()
	c.BaseURL.Host, c.Roots = server.Listener.Addr().String(), x509.NewCertPool()
	c.Roots.AddCert(server.Certificate())
	return c
}

func connect(c config.Config) *xc.Client { return xc.NewClient(c, xc.NewTransport(c), "test") }

// expect checks an error's code and words, and that no part of it has the token.
func expect(t *testing.T, err error, code fault.Code, says string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want %s with %q", err, code, says)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if strings.Contains(err.Error(), "unter2") {
			t.Errorf("the token shows in %q", err)
		}
	}
}

//proves:echoed-token secrets: A token that XC echoes in an error is masked
func TestEveryBadReplyHasAClearError(t *testing.T) {
	for _, tt := range []struct {
		status int
		body   string
		code   fault.Code
		says   string
	}{
		{200, " <!DOCTYPE html>", fault.ResponseInvalid, "an HTML page"},
		{200, `{"spec":{`, fault.ResponseInvalid, "cut short"},
		{200, `null`, fault.ResponseInvalid, "not the JSON"},
		{200, ``, fault.ResponseInvalid, "not the JSON"},
		{200, `{}` + strings.Repeat(" ", 4095), fault.ResponseTooLarge, "F5XC_MCP_MAX_RESPONSE_BYTES"},
		{400, `{"message":"bad","details":[{"value":"\u0000\u0012\ufffd*Field spec.x is not allowed\u001a"}]}`, fault.UpstreamError, "(bad; Field spec.x is not allowed)"},
		{400, `{"message":"bad password=hunter2\u202e"}`, fault.UpstreamError, "(bad password=[masked])"},
		{400, `{"message":"` + strings.Repeat("x", 1000) + `"}`, fault.UpstreamError, "600 more characters"},
		{401, `{"message":"who is abc\/Hunter2hunter2hunter2=?"}`, fault.Unauthenticated, "who is [masked]?"},
		{401, `{"details":[{"details":"no ` + rawToken + ` here"}]}`, fault.Unauthenticated, "expired"},
		{401, "no " + rawToken + " here", fault.Unauthenticated, "expired"},
		{403, ``, fault.UpstreamForbidden, "role"},
		{404, `{"code":5}`, fault.NotFound, "app_firewall prod/shop does not exist"},
		{404, `<html>`, fault.UpstreamError, "proxy"},
		{409, `{}`, fault.Conflict, "409"},
		{500, `<html>Oops`, fault.UpstreamError, "500 (an HTML page)"},
		{504, ``, fault.UpstreamTimeout, "504"},
	} {
		s := &stub{handle: reply(tt.status, tt.body)}
		_, err := s.reader().Get(t.Context(), shop)
		if expect(t, err, tt.code, tt.says); s.requests.Load() != 1 {
			t.Errorf("%d was tried %d times", tt.status, s.requests.Load())
		}
	}
}

func TestRealErrorBodiesAreReadable(t *testing.T) {
	causes := map[string]string{
		"error/already-exists.json":        "(Object already exists)",
		"error/invalid-name.json":          "Does not satisfy DNS-1035 label requirements",
		"error/oneof-missing-port.json":    "constraint true due to value <nil>)",
		"error/query-window-too-long.json": "; Query duration (end_time - start_time) cannot be > 24h)",
	}
	for name, body := range spectest.Real(t, "error/*.json") {
		_, err := (&stub{handle: reply(400, string(body))}).reader().Get(t.Context(), shop)
		if expect(t, err, fault.UpstreamError, cmp.Or(causes[name], "400 (")); strings.Contains(err.Error(), "<U+") {
			t.Errorf("%s shows noise: %v", name, err)
		}
	}
}

func TestReadsRetryWithinTheirDeadline(t *testing.T) {
	for _, tt := range []struct {
		status, failures int32
		retryAfter       string
		requests         int32
		atLeast          time.Duration
		want             fault.Code
	}{
		{503, 2, "", 3, 600 * time.Millisecond, ""},
		{429, 1, "5", 2, 5 * time.Second, ""},
		{429, 1, "Sat, 01 Jan 2000 00:00:07 GMT", 2, 7 * time.Second, ""},
		{502, 1, "", 2, 200 * time.Millisecond, ""},
		{503, 9, "", 4, 0, fault.UpstreamError},
		{503, 1, "600", 1, 0, fault.UpstreamError},
		{429, 3, "", 4, 3 * time.Second, ""},
		{429, 1, "99999999999", 1, 0, fault.UpstreamRateLimited},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, start := new(stub), time.Now()
			s.handle = func(w http.ResponseWriter, _ *http.Request) {
				if w.Header().Set("Retry-After", tt.retryAfter); s.requests.Load() <= tt.failures {
					w.WriteHeader(int(tt.status))
				}
				fmt.Fprint(w, "{}")
			}
			_, err := s.reader().Get(t.Context(), shop)
			took := time.Since(start)
			if (err != nil || tt.want != "") && !fault.Is(err, tt.want) || s.requests.Load() != tt.requests || took < tt.atLeast || took > 10*time.Second {
				t.Errorf("%+v: %d requests in %v gave %v", tt, s.requests.Load(), took, err)
			}
		})
	}
}

func TestASilentTenantTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stub{handle: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}
		_, err := s.reader().Get(context.Background(), shop)
		expect(t, err, fault.UpstreamTimeout, "in time")
		_, err = send(t, xc.NewClient(settings(), s, "test"), approve(t, "prod"))
		expect(t, err, fault.UpstreamTimeout, "in time")
	})
}

func TestOnlyTheStartOfAHugeRefusalIsSearched(t *testing.T) {
	c := settings()
	c.MaxResponseBytes = 1 << 20
	s := &stub{handle: reply(500, strings.Repeat("\x00", 1<<19)+"A sentence far too late")}
	_, err := xc.NewClient(c, s, "test").Whoami(t.Context(), token)
	expect(t, err, fault.UpstreamError, "XC answered 500 for whoami")
}

//proves:tls transport: XC's certificate is always verified
//proves:redirect transport: No redirect is followed, so a token goes nowhere else
func TestOverARealConnection(t *testing.T) {
	whoami := func(c config.Config) error {
		user, err := connect(c).Whoami(t.Context(), token)
		if err == nil && user.Email != "ann@example.com" {
			t.Errorf("got %+v", user)
		}
		return err
	}
	var handle atomic.Pointer[http.HandlerFunc]
	c := serve(t, httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "APIToken "+rawToken || r.URL.Path == "/elsewhere" {
			t.Errorf("%s was asked with %v", r.URL, r.Header)
		}
		(*handle.Load())(w, r)
	})))
	answer := func(h http.HandlerFunc) error { handle.Store(&h); return whoami(c) }

	if err := answer(reply(200, `{"email":"ann@example.com"}`)); err != nil {
		t.Error(err)
	}
	expect(t, answer(reply(404, `{}`)), fault.UpstreamError, "F5XC_API_URL")
	expect(t, answer(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP), fault.UpstreamError, "redirects are not followed")
	expect(t, answer(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "{}")
	}), fault.ResponseInvalid, "cut short")
	start := time.Now()
	expect(t, answer(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "{"+strings.Repeat(" ", 1<<16))
		<-r.Context().Done() // a reply without end
	}), fault.ResponseTooLarge, "4096 bytes")
	if time.Since(start) >= c.Timeout {
		t.Error("the reply was read past the limit")
	}
	c.Roots = nil
	expect(t, whoami(c), fault.UpstreamUnreachable, "F5XC_MCP_CA_BUNDLE")
}

// Nothing is sent: net/http never proxies loopback, so a request could not tell.
func TestOnlyTheSettingChoosesAProxy(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	c := settings()
	for _, c.Proxy = range []*url.URL{nil, {Scheme: "http", Host: "127.0.0.1:2"}} {
		if got, err := xc.NewTransport(c).Proxy(&http.Request{URL: c.BaseURL}); got != c.Proxy || err != nil {
			t.Errorf("got %v, %v; want %v", got, err, c.Proxy)
		}
	}
}
