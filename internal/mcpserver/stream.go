package mcpserver

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStream serves one client, as over stdio, until it leaves or ctx ends. An
// apply in flight finishes first.
func (s *Server) ServeStream(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	transport := &stream{
		Transport: &mcp.IOTransport{Reader: in, Writer: out, MaxLineLength: maxMessageBytes},
		atEnd:     s.calls.endDialogs,
		owed:      map[jsonrpc.ID]bool{},
	}
	session, err := s.mcp.Connect(context.WithoutCancel(ctx), transport, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		s.calls.endReads()
		s.calls.wait()
		return session.Close()
	}
}

// A stream holds the end of its input back until every request is answered. The
// SDK would drop those answers, even that of a write which it then carries out.
type stream struct {
	mcp.Transport
	mcp.Connection
	atEnd func()

	mu      sync.Mutex
	owed    map[jsonrpc.ID]bool
	settled sync.WaitGroup
}

func (s *stream) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	s.Connection, err = s.Transport.Connect(ctx)
	return s, err
}

func (s *stream) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := s.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		s.owe(request.ID)
	}
	if errors.Is(err, io.EOF) {
		s.atEnd()
		s.settled.Wait()
	}
	return message, err
}

func (s *stream) Write(ctx context.Context, message jsonrpc.Message) error {
	err := s.Connection.Write(ctx, message)
	if response, ok := message.(*jsonrpc.Response); ok || err != nil {
		s.settle(func(id jsonrpc.ID) bool { return err != nil || id == response.ID })
	}
	return err
}

func (s *stream) Close() error {
	s.settle(func(jsonrpc.ID) bool { return true })
	return s.Connection.Close()
}

func (s *stream) owe(id jsonrpc.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.owed[id] { // the SDK answers an id that is in use only once
		s.owed[id] = true
		s.settled.Add(1)
	}
}

func (s *stream) settle(paid func(jsonrpc.ID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.owed {
		if paid(id) {
			delete(s.owed, id)
			s.settled.Done()
		}
	}
}
