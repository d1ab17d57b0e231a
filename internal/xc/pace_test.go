package xc_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

const roundTrip = 100 * time.Millisecond

func limitedTenant(limit sim.APILimit, latency time.Duration) *sim.Tenant {
	tenant := sim.New()
	tenant.AddNamespace("prod")
	tenant.Set(sim.Options{Latency: latency})
	tenant.SetLimit(limit)
	return tenant
}

func clientOf(tenant *sim.Tenant) *xc.Client {
	return xc.NewClient(settings(), tenant.Transport(), "test")
}

// job makes so many reads of one endpoint as one call, width at a time, and returns how long that took.
func job(ctx context.Context, t *testing.T, client *xc.Client, reads, width int) time.Duration {
	reader := client.Reader(secret.New(sim.Token))
	start := time.Now()
	results := fanout.MapWidth(width, make([]int, reads), func(int) (xc.Object, error) { return reader.Namespace(ctx, "prod") })
	for _, result := range results {
		if result.Err != nil {
			t.Error(result.Err)
			break
		}
	}
	return time.Since(start)
}

// imposed is the least time in which a limit lets so many requests through.
func imposed(limit sim.APILimit, requests int) time.Duration {
	return time.Duration(requests-limit.Burst) * time.Minute / time.Duration(limit.PerMinute)
}

func TestWorkUnderALimitTakesLittleLongerThanTheLimitImposes(t *testing.T) {
	for _, tt := range []struct {
		name    string
		limit   sim.APILimit
		servers int
		sizes   []int // reads in all
		// mostRefused is a share of all requests.
		mostRefused float64
	}{
		{"typical", sim.TypicalLimit, 1, []int{45, 60, 180}, 0.1},
		{"no Retry-After", sim.APILimit{PerMinute: 120, Burst: 30, NoRetryAfter: true}, 1, []int{45, 180}, 0.1},
		{"five a second", sim.APILimit{PerMinute: 300, Burst: 60}, 1, []int{120}, 0.1},
		// A part of the first burst is refused where XC's is smaller than the usual one.
		{"one a second", sim.APILimit{PerMinute: 60, Burst: 18}, 1, []int{180}, 0.15},
		{"ten a second", sim.APILimit{PerMinute: 600, Burst: 10}, 1, []int{240}, 0.15},
		// Each server starts with a burst of its own, and finds its share by being refused.
		{"three servers", sim.TypicalLimit, 3, []int{480}, 0.25},
	} {
		for _, latency := range []time.Duration{0, roundTrip, 2 * time.Second} {
			for _, reads := range tt.sizes {
				synctest.Test(t, func(t *testing.T) {
					tenant := limitedTenant(tt.limit, latency)
					start := time.Now()
					var servers sync.WaitGroup
					for range tt.servers {
						servers.Go(func() { job(t.Context(), t, clientOf(tenant), reads/tt.servers, 64) })
					}
					servers.Wait()

					slowdown := float64(time.Since(start)) / float64(imposed(tt.limit, reads)+latency)
					refused := float64(tenant.Refused()) / float64(len(tenant.Requests()))
					if slowdown > 1.25 || refused > tt.mostRefused {
						t.Errorf("%s, %d reads of %v: %.2f times as long, %.0f%% refused", tt.name, reads, latency, slowdown, 100*refused)
					}
				})
			}
		}
	}
}

func TestATenantWithoutALimitIsNotHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if took := job(t.Context(), t, clientOf(limitedTenant(sim.APILimit{}, 0)), 500, 16); took != 0 {
			t.Errorf("a tenant that answers at once took %v", took)
		}
		client := clientOf(limitedTenant(sim.APILimit{}, roundTrip))
		if took := job(t.Context(), t, client, 30, 30); took != roundTrip {
			t.Errorf("a small burst took %v", took)
		}
		const unpaced = 10 * roundTrip
		if took := job(t.Context(), t, client, 160, 16); took > unpaced+1500*time.Millisecond {
			t.Errorf("the first large job took %v", took)
		}
		if took := job(t.Context(), t, client, 160, 16); took > unpaced+roundTrip {
			t.Errorf("the next took %v", took)
		}
	})
}

func TestThePaceFollowsALimitThatRises(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tenant := limitedTenant(sim.APILimit{PerMinute: 60, Burst: 18}, roundTrip)
		time.AfterFunc(time.Minute, func() { tenant.SetLimit(sim.APILimit{PerMinute: 1200, Burst: 60}) })
		// At the first limit this would take ten minutes.
		if took := job(t.Context(), t, clientOf(tenant), 600, 16); took > 2*time.Minute+15*time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestARestedEndpointGetsItsBurstAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientOf(limitedTenant(sim.TypicalLimit, roundTrip))
		job(t.Context(), t, client, 100, 16)
		time.Sleep(20 * time.Second)
		if took := job(t.Context(), t, client, 30, 16); took > time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestALargeJobStarvesNeitherASingleReadNorAnApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientOf(limitedTenant(sim.TypicalLimit, roundTrip))
		var large sync.WaitGroup
		large.Go(func() { job(t.Context(), t, client, 300, 300) })
		time.Sleep(20 * time.Second)
		if took := job(t.Context(), t, client, 1, 1); took > 3*time.Second {
			t.Errorf("a single read took %v", took)
		}
		// Taking turns with the large job, these would need 40 s.
		if took := job(xc.Urgent(t.Context()), t, client, 40, 16); took > 25*time.Second {
			t.Errorf("an apply's reads took %v", took)
		}
		large.Wait()
	})
}

//proves:own-whoami identity: What XC answers to a made-up token slows no user
func TestAStrangerDoesNotSlowAUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := xc.NewClient(settings(), &stub{handle: func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.Header.Get("Authorization"), rawToken) {
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, "{}")
		}}, "test")
		var strangers sync.WaitGroup
		for i := range 8 {
			strangers.Go(func() {
				_, err := client.Whoami(t.Context(), secret.New(fmt.Sprint("made-up-", i)))
				expect(t, err, fault.UpstreamRateLimited, "whoami")
			})
		}
		synctest.Wait()
		start := time.Now()
		if _, err := client.Whoami(t.Context(), token); err != nil || time.Since(start) != 0 {
			t.Errorf("the user waited %v, and got %v", time.Since(start), err)
		}
		strangers.Wait()
	})
}

func TestAWaitForATurnEndsWithItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusing := &stub{handle: reply(http.StatusTooManyRequests, "")}
		start := time.Now()
		_, err := refusing.reader().Get(t.Context(), shop)
		expect(t, err, fault.UpstreamRateLimited, "time ran out")
		if time.Since(start) != xc.MaxWait || refusing.requests.Load() > 100 {
			t.Errorf("%d requests in %v", refusing.requests.Load(), time.Since(start))
		}

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		_, err = refusing.reader().Get(ctx, shop)
		expect(t, err, fault.Cancelled, "cancelled")
	})
}

func TestAWriteWaitsOutTheRetryAfterOfTheLastOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := xc.NewClient(settings(), &stub{handle: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "90")
			w.WriteHeader(http.StatusTooManyRequests)
		}}, "test")
		start := time.Now()
		_, err := send(t, client, approve(t, "prod"))
		if refusal, ok := errors.AsType[*xc.Refusal](err); !ok || !refusal.RateLimited() {
			t.Fatal(err)
		}
		err = client.Writer().AwaitTurn(t.Context(), client.Reader(token), shop.Kind.Replace())
		if err != nil || time.Since(start) != 90*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}
