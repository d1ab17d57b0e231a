package parse

import (
	"strings"
	"testing"
)

const supportID = "7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4"

func TestOnlyAddressesAndHostsAreRefanged(t *testing.T) {
	for text, want := range map[string]string{
		"hxxps://shop[.]example(dot)com/a(.)b/[.]env?q=[.]": "https://shop.example.com/a(.)b/[.]env?q=[.]",
		"/a(.)b/[.]env":                         "/a(.)b/[.]env",
		"hXXp[://]example[.]com[:]8080[/]a[/]b": "http://example.com:8080/a/b",
		"hxxp[:]//example[.]com?a=(.)":          "http://example.com?a=(.)",
		"192.0.2[.]0/24,198.51.100[.]0[/]24, 203.0.113[.]0/24 10[.]0.0.1": "192.0.2.0/24,198.51.100.0/24, 203.0.113.0/24 10.0.0.1",
		"2001[:]db8[:][:]/32": "2001:db8::/32",
	} {
		if got := Refang(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSpellingsOfAnAddress(t *testing.T) {
	for want, texts := range map[string][]string{
		"192.0.2.1":   {" 192.0.2.1 ", "IP-192.0.2.1", "192.0.2[.]1:443", "192.0.2.1/32", "::ffff:192.0.2.1"},
		"2001:db8::1": {"[2001:DB8:0::1]", "[2001:db8::1]:443", "2001:db8::1%eth0"},
		"invalid IP":  {"", "192.0.2.0/24", "example.com"},
	} {
		for _, text := range texts {
			if got, err := Addr(text); got.String() != want || got.IsValid() != (err == nil) {
				t.Errorf("%q: got %s, %v", text, got, err)
			}
		}
	}
}

func TestRequestIDIsFoundInPastedText(t *testing.T) {
	const other = "00000000-0000-4000-8000-000000000000"
	for text, want := range map[string]string{
		strings.ToUpper(supportID): supportID,
		"The requested URL was rejected.<br/>Your support ID is: " + supportID + "<br/>[Go Back]": supportID,
		"ticket " + other + ": Support ID " + supportID:                                           supportID,
		"7c1f4e52\u20119b0a-4d37-\n8e61-2f5a90c3d8b4":                                             supportID,
		supportID + " " + supportID:                                                               supportID,
		supportID[:35]:                                                                            "",
		supportID + " or " + other:                                                                "",
		"support ID " + supportID + ", support ID " + other:                                       "",
	} {
		if got, err := RequestID(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}
