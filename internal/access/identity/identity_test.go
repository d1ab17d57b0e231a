package identity_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const cacheTTL = 5 * time.Minute

// A tenant knows the tokens that start with "ann", unless it is failing.
type tenant struct {
	*identity.Resolver
	t       *testing.T
	user    identity.User
	sender  netip.Addr
	failing fault.Code
	asked   atomic.Int32
}

func withTenant(t *testing.T, test func(*tenant)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		x := &tenant{t: t, sender: netip.MustParseAddr("192.0.2.1"), user: identity.User{Tenant: "acme", UUID: "ann"}}
		x.Resolver = identity.NewResolver(x.whoami, identity.Options{CacheTTL: cacheTTL, RefusedPerMinute: 3})
		test(x)
	})
}

func (x *tenant) whoami(ctx context.Context, token secret.Token) (identity.User, error) {
	x.asked.Add(1)
	time.Sleep(time.Millisecond)
	switch {
	case x.failing != "":
		return identity.User{}, fault.New(x.failing, "failing")
	case !strings.HasPrefix(token.Reveal(), "ann"):
		return identity.User{}, fault.New(fault.Unauthenticated, "401")
	}
	return x.user, ctx.Err()
}

// expect resolves token, and checks the result and how often XC has been asked.
func (x *tenant) expect(token string, want fault.Code, asked int32) {
	x.t.Helper()
	user, err := x.Resolve(x.t.Context(), secret.New(token), x.sender)
	if want == "" && (err != nil || user != x.user) || want != "" && !fault.Is(err, want) || x.asked.Load() != asked {
		x.t.Errorf("%.20q gave %+v, %v after %d checks; want %q after %d", token, user, err, x.asked.Load(), want, asked)
	}
}

//proves:disabled-user identity: A disabled user is refused
//proves:service-credential identity: A service credential is refused unless a setting allows it
func TestWhoIsAdmitted(t *testing.T) {
	const robot = "ci-abcdefgh@VolterraCredentials.io"
	for _, tt := range []struct {
		user         identity.User
		allowService bool
		want         string // the key, or the code
	}{
		{identity.User{Tenant: "t", UUID: "u", Email: "e", Name: "n"}, false, "t/u"},
		{identity.User{Tenant: "t", Email: "e", Name: "n"}, false, "t/e"},
		{identity.User{Tenant: "t", Name: "n"}, false, "t/n"},
		{identity.User{Tenant: "t"}, true, "identity_unavailable"},
		{identity.User{UUID: "u"}, true, "identity_unavailable"},
		{identity.User{Tenant: "t", UUID: "u", Disabled: true}, true, "unauthenticated"},
		{identity.User{Tenant: "t", UUID: "u", Type: "SERVICE"}, false, "unauthenticated"},
		{identity.User{Tenant: "t", Email: robot}, false, "unauthenticated"},
		{identity.User{Tenant: "t", Name: robot}, false, "unauthenticated"},
		{identity.User{Tenant: "t", UUID: "u", Type: "SERVICE"}, true, "t/u"},
	} {
		got := tt.user.Key()
		if err := tt.user.Admit(tt.allowService); err != nil {
			got = string(fault.From(err).Code)
		}
		if got != tt.want {
			t.Errorf("%+v gave %s", tt, got)
		}
	}
}

func TestAUserIsRememberedUntilTheCacheEndsOrXCObjects(t *testing.T) {
	withTenant(t, func(x *tenant) {
		x.expect("ann", "", 1)
		x.expect("ann\n", "", 1)
		x.expect("ann-rotated", "", 2)
		time.Sleep(cacheTTL)
		x.expect("ann", "", 3)
		x.failing = fault.Unauthenticated
		x.Expire(secret.New("ann"))
		x.expect("ann", fault.Unauthenticated, 4)
	})
}

func TestTheCacheDoesNotAdmitADisabledUser(t *testing.T) {
	withTenant(t, func(x *tenant) {
		x.user.Disabled = true
		x.expect("ann", fault.Unauthenticated, 1)
		x.expect("ann", fault.Unauthenticated, 1)
	})
}

func TestOnlyA401IsRemembered(t *testing.T) {
	withTenant(t, func(x *tenant) {
		x.expect("mallory", fault.Unauthenticated, 1)
		time.Sleep(59 * time.Second)
		for range 10 {
			x.expect("mallory", fault.Unauthenticated, 1)
		}
		time.Sleep(time.Second)
		x.expect("mallory", fault.Unauthenticated, 2)

		time.Sleep(time.Minute)
		x.failing = fault.UpstreamForbidden
		x.expect("ann", fault.IdentityUnavailable, 3)
		x.failing = fault.UpstreamUnreachable
		x.expect("ann", fault.UpstreamUnreachable, 4)
		x.failing = ""
		x.expect("ann", "", 5)
	})
}

//proves:token-flood identity: Made-up tokens lock out no token that was valid before
func TestAFloodLocksOutNoKnownToken(t *testing.T) {
	withTenant(t, func(x *tenant) {
		x.expect("ann", "", 1)
		time.Sleep(cacheTTL)
		for i := range int32(3) {
			x.expect(fmt.Sprint("made-up-", i), fault.Unauthenticated, 2+i)
		}
		x.Expire(secret.New("ann-new"))
		x.expect("ann-new", fault.AuthRateLimited, 4)
		x.expect("ann", "", 5)
		time.Sleep(20 * time.Second)
		x.expect("ann-new", "", 6)
	})
}

func TestARevokedTokenIsUnknownAgain(t *testing.T) {
	withTenant(t, func(x *tenant) {
		x.expect("ann", "", 1)
		time.Sleep(cacheTTL)
		x.failing = fault.Unauthenticated
		x.expect("ann", fault.Unauthenticated, 2)
		time.Sleep(time.Minute)
		for i := range int32(3) {
			x.expect(fmt.Sprint("made-up-", i), fault.Unauthenticated, 3+i)
		}
		x.expect("ann", fault.AuthRateLimited, 5)
	})
}

func TestAMalformedTokenNeverReachesXC(t *testing.T) {
	withTenant(t, func(x *tenant) {
		for _, token := range []string{"", "APIToken ann", "ann\r\nHost:x", "anné", strings.Repeat("ann", 400)} {
			x.expect(token, fault.Unauthenticated, 0)
		}
	})
}

func TestCallersShareOneCheckThatNoneCanCancel(t *testing.T) {
	withTenant(t, func(x *tenant) {
		gone, cancel := context.WithCancel(x.t.Context())
		cancel()
		var wg sync.WaitGroup
		wg.Go(func() { _, _ = x.Resolve(gone, secret.New("ann"), x.sender) })
		synctest.Wait()
		for range 10 {
			wg.Go(func() { x.expect("ann", "", 1) })
		}
		wg.Wait()
	})
}
