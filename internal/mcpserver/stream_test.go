package mcpserver_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/demo"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

const (
	ping     = `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	lastPing = `{"jsonrpc":"2.0","id":"the last","method":"ping"}`
	notice   = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

type closable struct{ bytes.Buffer }

func (*closable) Close() error { return nil }

// converse sends input over stdio, and sums up each line that comes back as its id and
// its error code, if any. They are sorted, since calls are answered concurrently.
func converse(t *testing.T, svc *service.Service, input string) (answers []string) {
	t.Helper()
	var out closable
	if err := mcpserver.New(svc).ServeStream(t.Context(), io.NopCloser(strings.NewReader(input)), &out); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		var parts []string
		for _, answer := range gjson.Parse(line).Array() {
			if !gjson.Valid(line) || answer.Get("jsonrpc").Str != "2.0" {
				t.Fatalf("not JSON-RPC: %.200s", line)
			}
			parts = append(parts, answer.Get("id").Raw+answer.Get("error.code").Raw)
		}
		if slices.Sort(parts); line[0] == '[' {
			answers = append(answers, fmt.Sprint(parts))
		} else {
			answers = append(answers, parts[0])
		}
	}
	slices.Sort(answers)
	return answers
}

func TestABadLineCostsThatMessageOnly(t *testing.T) {
	t.Parallel()
	s := start(t)
	huge := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct{ line, want string }{
		"trailing space":       {ping + " \t\r", "7"},
		"byte order mark":      {"\ufeff" + ping, "7"},
		"exactly the limit":    {ping + strings.Repeat(" ", 1<<20-len(ping)), "7"},
		"blank":                {" ", ""},
		"not JSON":             {"hello", "null-32700"},
		"cut short":            {`{"jsonrpc":"2.0","id":7,"method":"pi`, "7-32700"},
		"two on a line":        {ping + ping, "7-32700"},
		"an empty object":      {"{}", "null-32600"},
		"a number":             {"5", "null-32600"},
		"no version":           {`{"id":7,"method":"ping"}`, "7-32600"},
		"no method":            {`{"jsonrpc":"2.0","id":7}`, "7-32600"},
		"an id that is a list": {`{"jsonrpc":"2.0","id":[],"method":"ping"}`, "null-32600"},
		"an error to us":       {`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`, ""},
		"too long":             {huge + "x", "null-32600"},
		"too long, id first":   {`{"jsonrpc":"2.0","id":7,"method":"ping","params":{"x":"` + huge + `","id":8}}`, "7-32600"},
		"too long, id last":    {`{"method":"ping","params":{"x":"` + huge + `"},"jsonrpc":"2.0","id":7}`, "7-32600"},
		"a batch":              {"[" + notice + "," + ping + "]", "[7]"},
		"a mixed batch":        {"[" + ping + ",5," + listWAFs + "]", "[2 7 null-32600]"},
		"a batch of notices":   {"[" + notice + "]", ""},
		"an empty batch":       {"[]", "null-32600"},
		"a long batch":         {"[" + strings.Repeat(notice+",", 16) + ping + "]", "null-32600"},
	} {
		want := slices.DeleteFunc([]string{"1", c.want, `"the last"`}, func(answer string) bool { return answer == "" })
		slices.Sort(want)
		opening := strings.Replace(initialize, "2025-11-25", "2025-03-26", 1)
		if got := converse(t, s.Service, opening+"\n"+c.line+"\n"+lastPing); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAnUnreadableCallIsAnsweredAndAudited(t *testing.T) {
	t.Parallel()
	const head = `{"jsonrpc":"2.0","id":2,"method":"tools/call"`
	for name, c := range map[string]struct{ input, answer, tool string }{
		"before initialize":  {listWAFs + "\n" + initialize, "2-32600", "list_objects"},
		"no parameters":      {initialize + "\n" + head + "}", "2-32600", "unknown"},
		"a name of no text":  {initialize + "\n" + head + `,"params":{"name":5}}`, "2-32602", "unknown"},
		"malformed metadata": {initialize + "\n" + head + `,"params":{"name":"apply_plan","_meta":5}}`, "2-32602", "apply_plan"},
		"too long":           {initialize + "\n" + head + `,"params":"` + strings.Repeat("x", 1<<20) + `"}`, "2-32600", "unknown"},
		"no id":              {initialize + "\n" + strings.Replace(listWAFs, `"id":2,`, "", 1), "1", "list_objects"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			if got := converse(t, s.Service, c.input); !slices.Contains(got, c.answer) {
				t.Errorf("got %q, want %s", got, c.answer)
			}
			wantAudit(t, s, "tool_call", "tool", c.tool)
			wantAudit(t, s, "tool_call", "error_code", "invalid_argument")
			wantAudit(t, s, "tool_call", "email", "secops@example.com")
		})
	}
}

func TestAClientThatReadsNothingCannotHoldUpAStop(t *testing.T) {
	s := start(t)
	serverIn, clientOut := io.Pipe()
	_, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- mcpserver.New(s.Service).ServeStream(ctx, serverIn, serverOut) }()
	if _, err := io.WriteString(clientOut, initialize+"\n"); err != nil {
		t.Fatal(err)
	}
	stop()
	select {
	case <-stopped:
	case <-time.After(30 * time.Second):
		t.Error("it is still serving")
	}
}

// Whatever comes first, all output is JSON-RPC and the next request is answered.
func FuzzStdio(f *testing.F) {
	for _, seed := range []string{
		"", "hello", "{}", "[]", "[[]]", "\ufeff" + ping + " ", `{"id":`, "\x00\xff\n\r", initialize + "\n" + listWAFs + "\n" + listWAFs,
		initialize + "\n[" + notice + "," + ping + "," + ping + ",null]", `{"jsonrpc":"2.0","id":1,"result":{}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":[]}}`, `{"jsonrpc":"2.0","id":1e99,"method":""}`,
		`{"jsonrpc":"2.0","id":7,"method":"subscriptions/listen","params":{}}` + "\n" + ping,
	} {
		f.Add(seed)
	}
	c, options, err := demo.Setup(config.Settings{}, "test", io.Discard)
	if err != nil {
		f.Fatal(err)
	}
	svc, err := service.Open(f.Context(), c, options)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if got := converse(t, svc, input+"\n"+lastPing); !slices.Contains(got, `"the last"`) {
			t.Errorf("got %q", got)
		}
	})
}
