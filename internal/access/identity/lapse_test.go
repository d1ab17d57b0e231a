package identity

import (
	"context"
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

func TestASteadyFloodOfTokensIsRememberedForAMinuteOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewResolver(func(context.Context, secret.Token) (User, error) {
			return User{}, fault.New(fault.Unauthenticated, "no")
		}, Options{})
		for i := range 300 {
			time.Sleep(time.Second)
			if _, err := r.Resolve(t.Context(), secret.New(fmt.Sprint("made-up-token-number-", i)), netip.Addr{}); err == nil {
				t.Fatal("a made-up token was let in")
			}
		}
		if kept := r.refused.Len(); kept != 60 {
			t.Errorf("%d refusals are kept", kept)
		}
	})
}
