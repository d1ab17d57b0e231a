package sim

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestALimitAllowsABurstAndThenItsRateOnEachEndpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, New())
		c.SetLimit(APILimit{PerMinute: 20, Burst: 2})
		c.ok(lb.List(), "system", "")
		c.ok(lb.List(), "shared", "")
		c.ok(firewall.List(), "system", "")

		other := c
		other.token = OtherToken
		refused, err := other.try(http.MethodGet, lb.List().Path("system", ""), "")
		if err != nil || refused.status != http.StatusTooManyRequests || refused.header.Get("Retry-After") != "3" {
			t.Fatalf("status %d, headers %v, error %v", refused.status, refused.header, err)
		}
		time.Sleep(3 * time.Second)
		c.ok(lb.List(), "system", "")
		c.want(http.StatusTooManyRequests, lb.List(), "system", "")

		if got := c.Refused(); got != 2 || !c.Requests()[3].OverLimit {
			t.Errorf("%d refused, of %+v", got, c.Requests())
		}
	})
}

func TestAWriteOverTheLimitHasNoEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, New())
		c.AddNamespace("prod")
		c.SetLimit(APILimit{PerMinute: 1, Burst: 1, NoRetryAfter: true})
		c.ok(firewall.Create(), "prod", `{"metadata": {"name": "first"}, "spec": {}}`)
		refused, err := c.try(http.MethodPost, firewall.Create().Path("prod", ""), `{"metadata": {"name": "second"}, "spec": {}}`)
		if err != nil || refused.status != http.StatusTooManyRequests || refused.header.Get("Retry-After") != "" {
			t.Fatalf("status %d, headers %v, error %v", refused.status, refused.header, err)
		}
		c.want(http.StatusNotFound, firewall.Get(), "prod/second", "")
	})
}
