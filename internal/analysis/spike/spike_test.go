package spike_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/traffic"
)

// A burst is requests that are spread evenly over the last minutes.
type burst struct {
	requests, minutes int
	// like is what they have in common, and vary gives each its client or its path.
	like sim.Visit
	vary func(i int) sim.Copy
}

// analyze adds a burst to an ordinary site, and hands the spike tool's result to check.
func analyze(t *testing.T, b burst, check func(*testing.T, *servertest.Server, gjson.Result)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		tenant := traffic.Replay(traffic.Twin(1000), traffic.Setup{End: time.Now()}).Tenant()
		length := time.Duration(b.minutes) * time.Minute
		b.like.Time = time.Now().Add(-length)
		copies := make([]sim.Copy, b.requests)
		for i := range copies {
			copies[i] = b.vary(i)
			copies[i].Time = b.like.Time.Add(length * time.Duration(i) / time.Duration(b.requests))
		}
		b.like.ClientIP = copies[0].ClientIP
		tenant.SendWithCopies(traffic.Namespace, []sim.Visit{b.like}, func(sim.Visit) []sim.Copy { return copies[1:] })
		server := servertest.New(t, tenant, servertest.InProcess, servertest.Namespaces(traffic.Namespace))
		check(t, server, server.OK("analyze_traffic_spike", servertest.Args{"load_balancer": traffic.LoadBalancer}))
	})
}

func follow(server *servertest.Server, call gjson.Result) gjson.Result {
	return server.OK(call.Get("tool").Str, call.Get("arguments").Value())
}

func TestOneReaderOfAPageOfImagesIsNotBlocked(t *testing.T) {
	for _, images := range []int{35, 150} {
		reader := burst{requests: images, minutes: 1, vary: func(i int) sim.Copy {
			return sim.Copy{ClientIP: "203.0.113.9", Path: fmt.Sprintf("/slides/%d.png", i)}
		}}
		analyze(t, reader, func(t *testing.T, _ *servertest.Server, got gjson.Result) {
			if strings.Contains(got.Raw, "plan_") {
				t.Errorf("for %d images it offers a plan: %s", images, got)
			}
		})
	}
}

func TestACrawlerIsNamedAndNotBlocked(t *testing.T) {
	crawl := burst{requests: 1500, minutes: 10, like: sim.Visit{ASN: 64499, Bot: sim.Bot{Class: "good", Name: "Googlebot"}}, vary: func(i int) sim.Copy {
		return sim.Copy{ClientIP: fmt.Sprint("203.0.113.", 1+i%3), Path: fmt.Sprint("/archive/", i)}
	}}
	analyze(t, crawl, func(t *testing.T, _ *servertest.Server, got gjson.Result) {
		isNamed := strings.Contains(got.Get("summary").Str, "crawling by Googlebot") && got.Get("who.src_ip.0.role").Str == "crawler"
		if !isNamed || strings.Contains(got.Raw, "plan_") {
			t.Errorf("got %s", got)
		}
	})
}

func TestTheAdviceAgreesWithItsPlan(t *testing.T) {
	slowtest.Skip(t)
	const bots = 1400
	for name, path := range map[string]func(i int) string{
		"bots on the front page":     func(int) string { return "/" },
		"bots that pass for readers": func(i int) string { return fmt.Sprint("/articles/part-", i%59) },
	} {
		flood := burst{requests: 3 * bots, minutes: 10, like: sim.Visit{ASN: 64499, Path: path(0)}, vary: func(i int) sim.Copy {
			return sim.Copy{ClientIP: fmt.Sprintf("198.19.%d.%d", 100+i%bots/200, 20+i%200), Path: path(i)}
		}}
		analyze(t, flood, func(t *testing.T, server *servertest.Server, got gjson.Result) {
			measure := got.Get("measures.0")
			planned := follow(server, measure.Get("plan"))
			ordinary := planned.Get("impact.stopped.ordinary_clients").Int()
			agrees := measure.Get("ordinary_clients").Raw == fmt.Sprint(ordinary) && measure.Get("risk").Str == planned.Get("risk").Str
			recommended := got.Get("next.tool").Str == "plan_block_client"
			if !agrees || recommended != (ordinary == 0) || recommended != (path(0) == "/") {
				t.Errorf("%s: the spike tool says %s, and its plan %s", name, got.Get("[summary,measures,next]"), planned.Get("[risk,impact.summary]"))
			}
		})
	}
}

func TestAnIPv6NetworkIsOneClient(t *testing.T) {
	const network = "2001:db8:77:1::/64"
	flood := burst{requests: 6000, minutes: 10, like: sim.Visit{Path: "/search"}, vary: func(i int) sim.Copy {
		return sim.Copy{ClientIP: fmt.Sprintf("2001:db8:77:1::%x", 1+i%3000)}
	}}
	analyze(t, flood, func(t *testing.T, server *servertest.Server, got gjson.Result) {
		largest := got.Get("who.src_ip.0")
		if largest.Get("value").Str != network || largest.Get("requests").Int() != 6000 || got.Get("clients").Int() > 10 {
			t.Errorf("it has %s clients, and the largest is %s", got.Get("clients"), largest)
		}
		if got.Get("next.arguments.client").Str != network {
			t.Fatalf("it does not recommend a block of the network: %s", got.Get("[summary,measures,next]"))
		}
		follow(server, got.Get("next"))
	})
}
