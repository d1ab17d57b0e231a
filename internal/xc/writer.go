package xc

import (
	"context"
	"io"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Writer sends approved plans. It takes no path and no body, and cannot delete.
type Writer struct{ client *Client }

// Writer returns nil unless both settings allow writes.
func (c *Client) Writer() *Writer {
	if !c.config.Writes() {
		return nil
	}
	return &Writer{c}
}

// Send sends the next approved request, once, as the user of as. current is a fresh
// read of the object. If sent is false, nothing left this process.
func (w *Writer) Send(ctx context.Context, as *Reader, approval plan.Approval, current object.Form) (sent bool, err error) {
	step, body, err := approval.Redeem(current)
	if err != nil {
		return false, err
	}
	// A plan from a shared store may have been made under other settings.
	if err := as.Permit(step.Target.Namespace); err != nil {
		return false, err
	}
	if err := plan.Writable(step.Target); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.client.config.Timeout)
	defer cancel()
	err = w.client.send(ctx, as.token, request{
		op: step.Op(), namespace: step.Target.Namespace, name: step.Target.Name, body: body, about: step.Target.String(),
	}, func(io.Reader) error { return nil })
	return true, err
}
