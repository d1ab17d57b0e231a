package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// A gate admits only requests with the token of an XC user, before any MCP state exists.
type gate struct {
	service *service.Service
	// handler chooses the SDK's handler for a request whose body has been read.
	handler func(r *http.Request, body []byte) http.Handler
	open    openRequests
	// Each request holds a read lock. A WaitGroup would not do, since requests may arrive during wait.
	serving sync.RWMutex
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.serving.RLock()
	defer g.serving.RUnlock()
	settings := g.service.Config()
	token, tokenErr := tokenOf(r.Header)
	caller := service.Remote(token, addressOf(r, settings.AddressHeader))
	reason, setting := checkOrigin(settings, r)
	if reason != "" {
		err := fault.New(fault.Unauthenticated, "the request's Host or Origin is not accepted").Then("the server's operator can add it to %s", setting)
		g.refuse(w, service.Refusal{Caller: caller, Err: err, HTTPStatus: http.StatusForbidden, Reason: reason})
		return
	}
	answered := allowBrowser(w, r)
	if answered {
		return
	}
	if tokenErr != nil {
		g.refuse(w, service.Refusal{Caller: caller, Err: tokenErr, HTTPStatus: http.StatusUnauthorized, Reason: "token_malformed"})
		return
	}
	caller, err := g.service.Identify(r.Context(), caller)
	//guard:token-first err != nil => err != nil && !token.Empty()
	if err != nil {
		g.refuse(w, service.Refusal{Caller: caller, Err: err, HTTPStatus: statusOf(err)})
		return
	}
	user := caller.User().Key()
	if !g.open.enter(user) {
		g.refuse(w, service.Refusal{Caller: caller, Err: errTooManyRequests, HTTPStatus: http.StatusTooManyRequests})
		return
	}
	defer g.open.leave(user)
	body, status, err := readBody(w, r)
	if err != nil {
		g.refuse(w, service.Refusal{Caller: caller, Err: err, HTTPStatus: status})
		return
	}
	g.serve(caller, w, r, body)
}

// wait returns once the requests in flight have been answered and audited.
func (g *gate) wait() {
	g.serving.Lock()
	defer g.serving.Unlock()
}

// addressOf believes a header only if the operator has named it, and then only its last
// item: the proxy added that one, and the caller may have made up the others.
func addressOf(r *http.Request, header string) netip.Addr {
	//guard:address-header r.Header.Values(header) => r.Header.Values("X-Forwarded-For")
	items := strings.Join(r.Header.Values(header), ",")
	last := strings.TrimSpace(items[strings.LastIndexByte(items, ',')+1:])
	if address, err := netip.ParseAddr(last); err == nil {
		return address.Unmap().WithZone("")
	}
	peer, err := netip.ParseAddrPort(last)
	if err != nil {
		peer, _ = netip.ParseAddrPort(r.RemoteAddr) // the listener is TCP
	}
	return peer.Addr().Unmap().WithZone("")
}

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, status int, err error) {
	body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, http.StatusRequestEntityTooLarge, fault.Invalid("the request is over %d bytes", maxMessageBytes).Then("send less")
	}
	if err != nil {
		return nil, http.StatusBadRequest, fault.Invalid("the request's body did not arrive whole").Then("send it again")
	}
	body = trim(body)
	if batchTooLong(body) {
		return nil, http.StatusRequestEntityTooLarge, fault.Invalid("a batch may hold %d messages", maxBatch).Then("send them one by one")
	}
	return body, 0, nil
}

// serve binds the request, and any session that it opens, to its caller. The SDK
// does that only for a bearer token, so it gets a placeholder.
func (g *gate) serve(caller service.Caller, w http.ResponseWriter, r *http.Request, body []byte) {
	from := &arrival{caller: caller, network: "tcp", listening: context.Background()}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer verified")
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	verified := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) { return from.tokenInfo(), nil }
	reply := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
	withCaller := auth.RequireBearerToken(verified, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})
	withCaller(g.handler(r, body)).ServeHTTP(reply, r)
	g.auditRejected(r.Context(), from, body, reply.status)
}

// auditRejected audits the requests that the SDK rejected without passing them on.
func (g *gate) auditRejected(ctx context.Context, from *arrival, body []byte, status int) {
	if status == http.StatusForbidden {
		err := fault.New(fault.Unauthenticated, "the session is another user's")
		_ = g.service.Refuse(service.Refusal{Caller: from.caller, Err: err, HTTPStatus: status, Reason: "foreign_session"})
		return
	}
	served := int(from.calls.Load())
	allServed := served == 1 && body[0] != '['
	mayStillRun := ctx.Err() != nil // its client left without waiting
	if allServed || mayStillRun || (status != http.StatusOK && status != http.StatusBadRequest) {
		return
	}
	calls := parseFrame(body).calls()
	for _, m := range calls[min(served, len(calls)):] {
		if served > 0 {
			m = message{} // it is not known which calls of the batch were not served
		}
		g.service.Reject(ctx, from.request(m.tool()))
	}
	if len(calls) == 0 && status == http.StatusBadRequest {
		_ = g.service.Refuse(service.Refusal{Caller: from.caller, Err: fault.Invalid("the request is malformed"), HTTPStatus: status})
	}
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

func (g *gate) refuse(w http.ResponseWriter, refusal service.Refusal) {
	failure := g.service.Refuse(refusal)
	switch refusal.HTTPStatus {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", TokenHeader)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter().Seconds()))))
	}
	http.Error(w, failure.Error(), refusal.HTTPStatus)
}

// A statusRecorder remembers the status of a reply.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (w *statusRecorder) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the SDK flush the events of a stream.
func (w *statusRecorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }
