package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A session is what a command needs to read the tenant as the person who typed it.
type session struct {
	*service.Service
	stdout, stderr io.Writer
}

// inSession runs a command, and shows its progress at a terminal.
func (p Process) inSession(ctx context.Context, command func(context.Context, session) error) (err error) {
	// A command acts with the token in the settings, even if they are those of a shared server.
	p.Settings.Transport = ""
	// Parse refuses approvers or a webhook unless this is set, and a command approves nothing.
	p.Settings.SecondApproval = "off"
	c, err := p.Settings.Parse()
	if err != nil {
		return misuse{err}
	}
	c.LogLevel = slog.LevelError // a failure is printed with its cause
	s := session{stdout: p.Stdout, stderr: p.Stderr}
	if p.terminal {
		line := &progressLine{terminal: p.Stderr}
		var stop func()
		ctx, stop = line.follow(ctx)
		defer stop()
		s.stdout = line.erasedBy(s.stdout)
		s.stderr = line.erasedBy(s.stderr)
	}
	s.Service, err = service.Open(ctx, c, service.Options{Version: Version(), Stderr: s.stderr})
	if err != nil {
		return misuse{err}
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return command(ctx, s)
}

// withCause adds the error's cause, which the person at the terminal needs and an
// assistant is never shown.
func withCause(err error) error {
	text := err.Error()
	if cause := fault.From(err).Cause; cause != nil {
		text += " (" + cause.Error() + ")"
	}
	return errors.New(sanitize.Text(text, sanitize.MaxText))
}
