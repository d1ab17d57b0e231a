package xc

import (
	"context"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAPanicEndsARequestsTurn(t *testing.T) {
	client := NewClient(config.Config{}, nil, "test")
	op := catalog.AppFirewall.List()
	defer func() {
		panicked := recover() != nil
		if inFlight := client.pacer.queue(op).allowance.inFlight; !panicked || inFlight != 0 {
			t.Errorf("panicked: %t, and %d requests count as in flight", panicked, inFlight)
		}
	}()
	_ = client.retry(t.Context(), secret.New("token"), request{op: op}, func(context.Context, sendFunc) error { panic("a visitor's bug") })
}
