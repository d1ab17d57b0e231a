package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestWhatALimitOfTenAMinuteRefuses(t *testing.T) {
	cases := []struct {
		name    string
		burst   int
		lockout time.Duration
		// seconds has the time of each record, and weight the requests that each stands for.
		seconds []int
		weight  float64
		want    int64
	}{
		{name: "ten at once", seconds: make([]int, 10), weight: 1, want: 0},
		{name: "fifteen at once", seconds: make([]int, 15), weight: 1, want: 5},
		{name: "a burst of twice the limit is allowed", burst: 2, seconds: make([]int, 25), weight: 1, want: 5},
		{name: "it drains", seconds: append(make([]int, 10), 30, 30, 30, 30, 30, 30), weight: 1, want: 1},
		{name: "an offender is locked out", lockout: time.Hour, seconds: append(make([]int, 11), 600, 4000), weight: 1, want: 2},
		{name: "four sampled records may be chance", seconds: make([]int, 4), weight: 10, want: 0},
		{name: "five sampled records are a burst", seconds: make([]int, 5), weight: 10, want: 40},
		{name: "five that are far apart are none", seconds: []int{0, 20, 40, 60, 80}, weight: 10, want: 0},
	}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range cases {
		user := &counter{limit: waap.Limit{Requests: 10, Per: time.Minute, Burst: max(1, c.burst), Lockout: c.lockout}}
		for _, second := range c.seconds {
			var record logs.Access
			record.Time = start.Add(time.Duration(second) * time.Second)
			record.SampleRate = 1 / c.weight
			user.requests = append(user.requests, requestOfRecord(record))
		}
		var r replay
		r.limitRecords(user)
		got := countRequests(r.stopped, func(flip) bool { return true })
		if got != c.want || (len(r.missing) > 0) != (c.weight > 1) {
			t.Errorf("%s: %d are refused, want %d; it is partial for %q", c.name, got, c.want, r.missing)
		}
	}
}

// siteWithLimits takes words such as /login=10, each a path's limit for a minute.
func siteWithLimits(words string) *waap.Site {
	var limits []string
	for word := range strings.FieldsSeq(words) {
		path, requests, _ := strings.Cut(word, "=")
		limits = append(limits, fmt.Sprintf(`{"api_endpoint_path": %q, "inline_rate_limiter": {"threshold": %s, "unit": "MINUTE"}}`, path, requests))
	}
	spec := `{"api_rate_limit": {"api_endpoint_rules": [` + strings.Join(limits, ",") + `]}}`
	compile := func(ref object.Ref) *waap.Part {
		return waap.Compile(waap.Object{Ref: ref, Decode: func(view any) error { return object.Decode([]byte(spec), view) }})
	}
	return waap.NewSite(compile(object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}), compile)
}

func TestWhichLimitsAChangeIsAbout(t *testing.T) {
	cases := []struct {
		name, before, after string
		want                []int
	}{
		{"none changes", "/otp=3", "/otp=3", nil},
		{"one is added in front", "/otp=3", "/login=10 /otp=3", []int{10}},
		{"another path gets the same rate", "/otp=3", "/login=3 /otp=3", []int{3}},
		{"one is lowered", "/login=20 /otp=3", "/login=10 /otp=3", []int{10, 20}},
		{"one goes, and another may take its requests", "/a/b=20 /a/{x}=3", "/a/{x}=3", []int{3, 20}},
		{"they change places", "/a/b=20 /a/{x}=3", "/a/{x}=3 /a/b=20", []int{3, 20}},
	}
	for _, c := range cases {
		var got []int
		site := Pair{Before: siteWithLimits(c.before), After: siteWithLimits(c.after)}
		for _, limit := range site.changedLimits() {
			got = append(got, limit.Requests)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
