package xc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var errItemTooLarge = errors.New("an item is over the limit")

// stream passes the items of a list to visit, and counts those that XC says it left
// out. A list can be of any length, so the timeout is for each wait for more data,
// and the size limit is for each item. The call's own deadline still ends it.
func (c *Client) stream(ctx context.Context, token secret.Token, req request, visit func(listItem) error) (leftOut int, err error) {
	err = c.retry(ctx, token, req, func(ctx context.Context, send sendFunc) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		watchdog := time.AfterFunc(c.config.Timeout, func() { cancel(context.DeadlineExceeded) })
		defer watchdog.Stop()
		return send(ctx, func(body io.Reader) (err error) {
			watchdog.Stop()
			source := &watchedReader{body: body, watchdog: watchdog, timeout: c.config.Timeout, limit: c.config.MaxResponseBytes}
			leftOut, err = c.decodeList(ctx, req, source, visit)
			return err
		})
	})
	return leftOut, err
}

// decodeList reads the body of a list for [Client.stream].
func (c *Client) decodeList(ctx context.Context, req request, source *watchedReader, visit func(listItem) error) (leftOut int, err error) {
	dec := object.NewDecoder(source)
	var visitErr error
	readItem := func() error {
		var item listItem
		if err := object.DecodeNext(dec, &item); err != nil {
			return err
		}
		source.limit = dec.InputOffset() + c.config.MaxResponseBytes
		visitErr = visit(item)
		return cmp.Or(visitErr, ctx.Err())
	}
	err = eachMember(dec, func(name string) error {
		switch name {
		case "items":
			return eachElement(dec, readItem)
		case "errors":
			return eachElement(dec, func() error {
				leftOut++
				return dec.SkipValue()
			})
		}
		return dec.SkipValue()
	})
	switch {
	case err == nil || visitErr != nil:
		return leftOut, visitErr
	case errors.Is(err, errItemTooLarge):
		return leftOut, c.tooLarge(req)
	case ctx.Err() != nil:
		return leftOut, unreachable(ctx, req, err)
	}
	return leftOut, unexpected(req, err)
}

// A watchedReader runs the watchdog only while it waits for XC, and reads no further than limit.
type watchedReader struct {
	body        io.Reader
	watchdog    *time.Timer
	timeout     time.Duration
	read, limit int64
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.read > r.limit {
		return 0, errItemTooLarge
	}
	r.watchdog.Reset(r.timeout)
	defer r.watchdog.Stop()
	room := r.limit + 1 - r.read
	n, err := r.body.Read(p[:min(int64(len(p)), room)])
	r.read += int64(n)
	return n, err
}

// eachMember reads the one object that is all of dec's input. read must consume the member's value.
func eachMember(dec *jsontext.Decoder, read func(name string) error) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		if name.Kind() == '}' {
			break
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
	if _, err := dec.ReadToken(); err != io.EOF { //nolint:errorlint // only a bare EOF is the end
		return errors.Join(errors.New("the reply goes on after its end"), err)
	}
	return nil
}

// eachElement reads an array, or null. read must consume the element.
func eachElement(dec *jsontext.Decoder, read func() error) error {
	start, err := dec.ReadToken()
	if err != nil || start.Kind() == 'n' {
		return err
	}
	if start.Kind() != '[' {
		return errors.New("a list is not an array")
	}
	for dec.PeekKind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}
