package xc

import (
	"cmp"
	"context"
	"errors"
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

// Send sends the next approved request, once, as the user of as. current is a fresh read
// of the object. If sent is false, nothing left this process. A request that XC answers
// with 429 was not made, and the approval can release it again.
func (w *Writer) Send(ctx context.Context, as *Reader, approval plan.Approval, current object.Form) (sent bool, err error) {
	// The function returns true only if XC certainly did not act, so that the request may go again.
	notApproved := approval.Redeem(current, func(step plan.Step, body []byte) bool {
		// A plan from a shared store may have been made under other settings.
		err = cmp.Or(as.Permit(step.Target.Namespace), plan.Writable(step.Target))
		if err != nil {
			return false
		}
		sent = true
		err = w.send(ctx, as, step, body)
		refusal, refused := errors.AsType[*Refusal](err)
		//guard:resent-only-after-429 refused && refusal.RateLimited() => refused || refusal != nil
		return refused && refusal.RateLimited()
	})
	return sent, cmp.Or(notApproved, err)
}

func (w *Writer) send(ctx context.Context, as *Reader, step plan.Step, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, w.client.config.Timeout)
	defer cancel()
	req := request{op: step.Op(), namespace: step.Target.Namespace, name: step.Target.Name, body: body, about: step.Target.String()}
	return w.client.send(ctx, as.token, req, func(io.Reader) error { return nil })
}
