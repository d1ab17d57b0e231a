package sim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Transport serves every request from the tenant, in process, whatever host it names.
func (t *Tenant) Transport() http.RoundTripper { return transport{t} }

type transport struct{ handler http.Handler }

func (tr transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	inbound := req.Clone(ctx)
	if inbound.Body == nil {
		inbound.Body = http.NoBody
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, inbound.Body.Close())
	}
	w := &wire{header: http.Header{}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { _ = inbound.Body.Close() }()
		w.serve(tr.handler, inbound)
	}()
	select {
	case <-ctx.Done():
	case <-done:
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if w.status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{
		Status: fmt.Sprintf("%d %s", w.status, http.StatusText(w.status)), StatusCode: w.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: w.header, Body: io.NopCloser(w), ContentLength: -1, Request: req,
	}, nil
}

// wire stands for the connection: the handler writes to it, then the client reads.
type wire struct {
	header  http.Header
	status  int
	body    bytes.Buffer
	dropped bool
}

func (w *wire) serve(h http.Handler, r *http.Request) {
	defer func() {
		p := recover()
		err, _ := p.(error)
		w.dropped = errors.Is(err, http.ErrAbortHandler)
		if p != nil && !w.dropped {
			panic(p)
		}
	}()
	h.ServeHTTP(w, r)
}

func (w *wire) Header() http.Header         { return w.header }
func (w *wire) WriteHeader(status int)      { w.status = status }
func (w *wire) Write(p []byte) (int, error) { return w.body.Write(p) }

func (w *wire) Read(p []byte) (int, error) {
	if w.dropped && w.body.Len() == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return w.body.Read(p)
}
