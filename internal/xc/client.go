// Package xc is the only code that talks to a tenant. A [Reader] cannot write
// or leave the allowed namespaces, and a [Writer] sends only what was approved.
package xc

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	maxAttempts = 4
	firstPause  = 200 * time.Millisecond
)

// A Client reaches one tenant. It holds no token.
type Client struct {
	config    config.Config
	transport http.RoundTripper
	userAgent string
}

// NewClient returns a client that sends its requests through transport.
func NewClient(c config.Config, transport http.RoundTripper, userAgent string) *Client {
	return &Client{config: c, transport: transport, userAgent: userAgent}
}

// NewTransport obeys the settings alone, and not HTTPS_PROXY.
func NewTransport(c config.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyURL(c.Proxy),
		//guard:tls RootCAs: c.Roots => InsecureSkipVerify: true
		TLSClientConfig:     &tls.Config{RootCAs: c.Roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: c.Timeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
}

// Whoami asks XC who holds token.
func (c *Client) Whoami(ctx context.Context, token secret.Token) (identity.User, error) {
	var user identity.User
	err := c.read(ctx, token, request{op: catalog.Whoami, about: "whoami"}, &user)
	return user, err
}

type request struct {
	op              catalog.Op
	namespace, name string
	query           url.Values
	body            []byte
	// about names the thing in an error.
	about string
}

// read sends req, again after a 429 or 503 while time allows, and decodes the reply.
func (c *Client) read(ctx context.Context, token secret.Token, req request, into any) error {
	if req.op.Writes() {
		//guard:reader return errors.New("a write was => _ = errors.New("a write was
		return errors.New("a write was attempted as a read: " + string(req.op))
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for attempt := 1; ; attempt++ {
		data, err := c.send(ctx, token, req)
		if err == nil {
			return decodeReply(req, data, into)
		}
		refusal, ok := errors.AsType[*Refusal](err)
		if !ok || !refusal.transient() || attempt == maxAttempts {
			return err
		}
		pause := max(refusal.retryAfter, firstPause<<(attempt-1)) + rand.N(firstPause/2) //nolint:gosec // jitter
		if time.Until(deadline) < pause+firstPause {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

func decodeReply(req request, data []byte, into any) error {
	err := object.Decode(data, into)
	if err == nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && !isComplaint(data) {
		return nil
	}
	what := "not the JSON that was expected, or cut short"
	if looksLikeHTML(data) {
		what = "an HTML page, not JSON"
	}
	return fault.New(fault.ResponseInvalid, "XC's reply for %s is %s", req.about, what).
		Then("try again; if it persists, check the tenant's address and any proxy").Because(err)
}

// isComplaint recognises the short error that a gateway sends with status 200,
// which would decode as an empty list.
func isComplaint(data []byte) bool {
	const short = 1 << 10
	var reply struct{ Error, Message any }
	return len(data) < short && object.Decode(data, &reply) == nil && (!object.Unset(reply.Error) || !object.Unset(reply.Message))
}

// send makes one request. It uses the transport directly, so that no redirect
// is followed and the token goes nowhere else.
func (c *Client) send(ctx context.Context, token secret.Token, req request) (data []byte, err error) {
	method := req.op.Method()
	ctx, span := telemetry.Start(ctx, method+" "+req.op.Template(), trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", method),
		attribute.String("url.template", req.op.Template()),
		attribute.String("server.address", c.config.BaseURL.Hostname()),
	))
	defer func() { telemetry.End(span, err) }()

	address := c.config.BaseURL.String() + req.op.Path(req.namespace, req.name)
	if len(req.query) > 0 {
		address += "?" + req.query.Encode()
	}
	httpReq, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	if req.op.Writes() {
		// With it, net/http would send the body again after an HTTP/2 stream is reset.
		//guard:sent-once httpReq.GetBody = nil =>
		httpReq.GetBody = nil
	}
	httpReq.Header.Set("Authorization", "APIToken "+token.Reveal())
	httpReq.Header.Set("Accept", "application/json")
	httpReq.Header.Set("User-Agent", c.userAgent)
	if req.body != nil {
		httpReq.Header.Set("Content-Type", "application/json")
	}
	//guard:redirect c.transport.RoundTrip( => (&http.Client{Transport: c.transport}).Do(
	resp, err := c.transport.RoundTrip(httpReq)
	if err != nil {
		return nil, unreachable(ctx, req, err)
	}
	defer resp.Body.Close()
	span.SetAttributes(attribute.Int("http.response.status_code", resp.StatusCode))

	data, err = io.ReadAll(io.LimitReader(resp.Body, c.config.MaxResponseBytes+1))
	switch {
	case resp.StatusCode != http.StatusOK:
		return nil, newRefusal(resp, data[:min(len(data), maxRefusalBytes)], token).explain(req)
	case err != nil && ctx.Err() != nil:
		return nil, unreachable(ctx, req, err)
	case err != nil:
		return nil, fault.New(fault.ResponseInvalid, "XC's reply for %s was cut short", req.about).Then("try again").Because(err)
	case int64(len(data)) > c.config.MaxResponseBytes:
		return nil, fault.New(fault.ResponseTooLarge, "XC's reply for %s is over %d bytes", req.about, c.config.MaxResponseBytes).
			Then("ask for less, or raise F5XC_MCP_MAX_RESPONSE_BYTES")
	}
	return data, nil
}

func unreachable(ctx context.Context, req request, err error) error {
	if ctx.Err() != nil {
		return fault.New(fault.UpstreamTimeout, "XC did not answer in time for %s", req.about).Then("try again, or ask for less").Because(err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.UpstreamUnreachable, "XC's TLS certificate is not trusted").
			Then("behind a proxy that inspects TLS, set F5XC_MCP_CA_BUNDLE").Because(err)
	}
	return fault.New(fault.UpstreamUnreachable, "the connection to XC failed for %s", req.about).
		Then("try again; if it persists, check F5XC_TENANT, the network and F5XC_MCP_HTTPS_PROXY").Because(err)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseUint(value, 10, 16)
	return time.Duration(seconds) * time.Second
}
