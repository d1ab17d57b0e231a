package xc_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var current = object.Form{Ref: shop, Version: "7", Doc: object.Doc{"spec": object.Doc{}}}

// approve confirms a change of current that a store claims is for namespace.
func approve(t *testing.T, namespace string) plan.Approval {
	t.Helper()
	p, err := plan.New(plan.Batch{Drafts: []plan.Draft{{Base: current, After: object.Doc{"spec": object.Doc{"blocking": object.Doc{}}}}}}, identity.User{}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	p.Steps[0].Target.Namespace = namespace
	approvals := plan.Approvals{Store: store.NewMemory(), Passkeys: passkey.NewRegistry(new(passkey.Memory), new(passkey.Memory), nil)}
	owner := plan.PersonOf(identity.User{})
	yes := plan.Answer{Nonce: p.Challenge(), Action: "accept", ObjectName: "shop"}
	err = errors.Join(approvals.Add(t.Context(), p, owner, nil, func() error { return nil }), approvals.Answer(t.Context(), p, owner, yes, nil))
	if err != nil {
		t.Fatal(err)
	}
	attempt, err := approvals.Begin(t.Context(), p, owner, func(plan.ApprovalStatus) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	return attempt.Approval
}

func send(t *testing.T, c *xc.Client, approval plan.Approval) (bool, error) {
	t.Helper()
	return c.Writer().Send(t.Context(), c.Reader(token), approval, current)
}

//proves:two-settings scope: Writes need both settings
func TestAWriterNeedsBothSettings(t *testing.T) {
	for _, mode := range []bool{true, false} {
		c := settings()
		c.WriteMode, c.EnableWrites = mode, !mode
		if xc.NewClient(c, nil, "test").Writer() != nil {
			t.Errorf("there is a writer with %+v", c)
		}
	}
}

//proves:single-request confirmation: One approval releases one request
//proves:resource-version overwrite: The PUT carries `resource_version`
func TestOnlyAFreshApprovalForAWritableObjectIsSent(t *testing.T) {
	s := &stub{handle: func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		const want = `PUT /api/config/namespaces/prod/app_firewalls/shop {"metadata":null,"spec":{"blocking":{}},"resource_version":"7"}`
		if got := r.Method + " " + r.URL.Path + " " + string(body); got != want {
			t.Errorf("got %s", got)
		}
	}}
	c, used := xc.NewClient(settings(), s, "test"), approve(t, "prod")
	if sent, err := send(t, c, used); !sent || err != nil {
		t.Fatal(sent, err)
	}
	for approval, want := range map[plan.Approval]fault.Code{
		used: fault.ConfirmationRequired, {}: fault.ConfirmationRequired,
		approve(t, "dev"): fault.NamespaceForbidden, approve(t, "shared"): fault.NamespaceProtected,
	} {
		sent, err := send(t, c, approval)
		if expect(t, err, want, ""); sent || s.requests.Load() != 1 {
			t.Errorf("it was sent despite %s", want)
		}
	}
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"429":                         reply(429, ""),
		"503":                         reply(503, ""),
		"a redirect":                  http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP,
		"a reused connection is lost": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		var writes atomic.Int32
		c := connect(serve(t, httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				reply(200, "{}")(w, r)
				return
			}
			writes.Add(1)
			handle(w, r)
		}))))
		if _, err := c.Whoami(t.Context(), token); err != nil {
			t.Fatal(err)
		}
		if sent, err := send(t, c, approve(t, "prod")); !sent || err == nil || writes.Load() != 1 {
			t.Errorf("%s: %d writes, sent = %v, %v", name, writes.Load(), sent, err)
		}
	}
}

//proves:resent-only-after-429 overwrite: An approval releases a request again only after a 429
func TestOnlyA429LeavesARequestUnspent(t *testing.T) {
	for _, status := range []int{400, 409, 429, 500, 502, 503} {
		c := xc.NewClient(settings(), &stub{handle: reply(status, "")}, "test")
		approval := approve(t, "prod")
		_, _ = send(t, c, approval)
		if sentAgain, _ := send(t, c, approval); sentAgain != (status == 429) {
			t.Errorf("after a %d, sent again is %t", status, sentAgain)
		}
	}
}

func TestARefusalSaysWhatBecameOfTheWrite(t *testing.T) {
	for _, tt := range []struct {
		status           int
		body             string
		final, overtaken bool
	}{
		{400, "{}", true, false},
		{404, "{}", true, true},
		{404, "<html>", true, false},
		{409, "{}", true, true},
		{307, "", false, false},
		{408, "", false, false},
		{500, "{}", false, false},
	} {
		_, err := send(t, xc.NewClient(settings(), &stub{handle: reply(tt.status, tt.body)}, "test"), approve(t, "prod"))
		if r, ok := errors.AsType[*xc.Refusal](err); !ok || r.Final() != tt.final || r.VersionConflict() != tt.overtaken {
			t.Errorf("%+v gave %v", tt, err)
		}
	}
}

// net/http repeats a request whose stream is reset, even once its body has left.
//
//proves:sent-once overwrite: A write is never sent twice, even after an HTTP/2 reset
func TestAWriteIsNotRepeatedAfterAnHTTP2Reset(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			framer := http2.NewFramer(conn, conn)
			for err := framer.WriteSettings(); err == nil; {
				var frame http2.Frame
				frame, err = framer.ReadFrame()
				if data, ok := frame.(*http2.DataFrame); ok && data.StreamEnded() {
					if writes.Add(1) > 1 {
						return
					}
					err = framer.WriteRSTStream(data.StreamID, http2.ErrCodeRefusedStream)
				}
			}
		},
	}
	c := connect(serve(t, server))
	defer server.CloseClientConnections()
	if sent, err := send(t, c, approve(t, "prod")); !sent || err == nil || writes.Load() != 1 {
		t.Errorf("%d writes, sent = %v, %v", writes.Load(), sent, err)
	}
}
