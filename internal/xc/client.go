// Package xc is the only code that talks to a tenant. A [Reader] cannot write
// or leave the allowed namespaces, and a [Writer] sends only what was approved.
//
// An endpoint is one operation of XC's API, such as "get a load balancer", in any
// namespace. XC limits the rate of requests to each, so every request first waits
// for its turn in that endpoint's queue. A refusal is a reply that reports an error.
// A scan is work that holds something in memory for every object of a namespace.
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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// maxFailures is how often a read may meet a 502, a 503 or a dead connection. A 429 does not count.
	maxFailures = 4
	// firstBackoff is the pause after the first 502 or 503. It doubles with each.
	firstBackoff = 200 * time.Millisecond
	// shortReply is more than any error that comes with status 200 has.
	shortReply = 4 << 10
)

// A Client reaches one tenant. It holds no token.
type Client struct {
	config    config.Config
	transport http.RoundTripper
	userAgent string
	pacer     *pacer
	budget    *budget
	cache     *resultCache
}

// NewClient returns a client that sends its requests through transport.
func NewClient(c config.Config, transport http.RoundTripper, userAgent string) *Client {
	return &Client{config: c, transport: transport, userAgent: userAgent, pacer: newPacer(), budget: newBudget(), cache: new(resultCache)}
}

// Whoami asks XC who holds token. It takes one timeout at most, waits included,
// because the caller is not yet known to be a user.
func (c *Client) Whoami(ctx context.Context, token secret.Token) (identity.User, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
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
	// call tells the requests of one tool call from those of another, which take turns.
	call *Reader
}

// read sends req and decodes the whole reply. Each attempt has one timeout.
func (c *Client) read(ctx context.Context, token secret.Token, req request, into any) error {
	return c.retry(ctx, token, req, func(ctx context.Context, send sendFunc) error {
		ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
		defer cancel()
		return send(ctx, func(body io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(body, c.config.MaxResponseBytes+1))
			if err != nil {
				return cutShort(ctx, req, err)
			}
			if int64(len(data)) > c.config.MaxResponseBytes {
				return c.tooLarge(req)
			}
			if err := object.Decode(data, into); err != nil {
				return unexpected(req, err)
			}
			return nil
		})
	})
}

// A sendFunc makes one request, and gives the body of a good reply to consume.
type sendFunc func(ctx context.Context, consume func(io.Reader) error) error

// retry waits for a read's turn and calls attempt, which sets its own timeout and
// sends. It does so again after any 429, and a few times after a 502, a 503 or on a
// connection that had died. It never does once a reply has been consumed.
func (c *Client) retry(ctx context.Context, token secret.Token, req request, attempt func(context.Context, sendFunc) error) (failure error) {
	defer func() { req.call.rememberFailure(failure) }()
	if req.op.Writes() {
		//guard:reader return errors.New("a write was => _ = errors.New("a write was
		return errors.New("a write was attempted as a read: " + string(req.op))
	}
	waiting, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	queue := c.pacer.queue(req.op)
	consumed := false
	send := func(ctx context.Context, consume func(io.Reader) error) error {
		return queue.observe(token, func() error {
			return c.exchange(ctx, token, req, func(body io.Reader) error {
				consumed = true
				return consume(body)
			})
		})
	}
	failures := 0
	for {
		if err := queue.await(waiting, token, req); err != nil {
			return err
		}
		err := func() error {
			defer queue.release() // also if the reply's consumer panics
			return attempt(ctx, send)
		}()

		refusal, refused := errors.AsType[*Refusal](err)
		switch {
		case consumed:
			if req.call != nil {
				req.call.answered.Add(1)
			}
			return err
		case refused && refusal.RateLimited():
			continue
		case failures == maxFailures-1:
			return err
		case refused && refusal.transient() && refusal.Wait < c.config.Timeout:
			backoff := firstBackoff << failures
			jitter := rand.N(firstBackoff / 2) //nolint:gosec // it need not be unpredictable
			select {
			case <-time.After(backoff + jitter):
			case <-ctx.Done():
				return unreachable(ctx, req, err)
			}
		case !errors.Is(err, errOldConnection):
			return err
		}
		failures++
	}
}

// send makes one request without waiting for a turn, and lets the pacer learn from the answer.
func (c *Client) send(ctx context.Context, token secret.Token, req request, consume func(io.Reader) error) error {
	return c.pacer.queue(req.op).observe(token, func() error { return c.exchange(ctx, token, req, consume) })
}

// exchange makes one request. It uses the transport directly, so that no redirect
// is followed and the token goes nowhere else. consume gets the body of a reply
// that is not a refusal and, for a read, starts as a JSON object.
func (c *Client) exchange(ctx context.Context, token secret.Token, req request, consume func(io.Reader) error) (err error) {
	method := req.op.Method()
	ctx, span := tracing.Start(ctx, method+" "+req.op.Template(), trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", method),
		attribute.String("url.template", req.op.Template()),
		attribute.String("server.address", c.config.BaseURL.Hostname()),
	))
	defer func() { tracing.End(span, err) }()

	address := c.config.BaseURL.String() + req.op.Path(req.namespace, req.name)
	if len(req.query) > 0 {
		address += "?" + req.query.Encode()
	}
	httpReq, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(req.body))
	if err != nil {
		return err
	}
	if req.op.Writes() {
		// With GetBody set, net/http would send the body again after an HTTP/2 stream is reset.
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
	case isErrorBody(head):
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

// isErrorBody recognises the short error that a gateway sends with status 200,
// which would decode as an empty list.
func isErrorBody(head []byte) bool {
	var reply struct{ Error, Message, Code any }
	if len(head) >= shortReply || object.Decode(head, &reply) != nil {
		return false
	}
	return !object.Unset(reply.Error) || !object.Unset(reply.Message) || !object.Unset(reply.Code)
}

const checkAddress = "try again; if it persists, check the tenant's address and any proxy"

// unexpected is the error for a reply of the wrong shape. cause may be nil.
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
