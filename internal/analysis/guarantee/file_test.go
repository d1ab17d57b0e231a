package guarantee

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const clean = `guarantees:
  - name: café hook
    request: {url: "https://shop.example.com/Pay", method: POST, ip: 192.0.2.10, country: "NO", asn: "64500", headers: ["X-Key: private"], load_balancer: shop, namespace: prod}
    expect: allowed
`

func load(t *testing.T, text string) ([]Guarantee, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "guarantees.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return File(path).Load()
}

func TestAFileReadsTheSameHoweverItWasSavedOrTyped(t *testing.T) {
	want, err := load(t, clean)
	if err != nil || len(want) != 1 {
		t.Fatal(want, err)
	}
	if g := want[0]; g.Name != "café hook" || g.Line != 2 || g.request.Path != "/Pay" || g.request.Country != "NO" || g.request.Headers["x-key"][0] != "private" {
		t.Fatalf("%+v", g)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"byte order mark":  "\uFEFF" + clean,
		"UTF-16":           utf16,
		"CRLF":             edited("\n", "\r\n"),
		"letter case":      edited("guarantees", "Guarantees", "expect: allowed", "EXPECT: Allowed", "POST", "post", "shop.example", "Shop.Example", "load_balancer", "loadBalancer"),
		"no quotes":        edited(`"NO"`, "NO", `"64500"`, "64500", `"X-Key: private"`, "X-Key: private"),
		"headers as a map": edited(`["X-Key: private"]`, "{X-Key: private}"),
		"as results write": edited("shop, namespace: prod", "prod/shop"),
		"tabs after keys":  edited("expect: allowed", "expect:\tallowed\t"),
		"no-break spaces":  edited(" ", "\u00A0"),
		"a merge key":      edited("method: POST", "<<: {method: POST}"),
		"a blank value":    edited("method:", "ja4: , method:"),
		"a last separator": clean + "---\n",
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if both, err := load(t, clean+"---\n"+edited("café", "other")); err != nil || len(both) != 2 {
		t.Errorf("two documents gave %+v, %v", both, err)
	}
}

func TestAFaultyFileIsRefusedWithTheLineAndTheCause(t *testing.T) {
	edited := func(old, with string) string { return strings.Replace(clean, old, with, 1) }
	many := []byte("guarantees:\n")
	for i := range MaxGuarantees + 1 {
		many = fmt.Appendf(many, "- {name: n%d, expect: allowed, request: {url: a.example}}\n", i)
	}
	for _, c := range []struct{ text, want string }{
		{edited("    expect", "\texpect"), "line 4: it is indented with a tab"},
		{edited("é", "\xe9"), "line 2: a character is not UTF-8"},
		{edited("expect:", "expects:"), `line 4: a guarantee cannot have the key "expects"`},
		{edited("ip:", "client:"), `line 3: request cannot have the key "client"`},
		{edited("allowed", "private"), "line 4: expect must be allowed, blocked or inspected"},
		{edited("    expect: allowed\n", ""), "line 2: the guarantee has no expect"},
		{clean + "    expect: blocked\n", "line 5: "},
		{clean + "    Expect: blocked\n", "expect is given twice"},
		{clean + strings.TrimPrefix(clean, "guarantees:\n"), "line 5: the guarantee at line 2 has the same name"},
		{edited("192.0.2.10", "192.0.2.0/24"), "line 3: ip "},
		{edited("192.0.2.10", "[192.0.2.1, 192.0.2.2]"), "line 3: ip must be one value"},
		{edited("X-Key: private", "private"), "line 3: entry 1 of headers"},
		{edited("prod}", "prod"), "line 4: not valid YAML"},
		{edited("  - name", "    name"), "line 2: guarantees must be a list"},
		{"guarantees:\n  -\n", "line 2: the guarantee has no name"},
		{"guarantees: &a [*a]", "line 1: "},
		{"", "no guarantees"},
		{"guarantees: []", "no guarantees"},
		{string(many), "more than 500"},
		{clean + strings.Repeat("#", MaxBytes), "over 256 KiB"},
	} {
		_, err := load(t, c.text)
		if !fault.Is(err, fault.GuaranteesUnavailable) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "private") {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
	if _, err := File(filepath.Join(t.TempDir(), "private")).Load(); err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("a missing file gave %v", err)
	}
}
