package webhook_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/webhook"
)

const address = "https://hooks.example.com/services/hunter2"

// A chat answers in place of the network.
type chat func(*http.Request) (*http.Response, error)

func (c chat) RoundTrip(r *http.Request) (*http.Response, error) { return c(r) }

// answering names another address in each reply, at which every message is taken.
func answering(status int) chat {
	return func(r *http.Request) (*http.Response, error) {
		if r.URL.String() != address {
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		}
		return &http.Response{StatusCode: status, Header: http.Header{"Location": {address + "/elsewhere"}}, Body: http.NoBody}, nil
	}
}

func silent(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

//proves:webhook-url secrets: The webhook's URL is in no log
//proves:webhook-redirect secrets: A message follows no redirect
func TestAFailureIsLoggedWithoutTheURL(t *testing.T) {
	unreachable := func(r *http.Request) (*http.Response, error) { return nil, errors.New("lookup " + r.URL.Host) }
	for _, c := range []struct {
		chat     chat
		requests int
		logged   string
	}{
		{answering(http.StatusOK), 1, ""},
		{answering(http.StatusTemporaryRedirect), 1, "answered 307"},
		{answering(http.StatusNotFound), 1, "answered 404"},
		{answering(http.StatusTooManyRequests), 3, "answered 429"},
		{answering(http.StatusServiceUnavailable), 3, "answered 503"},
		{silent, 1, "did not answer in time"},
		{unreachable, 1, "cannot be reached"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			requests := 0
			counting := chat(func(r *http.Request) (*http.Response, error) {
				requests++
				return c.chat(r)
			})
			sender := webhook.Start(secret.New(address), counting, slog.New(slog.NewTextHandler(&log, nil)))
			sender.Post("hello")
			time.Sleep(time.Minute)
			_ = sender.Close()
			leaks := strings.Contains(log.String(), "hunter2") || strings.Contains(log.String(), "example.com")
			if leaks || requests != c.requests || !strings.Contains(log.String(), c.logged) || (c.logged == "") != (log.Len() == 0) {
				t.Errorf("want %d requests and %q, got %d and %q", c.requests, c.logged, requests, &log)
			}
		})
	}
}

func TestASilentWebhookHoldsUpNeitherPostsNorTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender := webhook.Start(secret.New(address), chat(silent), slog.New(slog.DiscardHandler))
		start := time.Now()
		for range 1000 {
			sender.Post("hello")
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("posting took %s", waited)
		}
		_ = sender.Close()
		if waited := time.Since(start); waited > 2*time.Second {
			t.Errorf("stopping took %s", waited)
		}
		sender.Post("too late")
	})
}

func TestQueuedMessagesArriveInOrderBeforeTheStop(t *testing.T) {
	var bodies []string
	recording := chat(func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, r.Header.Get("Content-Type")+" "+string(body))
		return answering(http.StatusOK)(r)
	})
	sender := webhook.Start(secret.New(address), recording, slog.New(slog.DiscardHandler))
	sender.Post("one")
	sender.Post(`"two"`)
	_ = sender.Close()
	if want := []string{`application/json {"text":"one"}`, `application/json {"text":"\"two\""}`}; !slices.Equal(bodies, want) {
		t.Errorf("got %q", bodies)
	}
}

func TestLiteralTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"jörg@example.com":                 "`jörg@example.com`",
		"<!channel> & <https://x.test|go>": "`&lt;!channel&gt; &amp; &lt;https://x.test|go&gt;`",
		"a` @here `b\n*c*\u202e":           "`a  @here  b *c*`",
	} {
		if got := webhook.Literal(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
