package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A frame is one line of stdio, or one HTTP body. Reading one never fails: a
// message that cannot be decoded carries its own problem.
type frame struct {
	messages []message
	// batch is whether the answers go back as one array.
	batch bool
}

// calls returns the messages that ask for a tool.
func (f frame) calls() []message {
	return slices.DeleteFunc(slices.Clone(f.messages), func(m message) bool { return m.method != callMethod })
}

// A message is either decoded, or has a problem.
type message struct {
	decoded jsonrpc.Message
	problem *jsonrpc.Error
	// id, method and params are those of a request, as far as they could be read.
	id     jsonrpc.ID
	method string
	params json.RawMessage
}

// tool returns the name that a tools/call asks for, if it has one.
func (m message) tool() string {
	var params struct{ Name string }
	_ = json.Unmarshal(m.params, &params)
	return params.Name
}

// readFrame reads a line. At the end of the input, it may return both a frame and an error.
func readFrame(in *bufio.Reader) (frame, error) {
	const tailBytes = 256
	var head, tail []byte
	for {
		part, err := in.ReadSlice('\n')
		if len(head) <= maxMessageBytes {
			head = append(head, bytes.TrimSuffix(part, []byte("\n"))...)
		}
		tail = append(tail, part[max(0, len(part)-tailBytes):]...)
		tail = tail[max(0, len(tail)-tailBytes):]
		switch {
		case errors.Is(err, bufio.ErrBufferFull): // the line goes on
		case len(head) > maxMessageBytes:
			return frame{messages: []message{tooLong(head, tail)}}, err
		default:
			return parseFrame(head), err
		}
	}
}

// trim drops the white space and the byte order mark that shells and editors add.
func trim(text []byte) []byte { return bytes.Trim(text, " \t\r\n\ufeff") }

func parseFrame(text []byte) frame {
	text = trim(text)
	if len(text) == 0 {
		return frame{}
	}
	var items []json.RawMessage
	if text[0] != '[' || json.Unmarshal(text, &items) != nil {
		return frame{messages: parseMessage(text)}
	}
	if len(items) == 0 || len(items) > maxBatch {
		return frame{messages: []message{{problem: invalid("a batch must hold from 1 to %d messages", maxBatch)}}}
	}
	f := frame{batch: true}
	for _, item := range items {
		f.messages = append(f.messages, parseMessage(item)...)
	}
	return f
}

// parseMessage returns the one message in text, or none if it is to be ignored.
func parseMessage(text []byte) []message {
	if !json.Valid(text) {
		m, _ := parsePartly(text)
		m.problem = &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the message is not JSON; send one JSON-RPC message on each line"}
		return []message{m}
	}
	decoded, err := jsonrpc.DecodeMessage(text)
	if request, ok := decoded.(*jsonrpc.Request); ok {
		return []message{{decoded: request, id: request.ID, method: request.Method, params: request.Params}}
	}
	m, isReply := parsePartly(text)
	switch {
	case isReply && err == nil:
		return []message{{decoded: decoded}}
	case isReply:
		return nil // a broken reply gets no error, or two programs could exchange errors for ever
	}
	m.problem = invalid(`the message is not a JSON-RPC request; it needs "jsonrpc":"2.0", a method, and an id that is a string or a number`)
	return []message{m}
}

// parsePartly reads the members of a broken message as far as they go, so that its error
// can reach the call that waits for it.
func parsePartly(text []byte) (m message, isReply bool) {
	members := json.NewDecoder(bytes.NewReader(text))
	open, _ := members.Token()
	if open != json.Delim('{') {
		return m, false
	}
	for members.More() {
		var value json.RawMessage
		name, err := members.Token()
		if err != nil || members.Decode(&value) != nil {
			break
		}
		switch name {
		case "id":
			m.id = parseID(value)
		case "method":
			_ = json.Unmarshal(value, &m.method)
		case "params":
			m.params = value
		case "result", "error":
			isReply = true
		}
	}
	if isReply && m.method == "" {
		return message{}, true // a reply's id belongs to a request of this server, so no error may use it
	}
	return m, false
}

func parseID(text []byte) jsonrpc.ID {
	var value any
	_ = json.Unmarshal(text, &value)
	id, _ := jsonrpc.MakeID(value) // the id is empty unless the value is a string or a number
	return id
}

// lastID finds the id where some clients put it, after the parameters.
var lastID = regexp.MustCompile(`[{,]\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)

func tooLong(head, tail []byte) message {
	m, _ := parsePartly(trim(head))
	found := lastID.FindStringSubmatch(string(tail))
	if found != nil && m.method != "" {
		m.id = parseID([]byte(found[1]))
	}
	m.problem = invalid("the message is over %d bytes; send less", maxMessageBytes)
	return m
}

func invalid(format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}
}

// encodeProblem writes an id that is not known as null, as JSON-RPC wants. The SDK
// would leave it out.
func encodeProblem(id jsonrpc.ID, problem *jsonrpc.Error) []byte {
	text, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id.Raw(), "error": problem}) // strings and numbers always marshal
	return text
}
