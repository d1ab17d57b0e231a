package trace_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
)

func TestAnAddressIsReadAsEverywhereElse(t *testing.T) {
	for typed, want := range map[string]string{
		" 192.0.2.10 ":      "192.0.2.10", //nolint:gocritic // the spaces are the point
		"192.0.2.10/32":     "192.0.2.10",
		"192.0.2.10:51234":  "192.0.2.10",
		"IP-192.0.2.10":     "192.0.2.10",
		"192.0.2[.]10":      "192.0.2.10",
		"[2001:DB8::1]:443": "2001:db8::1",
		"192.0.2.0/24":      "invalid IP",
	} {
		r, err := trace.Described{URL: "shop.example.com", IP: typed}.Request()
		if r.IP.String() != want || (err == nil) != r.IP.IsValid() {
			t.Errorf("%q: got %s and %v, want %s", typed, r.IP, err, want)
		}
	}
}
