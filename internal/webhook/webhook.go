// Package webhook posts short messages to a chat's incoming webhook, in the form that Slack
// and Mattermost take. Posting never waits, and the webhook's URL is in no log or error:
// whoever has it can write to the channel.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	// maxQueued bounds the messages that wait for a slow webhook. Later ones are dropped.
	maxQueued = 256
	// A message is tried again only if the webhook answers 429 or 5xx.
	maxAttempts    = 3
	retryPause     = 5 * time.Second
	attemptTimeout = 10 * time.Second
	// closeGrace is how long a server that stops waits for its last messages.
	closeGrace = 2 * time.Second
)

// A Sender posts messages in the background, one at a time and in order.
type Sender struct {
	url    secret.Token
	client *http.Client
	log    *slog.Logger

	queue chan string
	// Close closes closing. finished is closed once the last message has been sent or dropped.
	closing  chan struct{}
	finished chan struct{}
	abort    context.CancelFunc
}

// Start returns a sender, which works until Close.
func Start(url secret.Token, transport http.RoundTripper, log *slog.Logger) *Sender {
	ctx, abort := context.WithCancel(context.Background())
	client := &http.Client{
		Transport: transport,
		Timeout:   attemptTimeout,
		//guard:webhook-redirect http.ErrUseLastResponse => nil
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s := &Sender{
		url: url, client: client, log: log,
		queue: make(chan string, maxQueued), closing: make(chan struct{}), finished: make(chan struct{}), abort: abort,
	}
	go s.run(ctx)
	return s
}

// Post queues a message. Whatever a user wrote in it must have been through [Literal].
func (s *Sender) Post(text string) {
	select {
	case s.queue <- text:
	default:
		s.warn("too many are waiting for the webhook")
	}
}

// Close gives the queued messages a moment, and drops those that are left.
func (s *Sender) Close() error {
	close(s.closing)
	giveUp := time.AfterFunc(closeGrace, s.abort)
	<-s.finished
	giveUp.Stop()
	s.abort()
	s.client.CloseIdleConnections()
	return nil
}

func (s *Sender) run(ctx context.Context) {
	defer close(s.finished)
	for {
		select {
		case text := <-s.queue:
			s.deliver(ctx, text)
		case <-s.closing:
			for len(s.queue) > 0 && ctx.Err() == nil {
				s.deliver(ctx, <-s.queue)
			}
			return
		}
	}
}

func (s *Sender) deliver(ctx context.Context, text string) {
	for attempt := 1; ; attempt++ {
		status, err := s.post(ctx, text)
		if err != nil {
			//guard:webhook-url describe(err) => err.Error()
			s.warn(describe(err))
			return
		}
		if status/100 == 2 {
			return
		}
		temporary := status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
		if !temporary || attempt == maxAttempts {
			s.warn(fmt.Sprintf("the webhook answered %d", status))
			return
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
	}
}

func (s *Sender) post(ctx context.Context, text string) (status int, err error) {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
	}{text})
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.Reveal(), bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	_ = response.Body.Close() // only the status matters
	return response.StatusCode, nil
}

// describe returns a text for an error that is safe to log. The error's own text quotes the URL or its host.
func describe(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return "the webhook's certificate is not trusted; see F5XC_MCP_CA_BUNDLE"
	case errors.Is(err, context.DeadlineExceeded):
		return "the webhook did not answer in time"
	case errors.Is(err, context.Canceled):
		return "the server is stopping"
	default:
		return "the webhook cannot be reached"
	}
}

func (s *Sender) warn(reason string) {
	s.log.Warn("a message for F5XC_MCP_NOTIFY_URL was not delivered", "reason", reason)
}

// escapeSlack is what Slack asks for. Without it, <!channel> would notify everyone even in code.
var escapeSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Literal returns text as inline code, in which a chat makes no mention, link or markup of it.
func Literal(text string) string {
	oneLine := strings.Map(func(r rune) rune {
		if r == '`' || !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
	return "`" + escapeSlack.Replace(strings.TrimSpace(oneLine)) + "`"
}
