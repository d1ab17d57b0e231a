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

// streamList passes the items of a list to visit, and counts those that XC says it left out.
func (c *Client) streamList(ctx context.Context, token secret.Token, req request, visit func(listItem) error) (leftOut int, err error) {
	err = c.stream(ctx, token, req, func(reply *streamedReply, member string) error {
		switch member {
		case "items":
			return eachItem(reply, visit)
		case "errors":
			leftOut = 0 // drops the count of an earlier attempt
			return eachElement(reply.dec, func() error {
				leftOut++
				return reply.dec.SkipValue()
			})
		}
		return reply.dec.SkipValue()
	})
	return leftOut, err
}

// A memberReader consumes the value of one member of a reply.
type memberReader func(reply *streamedReply, member string) error

// stream decodes a reply as it arrives. It can be of any length, so the timeout is for each
// wait for more data, and the size limit is for each item that [eachItem] reads. The call's
// own deadline still ends it.
func (c *Client) stream(ctx context.Context, token secret.Token, req request, read memberReader) error {
	return c.retry(ctx, token, req, func(ctx context.Context, send sendFunc) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		watchdog := time.AfterFunc(c.config.Timeout, func() { cancel(context.DeadlineExceeded) })
		defer watchdog.Stop()
		return send(ctx, func(body io.Reader) error {
			watchdog.Stop()
			source := &watchedReader{body: body, watchdog: watchdog, timeout: c.config.Timeout, limit: c.config.MaxResponseBytes}
			return c.decodeStream(ctx, req, source, read)
		})
	})
}

// A streamedReply is the body of one attempt of [Client.stream].
type streamedReply struct {
	dec          *jsontext.Decoder
	source       *watchedReader
	maxItemBytes int64
	// canceled returns the error of the attempt's context.
	canceled func() error
	// visitErr is the error with which the visit function ended the reading.
	visitErr error
}

// eachItem reads an array, and passes its items to visit one by one.
func eachItem[Item any](reply *streamedReply, visit func(Item) error) error {
	return eachElement(reply.dec, func() error {
		var item Item
		if err := object.DecodeNext(reply.dec, &item); err != nil {
			return err
		}
		reply.source.limit = reply.dec.InputOffset() + reply.maxItemBytes
		reply.visitErr = visit(item)
		return cmp.Or(reply.visitErr, reply.canceled())
	})
}

func (c *Client) decodeStream(ctx context.Context, req request, source *watchedReader, read memberReader) error {
	reply := &streamedReply{dec: object.NewDecoder(source), source: source, maxItemBytes: c.config.MaxResponseBytes, canceled: ctx.Err}
	err := eachMember(reply.dec, func(member string) error { return read(reply, member) })
	if err == nil {
		err = expectEnd(reply.dec)
	}
	switch {
	case err == nil || reply.visitErr != nil:
		return reply.visitErr
	case errors.Is(err, errItemTooLarge):
		return c.tooLarge(req)
	case ctx.Err() != nil:
		return unreachable(ctx, req, err)
	}
	return unexpected(req, err)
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

// eachMember reads an object. read must consume the member's value.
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
			return nil
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

func expectEnd(dec *jsontext.Decoder) error {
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
