package telemetry

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

const (
	protobuf = "application/x-protobuf"
	// firstPause comes before a batch is sent again, and doubles each time.
	firstPause = 2 * time.Second
	maxReply   = 4 << 10
)

// A collector takes spans over OTLP/HTTP. OpenTelemetry's own client for that would
// add all of gRPC to the dependencies.
type collector struct {
	url    string
	header http.Header
	// transport, unlike a client, follows no redirect, which would take the headers elsewhere.
	transport http.RoundTripper
}

func newCollector(c config.Config) *collector {
	header := http.Header{"User-Agent": {tracing.Service}}
	for name, value := range c.OTLPHeaders {
		header.Set(name, value.Reveal())
	}
	header.Set("Content-Type", protobuf)
	endpoint := *c.OTLPEndpoint
	endpoint.RawQuery = "" // settings go in headers, which are kept secret
	return &collector{url: endpoint.String(), header: header, transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: c.Roots, MinVersion: tls.VersionTLS12},
	}}
}

// TryCollector checks the configured collector, by sending it an empty batch.
func TryCollector(ctx context.Context, c config.Config) error { return newCollector(c).post(ctx, nil) }

func (*collector) Start(context.Context) error { return nil }
func (*collector) Stop(context.Context) error  { return nil }

// A busyError is temporary. after is the collector's Retry-After, if it sent one.
type busyError struct {
	error
	after time.Duration
}

// UploadTraces sends one batch, again and again while the collector is busy or unreachable,
// until the batcher's deadline ends ctx.
func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// On the wire, TracesData is the same as the service's request.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	for pause := firstPause; ; pause *= 2 {
		err := c.post(ctx, body)
		busy, ok := errors.AsType[busyError](err)
		if !ok {
			return err
		}
		select {
		case <-time.After(max(busy.after, pause+rand.N(pause))): //nolint:gosec // jitter, so that replicas do not retry together
		case <-ctx.Done():
			return err
		}
	}
}

func (c *collector) post(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = c.header
	resp, err := c.transport.RoundTrip(req)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted {
		return err
	}
	if err != nil {
		return busyError{error: err}
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply)) // the status says what became of the batch

	if resp.StatusCode/100 == 2 {
		return checkSuccess(resp.Header.Get("Content-Type"), reply)
	}
	err = fmt.Errorf("the collector answered %s: %q", resp.Status, c.withoutHeaders(string(reply)))
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 16) // 0 if absent, and our own pause then applies
		return busyError{error: err, after: time.Duration(seconds) * time.Second}
	}
	return err
}

// checkSuccess returns an error if a reply with status 2xx did not take all the spans.
func checkSuccess(contentType string, reply []byte) error {
	if strings.HasPrefix(contentType, "text/html") {
		return errors.New("the collector's address answered with a web page, as a sign-in proxy does")
	}
	// These are OTLP's field numbers: the first in a reply, and the others within that field.
	const (
		partialSuccess = 1
		rejectedSpans  = 1
		errorMessage   = 2
	)
	partial := field(reply, partialSuccess)
	rejected, _ := protowire.ConsumeVarint(field(partial, rejectedSpans))
	reason := field(partial, errorMessage)
	if contentType == protobuf && (rejected > 0 || len(reason) > 0) {
		return fmt.Errorf("the collector rejected %d spans: %q", rejected, reason)
	}
	return nil
}

// withoutHeaders masks each word of the headers' values, which a gateway may quote back.
func (c *collector) withoutHeaders(reply string) string {
	for name, values := range c.header {
		if name == "User-Agent" || name == "Content-Type" {
			continue
		}
		for word := range strings.FieldsSeq(values[0]) {
			reply = strings.ReplaceAll(reply, word, secret.Mask)
		}
	}
	return reply
}

// field returns the value of one field of a protobuf message, or nil.
func field(message []byte, want protowire.Number) []byte {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == want {
			value := message[protowire.SizeTag(number):size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			return value
		}
		message = message[size:]
	}
}
