package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// check shows what a token can do before an assistant depends on it. Only the
// lack of an identity is a failure: a role may well be meant to see less.
func (p Process) check(ctx context.Context) error {
	p.Settings.Transport = "" // it needs a token of its own, whatever the server does
	c, err := p.Settings.Parse()
	if err != nil {
		return misuse{err}
	}
	client := xc.NewClient(c, xc.NewTransport(c), telemetry.Service+"/"+Version())
	user, err := identity.NewResolver(client.Whoami, c.Identity).Resolve(ctx, c.Token)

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
	reader := client.Reader(c.Token)
	for _, r := range fanout.Map(c.Namespaces, func(namespace string) ([]string, error) { return probe(ctx, reader, namespace), nil }) {
		row(r.Value...)
	}
	return out.Flush()
}

func probe(ctx context.Context, reader *xc.Reader, namespace string) []string {
	_, exists := reader.Namespace(ctx, namespace)
	if fault.Is(exists, fault.NotFound) {
		return []string{namespace, "no", "-", "-"}
	}
	_, lists := reader.List(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace})
	_, policies := reader.ActivePolicies(ctx, namespace)
	return []string{namespace, verdict(exists, "unknown"), verdict(lists, "no"), verdict(policies, "no")}
}

func verdict(err error, forbidden string) string {
	switch {
	case err == nil:
		return "yes"
	case fault.Is(err, fault.UpstreamForbidden):
		return forbidden + " (403)"
	}
	return "unknown (" + string(fault.From(err).Code) + ")"
}

// explained adds the cause, which the person at the terminal needs and the model
// never gets.
func explained(err error) error {
	text := err.Error()
	if cause := errors.Unwrap(err); cause != nil {
		text += " (" + cause.Error() + ")"
	}
	return errors.New(sanitize.Text(text, sanitize.MaxText))
}
