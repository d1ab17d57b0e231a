package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Remote is a shared server, as a user's command line reaches it.
type Remote struct {
	URL   *url.URL
	Token secret.Token
	// Roots is nil for the system's certificate authorities alone.
	Roots *x509.CertPool
}

// Passkeys is [service.Service.Passkeys].
func (r Remote) Passkeys(ctx context.Context) (service.Keyring, error) {
	return r.send(ctx, http.MethodGet, nil)
}

// PasskeyLink is [service.Service.PasskeyLink].
func (r Remote) PasskeyLink(ctx context.Context, change service.KeyChange) (service.Keyring, error) {
	return r.send(ctx, http.MethodPost, object.Encode(change))
}

// send makes one request of the server, with the user's token.
func (r Remote) send(ctx context.Context, method string, body []byte) (ring service.Keyring, err error) {
	request, err := http.NewRequestWithContext(ctx, method, r.URL.String()+keyringPath, bytes.NewReader(body))
	if err != nil {
		return ring, err
	}
	request.Header.Set(service.TokenHeader, r.Token.Reveal())
	client := &http.Client{
		Timeout:   time.Minute,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: r.Roots}, DisableKeepAlives: true},
		//guard:keyring-redirect http.ErrUseLastResponse => nil
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return ring, err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes))
	if err != nil {
		return ring, err
	}
	if response.StatusCode == http.StatusOK {
		err := object.Decode(data, &ring)
		if err == nil && ring.User != "" {
			return ring, nil
		}
	}
	var refusal problem
	if object.Decode(data, &refusal) == nil && refusal.Code != "" {
		return ring, refusal.asError()
	}
	return ring, fmt.Errorf("%s answered %d, and not as the approval page does; give the address in the server's F5XC_MCP_PUBLIC_URL", r.URL, response.StatusCode)
}

// asError returns the problem as an error. Its text comes from another server, so it is made safe for a terminal.
func (p problem) asError() error {
	clean := func(text string) string { return sanitize.Text(text, sanitize.MaxText) }
	return &fault.Error{Code: fault.Code(clean(string(p.Code))), What: clean(p.What), Next: clean(p.Next)}
}
