package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// ServeStream serves one client, as over stdio, until it leaves or ctx ends. An
// apply in flight finishes first.
func (s *Server) ServeStream(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	conn := newStream(s.service, in, out)
	defer conn.Close() //nolint:errcheck // it never fails
	session, err := s.mcp.Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	const noGrace = 0 // the one client is leaving too
	s.service.Stop(noGrace)
	select {
	case <-conn.allAnswered():
	case <-time.After(finalReplyTime):
	}
	return nil
}

// A stream is MCP's stdio transport. The SDK's own transport ends the session at the first line
// that it cannot read, and at the end of input drops the answers that it has yet to send,
// even that of a write which it then carries out.
type stream struct {
	service *service.Service
	in      io.ReadCloser
	out     io.WriteCloser

	incoming chan jsonrpc.Message
	// listening is cancelled at the end of the input. open is cancelled by Close.
	listening, open     context.Context
	endInput, endStream context.CancelFunc
	// inputErr is set before incoming is closed.
	inputErr error

	writing sync.Mutex

	mu      sync.Mutex
	pending map[jsonrpc.ID]pendingRequest
	// unsent counts the replies that are due. When it falls to 0, the channels in waiting are closed.
	unsent  int
	waiting []chan struct{}
}

// A pendingRequest is one that the SDK has yet to answer.
type pendingRequest struct {
	message
	arrival *arrival
	reply   *reply
}

// A reply is the line that answers one frame.
type reply struct {
	batch   bool
	answers [][]byte
	// missing counts the parts that it still waits for.
	missing int
}

func newStream(svc *service.Service, in io.ReadCloser, out io.WriteCloser) *stream {
	s := &stream{service: svc, in: in, out: out, incoming: make(chan jsonrpc.Message), pending: map[jsonrpc.ID]pendingRequest{}}
	s.open, s.endStream = context.WithCancel(context.Background())
	s.listening, s.endInput = context.WithCancel(s.open)
	return s
}

// Connect starts a goroutine that reads the input for Read, since nothing interrupts a read of stdin.
func (s *stream) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		defer close(s.incoming)
		lines := bufio.NewReader(s.in)
		for s.inputErr == nil && s.open.Err() == nil {
			var f frame
			f, s.inputErr = readFrame(lines)
			s.accept(f)
		}
		s.endInput()
		select {
		case <-s.allAnswered():
		case <-s.open.Done():
		}
	}()
	return s, nil
}

func (s *stream) SessionID() string { return "" }

func (s *stream) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case decoded, ok := <-s.incoming:
		if ok {
			return decoded, nil
		}
		if s.open.Err() == nil {
			return nil, s.inputErr
		}
	case <-s.open.Done():
	}
	return nil, io.EOF
}

// accept hands a frame's valid messages to the SDK, and answers the others.
func (s *stream) accept(f frame) {
	// The reply also waits for this function, so that it is not sent before it is complete.
	r := &reply{batch: f.batch, missing: 1}
	s.mu.Lock()
	s.unsent++
	s.mu.Unlock()
	var problems [][]byte
	for _, m := range f.messages {
		request := pendingRequest{message: m, arrival: &arrival{caller: s.service.Local(), network: "pipe", listening: s.listening}, reply: r}
		if m.problem == nil && m.id.IsValid() && !s.track(request) {
			// With its id, the error would be taken for the other request's.
			m.id = jsonrpc.ID{}
			m.problem = invalid("a request with this id is still being answered; give each its own")
		}
		if m.method == callMethod && (m.problem != nil || !m.id.IsValid()) {
			s.service.Reject(s.open, request.arrival.request(m.tool()))
		}
		if m.problem != nil {
			problems = append(problems, encodeProblem(m.id, m.problem))
			continue
		}
		if decoded, ok := m.decoded.(*jsonrpc.Request); ok {
			decoded.Extra = &mcp.RequestExtra{TokenInfo: request.arrival.tokenInfo()}
		}
		select {
		case s.incoming <- m.decoded:
		case <-s.open.Done():
		}
	}
	_ = s.addToReply(r, problems...) // a failed write has closed the stream
}

// track lists a request as pending, unless its id is in use.
func (s *stream) track(request pendingRequest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, inUse := s.pending[request.id]; inUse {
		return false
	}
	if request.method == "subscriptions/listen" {
		request.reply = nil // nothing waits for it: its answer comes only when it is cancelled
	} else {
		request.reply.missing++
	}
	s.pending[request.id] = request
	return true
}

func (s *stream) Write(_ context.Context, outgoing jsonrpc.Message) error {
	var request pendingRequest
	if response, ok := outgoing.(*jsonrpc.Response); ok {
		s.mu.Lock()
		request = s.pending[response.ID]
		delete(s.pending, response.ID)
		s.mu.Unlock()
		_, coded := errors.AsType[*jsonrpc.Error](response.Error)
		if response.Error != nil && !coded {
			response.Error = invalid("%v", response.Error) // as for a request before initialize
		}
	}
	if request.method == callMethod && request.arrival.calls.Load() == 0 {
		s.service.Reject(s.open, request.arrival.request(request.tool()))
	}
	text, err := jsonrpc.EncodeMessage(outgoing)
	switch {
	case err != nil:
		return err
	case request.reply == nil:
		return s.send(text)
	}
	return s.addToReply(request.reply, text)
}

// addToReply adds one of the parts that r waits for, and sends r if that was the last.
func (s *stream) addToReply(r *reply, answers ...[]byte) (err error) {
	s.mu.Lock()
	r.answers = append(r.answers, answers...)
	r.missing--
	complete := r.missing == 0
	s.mu.Unlock()
	switch {
	case !complete:
		return nil
	case len(r.answers) == 0: // there is nothing to send
	case r.batch:
		err = s.send(slices.Concat([]byte("["), bytes.Join(r.answers, []byte(",")), []byte("]")))
	default:
		err = s.send(r.answers[0])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent--
	s.wake()
	return err
}

func (s *stream) send(text []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(text, '\n'))
	if err != nil {
		s.endStream() // nobody is left to answer
	}
	return err
}

// allAnswered returns a channel that is closed once no reply is due.
func (s *stream) allAnswered() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := make(chan struct{})
	s.waiting = append(s.waiting, done)
	s.wake()
	return done
}

// wake tells those who wait in allAnswered, if no reply is due. The caller holds mu.
func (s *stream) wake() {
	if s.unsent == 0 {
		for _, done := range s.waiting {
			close(done)
		}
		s.waiting = nil
	}
}

func (s *stream) Close() error {
	s.endStream()
	// These fail harmlessly on a second call, or if the client has closed its end.
	_ = s.in.Close()
	_ = s.out.Close()
	return nil
}
