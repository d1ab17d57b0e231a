package identity_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// atOnce resolves n tokens concurrently, and counts the errors by their codes.
func (x *tenant) atOnce(prefix string, n int) map[fault.Code]int {
	var mu sync.Mutex
	var callers sync.WaitGroup
	codes := map[fault.Code]int{}
	for i := range n {
		callers.Go(func() {
			if _, err := x.Resolve(x.t.Context(), secret.New(fmt.Sprint(prefix, i)), x.sender); err != nil {
				mu.Lock()
				defer mu.Unlock()
				codes[fault.From(err).Code]++
			}
		})
	}
	callers.Wait()
	return codes
}

func TestAWholeTeamIsAdmittedAfterARestart(t *testing.T) {
	withTenant(t, func(x *tenant) {
		if failures := x.atOnce("ann", 100); len(failures) > 0 {
			t.Errorf("got %v", failures)
		}
	})
}

func TestRetryingThroughAnOutageSpendsNothing(t *testing.T) {
	withTenant(t, func(x *tenant) {
		x.failing = fault.UpstreamUnreachable
		for range 20 {
			x.atOnce("ann", 5)
		}
		x.failing = ""
		if failures := x.atOnce("ann", 5); len(failures) > 0 {
			t.Errorf("got %v", failures)
		}
	})
}

//proves:sender-budget identity: Refused tokens spend their sender's budget, and not a newcomer's
func TestWrongTokensHoldUpOnlyTheirSender(t *testing.T) {
	for _, c := range []struct{ flooder, same, other string }{
		{"192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"},
		{"2001:db8::1", "2001:db8::ffff", "2001:db8:0:1::1"},
	} {
		withTenant(t, func(x *tenant) {
			x.sender = netip.MustParseAddr(c.flooder)
			x.atOnce("made-up-", 1000)
			asked := x.asked.Load()
			if asked > 3+8 {
				t.Errorf("a burst got %d tokens through to XC", asked)
			}
			x.sender = netip.MustParseAddr(c.same)
			x.expect("ann", fault.AuthRateLimited, asked)
			x.sender = netip.MustParseAddr(c.other)
			x.expect("ann", "", asked+1)
		})
	}
}

func TestManySendersMeetACeiling(t *testing.T) {
	withTenant(t, func(x *tenant) {
		for i := range 100 {
			x.sender = x.sender.Next()
			x.atOnce(fmt.Sprint("made-up-", i), 1)
		}
		x.expect("ann", fault.AuthRateLimited, 30)
		time.Sleep(2 * time.Second)
		x.expect("ann", "", 31)
	})
}

func TestLeavingBeforeTheAnswerSparesNoCharge(t *testing.T) {
	withTenant(t, func(x *tenant) {
		for i := range 50 {
			ctx, leave := context.WithTimeout(x.t.Context(), time.Microsecond)
			_, _ = x.Resolve(ctx, secret.New(fmt.Sprint("made-up-", i)), x.sender)
			leave()
			time.Sleep(2 * time.Millisecond)
		}
		synctest.Wait()
		x.expect("made-up", fault.AuthRateLimited, 3)
	})
}

func TestARefusalNamesItsCause(t *testing.T) {
	withTenant(t, func(x *tenant) {
		for token, want := range map[string][2]string{
			"":                      {"token_missing", "no API token"},
			"mallory":               {"token_refused", "XC refused"},
			"${F5XC_API_TOKEN}":     {"token_malformed", "not expanded"},
			"${env:F5XC_API_TOKEN}": {"token_malformed", "not expanded"},
			`"$F5XC_API_TOKEN"`:     {"token_malformed", "not expanded"},
			"%F5XC_API_TOKEN%":      {"token_malformed", "not expanded"},
			`"ann"`:                 {"token_malformed", "quotes"},
			"'ann'":                 {"token_malformed", "quotes"},
			"<your token>":          {"token_malformed", "brackets"},
			"APIToken ann":          {"token_malformed", "no scheme"},
		} {
			_, err := x.Resolve(x.t.Context(), secret.New(token), x.sender)
			if identity.Reason(err) != want[0] || !strings.Contains(err.Error(), want[1]) {
				t.Errorf("%q gave %s: %v", token, identity.Reason(err), err)
			}
		}
		x.expect("mallory", fault.Unauthenticated, 1)
	})
}
