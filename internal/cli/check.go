package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"text/tabwriter"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// check shows what a token can do before an assistant depends on it. Only the
// lack of an identity is a failure: a role may well be meant to see less.
func (p Process) check(ctx context.Context) (err error) {
	p.Settings.Transport = "" // it needs a token of its own, whatever the server does
	c, err := p.Settings.Parse()
	if err != nil {
		return misuse{err}
	}
	c.LogLevel = slog.LevelError // a failure is printed with its cause
	svc, err := service.Open(ctx, c, service.Options{Version: Version(), Stderr: p.Stderr})
	if err != nil {
		return misuse{err}
	}
	defer func() { err = errors.Join(err, svc.Close()) }()
	checkup, err := svc.Check(ctx, svc.Local())
	user := checkup.User

	out := tabwriter.NewWriter(p.Stdout, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = sanitize.Text(cell, sanitize.MaxText)
		}
		_, _ = fmt.Fprintln(out, strings.Join(cells, "\t")) // Flush reports a failure
	}
	row("host", c.BaseURL.Host)
	if user != (identity.User{}) {
		for _, field := range [][2]string{{"name", user.Name}, {"email", user.Email}, {"user_uuid", user.UUID}, {"type", user.Type}} {
			row(field[0], cmp.Or(field[1], "(empty)"))
		}
	}
	if err != nil {
		return errors.Join(out.Flush(), explained(err))
	}
	row("identity", user.Key())
	row()
	row("namespace", "exists", "list load balancers", "read active policies")
	for _, access := range checkup.Namespaces {
		if access.Describe == fault.NotFound {
			row(access.Namespace, "no", "-", "-")
		} else {
			row(access.Namespace, verdict(access.Describe, "unknown"), verdict(access.LoadBalancers, "no"), verdict(access.ActivePolicies, "no"))
		}
	}
	return out.Flush()
}

func verdict(failure fault.Code, forbidden string) string {
	switch failure {
	case "":
		return "yes"
	case fault.UpstreamForbidden:
		return forbidden + " (403)"
	}
	return "unknown (" + string(failure) + ")"
}

// explained adds the cause, which the person at the terminal needs and the model
// never gets.
func explained(err error) error {
	text := err.Error()
	if cause := fault.From(err).Cause; cause != nil {
		text += " (" + cause.Error() + ")"
	}
	return errors.New(sanitize.Text(text, sanitize.MaxText))
}
