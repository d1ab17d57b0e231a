package exceptions_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/exceptions"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestAReviewOfManyExpressionsEndsWhenItIsCancelled(t *testing.T) {
	const count = 250
	var exclusions []string
	for i := range count {
		exclusions = append(exclusions, fmt.Sprintf(`{"metadata": {"name": "r-%d"}, "any_domain": {}, "path_regex": "^/api/v%d/[0-9]+/notes$",
			"app_firewall_detection_control": {"exclude_signature_contexts": [{"signature_id": 200002147}]}}`, i, i))
	}
	simulated := sim.New()
	simulated.Put(catalog.AppFirewall, "prod", "waf", `{"blocking": {}}`)
	simulated.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains": ["shop.example.com"], "app_firewall": {"name": "waf"},
		"waf_exclusion": {"waf_exclusion_inline_rules": {"rules": [`+strings.Join(exclusions, ",")+`]}}}`)
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	view := &tenant.View{XC: xc.NewClient(c, simulated.Transport(), "test").Reader(secret.New(sim.Token)), Now: time.Now()}
	review := func(ctx context.Context) ([]exceptions.Exception, error) {
		return exceptions.Review(ctx, view, view.Fleet("prod"), view.Recent(logs.Day))
	}

	all, err := review(t.Context())
	if err != nil || len(all) != count {
		t.Fatalf("got %d exceptions and %v", len(all), err)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	all, err = review(cancelled)
	if len(all) > 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %d exceptions and %v after it was cancelled", len(all), err)
	}
}
