package tenant_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const cdnLB = catalog.CDNLoadBalancer

// withCDN has HTTP and CDN load balancers that share names and domains.
func withCDN() company {
	c := newCompany()
	c.put(httpLB, "prod/www", `{"domains":["www.example.com"],"http":{}}`)
	c.put(cdnLB, "prod/www", `{"domains":["www.example.com"],"http":{}}`)
	c.put(httpLB, "prod/retired", `{"domains":["moved.example.com"],"http":{},"do_not_advertise":{}}`)
	c.put(cdnLB, "prod/moved", `{"domains":["moved.example.com"],"http":{}}`)
	c.put(cdnLB, "prod/static", `{"domains":["static.example.com","assets"],"http":{}}`)
	c.put(cdnLB, "staging/static", `{"domains":["static.example.org","assets"],"http":{}}`)
	c.put(httpLB, "prod/rest", `{"domains":["*.example.com"],"http":{}}`)
	return c
}

func TestANameMeansOneLoadBalancerOrSaysWhichItCouldMean(t *testing.T) {
	c := withCDN()
	for text, want := range map[string]string{
		"www":                "prod/www",
		"cdn:www":            "prod/cdn:www",
		"www.example.com":    "prod/www",
		"static.example.com": "prod/cdn:static",
		"other.example.com":  "prod/rest",
		"staging/static":     "staging/cdn:static",
		"static":             "match (prod/cdn:static and staging/cdn:static)",
		"assets":             "match (prod/cdn:static and staging/cdn:static)",
		"gone":               "there is no http_loadbalancer named gone",
	} {
		lb, err := c.call().FindAnyLoadBalancer(t.Context(), "", text)
		if err == nil && lb.ID() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s and %v, want %s", text, lb.ID(), err, want)
		}
	}
}

func TestARequestGoesToTheLoadBalancerThatListensWhateverItsKind(t *testing.T) {
	for _, tt := range []struct {
		host string
		// cdnStatus, unless it is 0, is XC's answer to every list of CDN load balancers.
		cdnStatus int
		want      string
		hasGaps   bool
	}{
		{host: "moved.example.com", want: "prod/cdn:moved"},
		{host: "www.example.com", want: "match (prod/cdn:www and prod/www)"},
		{host: "www.example.com", cdnStatus: http.StatusForbidden, want: "prod/www"},
		{host: "www.example.com", cdnStatus: http.StatusBadRequest, want: "prod/www", hasGaps: true},
		{host: "static.example.com", cdnStatus: http.StatusForbidden, want: "prod/rest", hasGaps: true},
	} {
		c := withCDN()
		if tt.cdnStatus != 0 {
			c.Inject(sim.Fault{Op: cdnLB.List(), Status: tt.cdnStatus})
		}
		view := c.call()
		lb, err := view.FindServing(t.Context(), "prod", waap.Request{Domain: tt.host})
		if err == nil && lb.ID() != tt.want || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: got %s and %v", tt, lb.ID(), err)
		}
		if gaps := view.Gaps(); (len(gaps) > 0) != tt.hasGaps {
			t.Errorf("%+v: the gaps are %v", tt, gaps)
		}
	}
}
