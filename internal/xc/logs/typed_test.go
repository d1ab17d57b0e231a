package logs

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func TestAPathFilterThatNoPathCouldPassIsRefused(t *testing.T) {
	for filter, want := range map[Filter]string{
		{"path", Regex, "login"}:          ".*(PART).*",
		{"path", NotRegex, "login|admin"}: ".*(PART).*",
		{"path", Regex, `(?i)\.php`}:      "whole path",
		{"path", Prefix, "api"}:           "starts with /",
	} {
		_, err := Events.Query([]Filter{filter})
		if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", filter, err, want)
		}
	}
	for _, source := range []string{"/login", ".*(login|admin).*", "login|/admin", "[^.]+", "(shop)?/cart", "login$", `\*`} {
		if _, err := Events.Query([]Filter{{"path", Regex, source}}); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestPastedValuesAreFoundAsXCLogsThem(t *testing.T) {
	for filter, want := range map[Filter]string{
		{"src_ip", In, "192.0.2.1\r\n192.0.2.2\n"}: `src_ip=~"192[.]0[.]2[.][12]"`,
		{"src_ip", In, "192.0.2.1 192.0.2.2"}:      `src_ip=~"192[.]0[.]2[.][12]"`,
		{"country", In, "US\nDE"}:                  `country=~"DE|US"`,
		{"path", Eq, "/café"}:                      `%C3%A9`,
		{"path", Prefix, "/café/"}:                 `%C3%A9`,
	} {
		got, err := Events.Query([]Filter{filter})
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("%v: got %s, %v; want %s", filter, got, err, want)
		}
	}
}
