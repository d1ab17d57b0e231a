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
	s.service.Stop(0) // the one client is leaving too
	select {
	case <-conn.settled():
	case <-time.After(lastWords):
	}
	return nil
}

// A stream is MCP's stdio transport. The SDK's own ends the session at the first line
// that it cannot read, and at the end of input drops the answers that it still owes,
// even that of a write which it then carries out.
type stream struct {
	service *service.Service
	in      io.ReadCloser
	out     io.WriteCloser

	incoming chan jsonrpc.Message
	// listening ends with the input, and open with Close.
	listening, open    context.Context
	endInput, endWhole context.CancelFunc
	// inputErr is set before incoming is closed.
	inputErr error

	writing sync.Mutex

	mu   sync.Mutex
	owed map[jsonrpc.ID]debt
	// unsent counts the replies that are due. When none is, waiting is told.
	unsent  int
	waiting []chan struct{}
}

// A debt is a request that the SDK has yet to answer.
type debt struct {
	message
	arrival *arrival
	reply   *reply
}

// A reply is the line that answers one frame.
type reply struct {
	batch   bool
	answers [][]byte
	missing int
}

func newStream(svc *service.Service, in io.ReadCloser, out io.WriteCloser) *stream {
	s := &stream{service: svc, in: in, out: out, incoming: make(chan jsonrpc.Message), owed: map[jsonrpc.ID]debt{}}
	s.open, s.endWhole = context.WithCancel(context.Background())
	s.listening, s.endInput = context.WithCancel(s.open)
	return s
}

// Connect starts reading, apart from Read, since nothing interrupts a read of stdin.
func (s *stream) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		defer close(s.incoming)
		for lines := bufio.NewReader(s.in); s.inputErr == nil && s.open.Err() == nil; {
			var f frame
			f, s.inputErr = readFrame(lines)
			s.accept(f)
		}
		s.endInput()
		select {
		case <-s.settled():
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

// accept hands a frame's sound messages to the SDK, and answers the others.
func (s *stream) accept(f frame) {
	// The reply also waits for this function, so that it cannot leave half made.
	r := &reply{batch: f.batch, missing: 1}
	s.mu.Lock()
	s.unsent++
	s.mu.Unlock()
	var problems [][]byte
	for _, m := range f.messages {
		d := debt{m, &arrival{caller: s.service.Local(), network: "pipe", listening: s.listening}, r}
		if m.problem == nil && m.id.IsValid() && !s.owe(d) {
			// With its id, the error would be taken for the other request's.
			m.id, m.problem = jsonrpc.ID{}, invalid("a request with this id is still being answered; give each its own")
		}
		if m.method == callMethod && (m.problem != nil || !m.id.IsValid()) {
			s.service.Reject(s.open, d.arrival.request(m.tool()))
		}
		if m.problem != nil {
			problems = append(problems, encodeProblem(m.id, m.problem))
			continue
		}
		if request, ok := m.decoded.(*jsonrpc.Request); ok {
			request.Extra = &mcp.RequestExtra{TokenInfo: d.arrival.tokenInfo()}
		}
		select {
		case s.incoming <- m.decoded:
		case <-s.open.Done():
		}
	}
	_ = s.answer(r, problems...) // a failed write has closed the stream
}

// owe notes a request, unless its id is in use.
func (s *stream) owe(d debt) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, inUse := s.owed[d.id]; inUse {
		return false
	}
	if d.method == "subscriptions/listen" {
		d.reply = nil // nothing waits for it: its answer comes only when it is cancelled
	} else {
		d.reply.missing++
	}
	s.owed[d.id] = d
	return true
}

func (s *stream) Write(_ context.Context, outgoing jsonrpc.Message) error {
	var d debt
	if response, ok := outgoing.(*jsonrpc.Response); ok {
		s.mu.Lock()
		d = s.owed[response.ID]
		delete(s.owed, response.ID)
		s.mu.Unlock()
		if _, coded := errors.AsType[*jsonrpc.Error](response.Error); response.Error != nil && !coded {
			response.Error = invalid("%v", response.Error) // as for a request before initialize
		}
	}
	if d.method == callMethod && d.arrival.calls.Load() == 0 {
		s.service.Reject(s.open, d.arrival.request(d.tool()))
	}
	text, err := jsonrpc.EncodeMessage(outgoing)
	switch {
	case err != nil:
		return err
	case d.reply == nil:
		return s.send(text)
	}
	return s.answer(d.reply, text)
}

// answer adds one of the parts that r waits for, and sends r if that was the last.
func (s *stream) answer(r *reply, answers ...[]byte) (err error) {
	s.mu.Lock()
	r.answers, r.missing = append(r.answers, answers...), r.missing-1
	complete := r.missing == 0
	s.mu.Unlock()
	switch {
	case !complete:
		return nil
	case len(r.answers) == 0:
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
		s.endWhole() // nobody is left to answer
	}
	return err
}

// settled returns a channel that is closed once no reply is due.
func (s *stream) settled() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := make(chan struct{})
	s.waiting = append(s.waiting, done)
	s.wake()
	return done
}

func (s *stream) wake() {
	if s.unsent == 0 {
		for _, done := range s.waiting {
			close(done)
		}
		s.waiting = nil
	}
}

func (s *stream) Close() error {
	s.endWhole()
	_, _ = s.in.Close(), s.out.Close() // also a second time, and after the client has
	return nil
}
