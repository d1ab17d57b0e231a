// Package xc is the only code that talks to a tenant. A [Reader] cannot write
// or leave the allowed namespaces, and a [Writer] sends only what was approved.
package xc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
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
	// shortReply is more than any error that comes with status 200 has.
	shortReply = 4 << 10
)

// A Client reaches one tenant. It holds no token.
type Client struct {
	config    config.Config
	transport http.RoundTripper
	userAgent string
	waits     *waits
	budget    *budget
	kept      *kept
}

// NewClient returns a client that sends its requests through transport.
func NewClient(c config.Config, transport http.RoundTripper, userAgent string) *Client {
	return &Client{config: c, transport: transport, userAgent: userAgent, waits: newWaits(), budget: newBudget(), kept: new(kept)}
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

// read sends req and decodes the whole reply, all within one timeout.
func (c *Client) read(ctx context.Context, token secret.Token, req request, into any) error {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	return c.retry(ctx, token, req, func(body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, c.config.MaxResponseBytes+1))
		switch {
		case err != nil:
			return cutShort(ctx, req, err)
		case int64(len(data)) > c.config.MaxResponseBytes:
			return c.tooLarge(req)
		}
		if err := object.Decode(data, into); err != nil {
			return unexpected(req, err)
		}
		return nil
	})
}

// retry sends a read, and sends it again while time allows if XC was busy or an
// old connection turned out to be dead. consume is called at most once.
func (c *Client) retry(ctx context.Context, token secret.Token, req request, consume func(io.Reader) error) error {
	if req.op.Writes() {
		//guard:reader return errors.New("a write was => _ = errors.New("a write was
		return errors.New("a write was attempted as a read: " + string(req.op))
	}
	deadline := time.Now().Add(c.config.Timeout)
	if sooner, ok := ctx.Deadline(); ok && sooner.Before(deadline) {
		deadline = sooner
	}
	var failure error
	var pause time.Duration
	for attempt := range maxAttempts {
		if asked := c.waits.left(token, req.op); asked != nil && asked.Wait > pause {
			pause, failure = asked.Wait, asked.explain(req)
		}
		if pause > 0 {
			if time.Until(deadline) < pause+2*firstPause {
				return failure
			}
			select {
			case <-time.After(pause + rand.N(firstPause/2)): //nolint:gosec // jitter
			case <-ctx.Done():
				return unreachable(ctx, req, failure)
			}
		}
		consumed := false
		failure = c.send(ctx, token, req, func(body io.Reader) error {
			consumed = true
			return consume(body)
		})
		refusal, refused := errors.AsType[*Refusal](failure)
		switch {
		case consumed:
			return failure
		case refused && refusal.transient():
			c.waits.note(token, req.op, refusal)
			pause = firstPause << attempt
		case errors.Is(failure, errOldConnection):
			pause = 0
		default:
			return failure
		}
	}
	return failure
}

// send makes one request. It uses the transport directly, so that no redirect
// is followed and the token goes nowhere else. consume gets the body of a reply
// that is not a refusal and, for a read, starts as a JSON object.
func (c *Client) send(ctx context.Context, token secret.Token, req request, consume func(io.Reader) error) (err error) {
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
		return err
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
	resp, err := c.roundTrip(httpReq)
	if err != nil {
		return unreachable(ctx, req, err)
	}
	defer resp.Body.Close()
	span.SetAttributes(attribute.Int("http.response.status_code", resp.StatusCode))

	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalBytes)) // the status says enough
		return newRefusal(resp, body, token, req.op).explain(req)
	}
	body := bufio.NewReaderSize(resp.Body, shortReply)
	head, err := body.Peek(shortReply)
	switch {
	case err != nil && err != io.EOF: //nolint:errorlint // only a bare EOF is the end
		return cutShort(ctx, req, err)
	case isComplaint(head):
		refusal := newRefusal(resp, head, token, req.op)
		if refusal.quotaFull {
			return refusal.explain(req)
		}
		if !req.op.Writes() {
			return unexpected(req, nil)
		}
	case req.op.Writes(): // only reading the object back says what became of it
	case looksLikeHTML(head):
		return fault.New(fault.ResponseInvalid, "XC's reply for %s is an HTML page, not JSON", req.about).Then(checkAddress)
	case !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
		return unexpected(req, nil)
	}
	return consume(body)
}

// isComplaint recognises the short error that a gateway sends with status 200,
// which would decode as an empty list.
func isComplaint(head []byte) bool {
	var reply struct{ Error, Message, Code any }
	if len(head) >= shortReply || object.Decode(head, &reply) != nil {
		return false
	}
	return !object.Unset(reply.Error) || !object.Unset(reply.Message) || !object.Unset(reply.Code)
}

const checkAddress = "try again; if it persists, check the tenant's address and any proxy"

func unexpected(req request, cause error) error {
	return fault.New(fault.ResponseInvalid, "XC's reply for %s is not the JSON that was expected, or cut short", req.about).
		Then(checkAddress).Because(cause)
}

func cutShort(ctx context.Context, req request, cause error) error {
	if ctx.Err() != nil {
		return unreachable(ctx, req, cause)
	}
	return fault.New(fault.ResponseInvalid, "XC's reply for %s was cut short", req.about).Then("try again").Because(cause)
}

func (c *Client) tooLarge(req request) error {
	return fault.New(fault.ResponseTooLarge, "XC's reply for %s is over %d bytes", req.about, c.config.MaxResponseBytes).
		Then("ask for less, or raise F5XC_MCP_MAX_RESPONSE_BYTES")
}
