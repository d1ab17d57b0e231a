package demo

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/term"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

// A tour is a real MCP client with a person, or a script, in front of it.
type tour struct {
	session *mcp.ClientSession
	// service is the server behind the session. The tour calls it directly for review, which is not a tool.
	service *service.Service
	out     io.Writer
	// keyboard is nil when nobody is at a terminal.
	keyboard *bufio.Reader
	// trail is the audit trail. The server writes it during a call, so it is read only between calls.
	trail bytes.Buffer
}

// Tour shows the server at work on the simulated tenant. If in is a terminal, the
// person there types the confirmations.
func Tour(ctx context.Context, version string, in io.Reader, out io.Writer) error {
	return tourOf(ctx, sampleTenant(), version, in, out)
}

func tourOf(ctx context.Context, tenant *sim.Tenant, version string, in io.Reader, out io.Writer) (err error) {
	t := &tour{out: out}
	file, ok := in.(*os.File)
	if ok && term.IsTerminal(int(file.Fd())) {
		t.keyboard = bufio.NewReader(file)
	}
	c, options, err := setupOn(tenant, config.Settings{LogLevel: "error", PlanTTL: "3600"}, version, &t.trail)
	if err != nil {
		return err
	}
	svc, err := service.Open(ctx, c, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, svc.Close()) }()
	t.service = svc
	if err := svc.Start(); err != nil {
		return err
	}
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- mcpserver.New(svc).ServeStream(ctx, serverIn, serverOut) }()
	defer func() { err = errors.Join(err, clientOut.Close(), <-served) }()

	client := mcp.NewClient(&mcp.Implementation{Name: "demo", Version: version}, &mcp.ClientOptions{ElicitationHandler: t.confirm})
	t.session, err = client.Connect(ctx, &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	if err != nil {
		return err
	}
	err = t.story(ctx)
	if ctx.Err() != nil { // the person pressed Ctrl-C, which is no failure
		t.say("")
		return nil
	}
	return err
}

func (t *tour) say(format string, args ...any) {
	_, _ = fmt.Fprintf(t.out, format+"\n", args...) // this fails only if nobody is reading
}

// paragraph indents and wraps prose.
func (t *tour) paragraph(format string, args ...any) {
	t.say("%s", strings.Join(prose.Wrap(fmt.Sprintf(format, args...), " ", " ", 78), "\n"))
}

// A refusal is a tool error.
type refusal string

func (r refusal) Error() string { return string(r) }

// call shows a tool call, makes it and decodes its result.
func (t *tour) call(ctx context.Context, tool string, args arguments, into any) error {
	shown, _ := json.Marshal(args) // strings and booleans always marshal
	t.say("> %s %s", tool, shown)
	result, err := t.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return err
	}
	text := result.Content[0].(*mcp.TextContent).Text // the server sends nothing else
	if result.IsError {
		return refusal(text)
	}
	return json.Unmarshal([]byte(text), into)
}

// apply reports whether the person confirmed the plan.
func (t *tour) apply(ctx context.Context, planID string) (bool, error) {
	var receipt change.Receipt
	err := t.call(ctx, tools.ApplyPlan, arguments{"plan_id": planID}, &receipt)
	refused, ok := errors.AsType[refusal](err)
	if ok && strings.HasPrefix(string(refused), string(fault.ConfirmationRequired)) {
		t.paragraph("%s", refused)
		return false, nil
	}
	if err == nil {
		t.say("  %s, and read back. What was sent has SHA-256\n  %s", receipt.Status, receipt.BodySHA256+receipt.PlanSHA256)
	}
	return err == nil, err
}

// confirm is the client's side of the dialog.
func (t *tour) confirm(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	dialog := req.Params.Message
	t.say("\n    %s\n", strings.ReplaceAll(strings.ReplaceAll(dialog, "```\n", ""), "\n", "\n    "))
	var form struct {
		Required   []string
		Properties map[string]struct{ Description string }
	}
	schema, _ := json.Marshal(req.Params.RequestedSchema) // it arrived as JSON
	if err := json.Unmarshal(schema, &form); err != nil {
		return nil, err
	}
	content := map[string]any{}
	for _, field := range form.Required {
		_, _ = fmt.Fprintf(t.out, "    %s: ", form.Properties[field].Description)
		if t.keyboard == nil {
			content[field] = scriptedAnswer(dialog, field)
			t.say("%s\n    (No terminal, so the tour typed that itself.)", content[field])
			continue
		}
		content[field] = t.readLine(ctx)
		if content[field] == "" {
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
	}
	t.say("")
	return &mcp.ElicitResult{Action: "accept", Content: content}, nil
}

// readLine gives up when ctx ends, so that Ctrl-C works at the prompt.
func (t *tour) readLine(ctx context.Context) string {
	typed := make(chan string, 1)
	go func() {
		line, _ := t.keyboard.ReadString('\n') // end of input is an empty answer
		typed <- strings.TrimSpace(line)
	}()
	select {
	case line := <-typed:
		return line
	case <-ctx.Done():
		return ""
	}
}

// scriptedAnswer finds in the dialog what a person would type into a field: the start of the
// hash on its last line, or the name of its target.
func scriptedAnswer(dialog, field string) string {
	if field == "hash_prefix" {
		hash := dialog[strings.LastIndex(dialog, " ")+1:]
		return hash[:plan.HashPrefixLength]
	}
	_, target, _ := strings.Cut(dialog, "\nTarget: ")
	target, _, _ = strings.Cut(target, "\n")
	return target[strings.Index(target, "/")+1:]
}
