package quota_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const (
	limited = "rate_limited: you"
	global  = "rate_limited: all users"
	loop    = string(fault.LoopDetected)
)

// A call is made times over, after a pause, and each time has the error want.
type call struct {
	pause           time.Duration
	times           int
	user, arguments string
	want            string
}

type buckets struct {
	wait time.Duration
	err  error
}

func (b buckets) Draw(context.Context, string, int) (time.Duration, error) { return b.wait, b.err }

func TestAdmit(t *testing.T) {
	for name, tt := range map[string]struct {
		limits quota.Limits
		shared quota.Buckets
		calls  []call
	}{
		"a user's budget refills, and refusals cost nothing": {quota.Limits{PerUser: 2, Global: 99}, nil, []call{
			{times: 2}, {times: 9, want: "try again in 30 s"}, {user: "bob"}, {pause: 30 * time.Second}, {want: limited},
		}},
		"a user who is over cannot drain the others": {quota.Limits{PerUser: 2, Global: 3}, nil, []call{
			{times: 2}, {times: 9, want: limited}, {user: "bob"}, {user: "bob", want: global},
		}},
		"no upper bound": {quota.Limits{PerUser: math.MaxInt, Global: math.MaxInt}, nil, []call{{times: 1000}}},
		"a loop is one user's, and ends after a minute": {quota.Limits{PerUser: 99, Global: 99, Loop: 2}, nil, []call{
			{times: 2}, {user: "bob"}, {want: loop}, {pause: 59 * time.Second, want: loop}, {pause: time.Second},
		}},
		"another call ends a loop, another spelling does not": {quota.Limits{PerUser: 99, Global: 99, Loop: 2}, nil, []call{
			{times: 2}, {times: 2, arguments: `{"a":1,"b":2}`}, {arguments: `{"b": 2, "a": 1}`, want: loop}, {},
		}},
		"shared buckets decide": {quota.Limits{PerUser: 99, Global: 99}, buckets{wait: time.Second}, []call{{want: limited}}},
		"failed buckets leave the local limit": {quota.Limits{PerUser: 1, Global: 99}, buckets{err: errors.New("down")}, []call{
			{}, {want: limited},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				keeper := quota.NewKeeper(tt.limits, tt.shared)
				for i, c := range tt.calls {
					time.Sleep(c.pause)
					for range max(1, c.times) {
						err := keeper.Admit(t.Context(), cmp.Or(c.user, "ann"), "get_object", []byte(c.arguments))
						if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
							t.Fatalf("step %d gave %v, want %q", i, err, c.want)
						}
					}
				}
			})
		})
	}
}
