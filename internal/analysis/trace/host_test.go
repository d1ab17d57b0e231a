package trace_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
)

func TestAHostIsReadAsALoadBalancerListsIt(t *testing.T) {
	r, err := trace.Described{URL: "https://Bücher.example.com/"}.Request()
	if err != nil || r.Domain != "xn--bcher-kva.example.com" {
		t.Errorf("got %q, %v", r.Domain, err)
	}
}
