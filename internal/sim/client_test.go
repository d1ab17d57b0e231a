package sim

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	lb       = catalog.HTTPLoadBalancer
	firewall = catalog.AppFirewall
)

// client speaks plain HTTP to a tenant.
type client struct {
	t *testing.T
	*Tenant
	transport   http.RoundTripper
	base, token string
}

func connect(t *testing.T, tenant *Tenant) client {
	return client{t, tenant, tenant.Transport(), "https://" + Host, Token}
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (c client) try(method, target, body string) (response, error) {
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.base+target, strings.NewReader(body))
	if err != nil {
		return response{}, err
	}
	req.Header.Set("Authorization", "APIToken "+c.token)
	rsp, err := c.transport.RoundTrip(req)
	if err != nil {
		return response{}, err
	}
	data, err := io.ReadAll(rsp.Body)
	return response{rsp.StatusCode, rsp.Header, data}, errors.Join(err, rsp.Body.Close())
}

// want sends op to "namespace/name?query" and fails unless the reply has the status.
func (c client) want(status int, op catalog.Op, target, body string) Doc {
	c.t.Helper()
	target, params, _ := strings.Cut(target, "?")
	namespace, name, _ := strings.Cut(target, "/")
	rsp, err := c.try(op.Method(), strings.TrimSuffix(op.Path(namespace, name)+"?"+params, "?"), body)
	if err != nil || rsp.status != status {
		c.t.Fatalf("%s %s %s: status %d, error %v, want %d\n%s", op, target, body, rsp.status, err, status, rsp.body)
	}
	return parse[Doc](c.t, string(rsp.body))
}

func (c client) ok(op catalog.Op, target, body string) Doc {
	c.t.Helper()
	return c.want(http.StatusOK, op, target, body)
}

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := decode([]byte(text), &v); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

// equal compares got with a JSON text.
func equal(t *testing.T, what string, got any, want string) {
	t.Helper()
	if diff := cmp.Diff(parse[any](t, want), clone(got)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// found compares the values under a dotted key with a list separated by spaces.
func found(t *testing.T, in any, key, want string) {
	t.Helper()
	if got := strings.Join(values(in, key), " "); got != want {
		t.Errorf("%s = %q, want %q", key, got, want)
	}
}

// unpack decodes the records of a page, each of which is a string of JSON.
func unpack(t *testing.T, page Doc, member string) []any {
	t.Helper()
	var docs []any
	for _, text := range page[member].([]any) {
		docs = append(docs, parse[Doc](t, text.(string)))
	}
	return docs
}
