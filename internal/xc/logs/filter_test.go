package logs

import (
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const supportID = "7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4"

func TestFiltersAreWrittenAsXCStoresThem(t *testing.T) {
	for filter, want := range map[Filter]string{
		{"load_balancer", "", "Shop"}:                     `vh_name="ves-io-http-loadbalancer-shop"`,
		{"vh_name", "=", "ves-io-http-loadbalancer-shop"}: `vh_name="ves-io-http-loadbalancer-shop"`,
		{" IP ", "EQ", " 192.0.2.1:443 "}:                 `src_ip="192.0.2.1"`,
		{"src_ip", Eq, "2001:DB8:0::1"}:                   `src_ip="2001:db8::1"`,
		{"src_ip", Ne, "192.0.2.9/30"}:                    `src_ip!~"192[.]0[.]2[.]([89]|1[01])"`,
		{"src_ip", Prefix, "192.0."}:                      `src_ip=~"192[.]0[.].*"`,
		{"country", In, "us, COUNTRY_DE,"}:                `country=~"DE|US"`,
		{"country", NotIn, "us"}:                          `country!="US"`,
		{"asn", Eq, "AS64500"}:                            `asn=~".*[(]64500[)]"`,
		{"asn", Eq, "AMAZON-02(16509)"}:                   `asn=~".*[(]16509[)]"`,
		{"asn", Eq, "PRIVATE"}:                            `asn="PRIVATE"`,
		{"method", "!=", "post"}:                          `method!="POST"`,
		{"path", Eq, "https://shop.example.com/A?b=1"}:    `req_path="/A"`,
		{"path", Contains, "a.b(c)"}:                      `req_path=~".*[aA][.][bB][(][cC][)].*"`,
		{"path", Prefix, "/cart/*"}:                       `req_path=~"/cart/.*"`,
		{"domain", Eq, "hxxps://shop[.]example[.]com/a"}:  `domain="shop.example.com"`,
		{"src_ip", Eq, "192.0.2[.]8/31"}:                  `src_ip=~"192[.]0[.]2[.][89]"`,
		{"asn", Eq, "A(1), B (UK) Ltd(2)"}:                `asn=~".*[(]1[)]|.*[(]2[)]"`,
		{"outcome", Eq, "would_block"}:                    `action!="block", recommended_action="block"`,
		{"outcome", Ne, "Blocked"}:                        `action!="block"`,
		{"bot.class", "equals", "Malicious"}:              `bot_info.classification="malicious"`,
		{"method", Eq, "get,POST"}:                        `method=~"GET|POST"`,
		{"attack_type", Eq, "xss"}:                        `attack_types.name="ATTACK_TYPE_CROSS_SITE_SCRIPTING"`,
		{"attack_type", Eq, "attack_type_new"}:            `attack_types.name="ATTACK_TYPE_NEW"`,
		{"attack_type", Prefix, "sql"}:                    `attack_types.name=~"(ATTACK_TYPE_)?[sS][qQ][lL].*"`,
		{"action", Contains, "Blocked"}:                   `action=~".*block.*"`,
		{"firewall", Eq, "prod/api-waf"}:                  `app_firewall_name="api-waf"`,
		{"domain", Eq, "https://Shop.example.com/a"}:      `domain=~"shop[.]example[.]com|Shop[.]example[.]com"`,
		{"load_balancer", Regex, "^(shop|api)$"}:          `vh_name=~"(ves-io-http-loadbalancer-)?(shop|api)"`,
		{"src_ip", Regex, "^203[.]0"}:                     `src_ip=~"203[.]0.*"`,
		{"path", "=~", "/v[12]/.*"}:                       `req_path=~"/v[12]/.*"`,
		{"status", In, "5XX,404"}:                         `rsp_code=~"404|5.."`,
		{"type", Eq, "WAF_SEC_EVENT"}:                     `sec_event_type="waf_sec_event"`,
		{"action", Eq, "Blocked"}:                         `action="block"`,
		{"signature_id", Eq, "200002147"}:                 `signatures.id="200002147"`,
		{"attack_type", Eq, "sql injection"}:              `attack_types.name="ATTACK_TYPE_SQL_INJECTION"`,
		{"request_id", Eq, strings.ToUpper(supportID)}:    `req_id="` + supportID + `"`,
		Like("path", `/a"b\c`):                            `req_path=~"/a.b.c"`,
	} {
		if got, err := Events.Query([]Filter{filter}); err != nil || got != "{"+want+"}" {
			t.Errorf("%v: got %s, %v; want {%s}", filter, got, err, want)
		}
	}
}

func TestFiltersThatWouldSilentlyMatchNothingAreRefused(t *testing.T) {
	for filter, want := range map[Filter]string{
		{"sig", Eq, "1"}:                             "use one of load_balancer, src_ip",
		{"user", Regex, "Cookie-sid-a.*"}:            `cannot be filtered by "user"`,
		{"country", Eq, "Germany"}:                   "two-letter code",
		{"action", Eq, "deny"}:                       "block, allow, report",
		{"type", Eq, "firewall"}:                     "waf, svc_policy",
		{"src_ip", Eq, "192.0.2.256"}:                "an address",
		{"load_balancer", Eq, "shop.example.com"}:    "load_balancer argument",
		{"path", Eq, "login"}:                        "starts with /",
		{"path", Eq, "/cart/*"}:                      "op prefix",
		{"path", Regex, "^/a|^/b"}:                   "whole value",
		{"attack_type", Eq, "injection"}:             "op contains",
		{"outcome", Eq, "may_block"}:                 "field action, op ne and value block",
		{"action", Eq, "would_block"}:                "use field outcome",
		{"signatures.name", Eq, "x"}:                 "use signature_id instead",
		{"time", Eq, "today"}:                        "give start and end",
		{"domain", Ne, "/reset/[masked]/a.b"}:        "use op not_regex with value /reset/.*/a[.]b",
		{"path", "gt", "/"}:                          "op other than",
		{"path", Regex, "("}:                         "not a valid regular expression",
		{"path", In, " , "}:                          "no value",
		{"path", Eq, `/", namespace="other`}:         "a quote",
		{"path", Eq, "/a\u202eb"}:                    "invisible",
		{"path", Eq, strings.Repeat("/long", 300)}:   "1024 bytes",
		{"method", In, strings.Repeat("GET,", 1001)}: "1000 values",
	} {
		if _, err := Events.Query([]Filter{filter}); !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60v: got %v, want %q", filter, err, want)
		}
	}
}

// FuzzQuery checks that a filter becomes one matcher on a known key, or nothing.
//
//proves:query-value injection: A filter's value cannot end its quotes
func FuzzQuery(f *testing.F) {
	for _, value := range []string{"/a", `", tenant="x`, `\`, "a}|{b", "\n", "\xff", "10.0.0.0/9", "[^]", "a,b"} {
		for _, op := range []Op{Eq, NotIn, Prefix, Contains, Regex, likeLogged} {
			f.Add("path", string(op), value)
			f.Add("user_agent", string(op), value)
		}
	}
	matcher := regexp.MustCompile(`^\{([a-z_.]+)(=|!=|=~|!~)"([^"\\\pC]*)"\}$`)
	f.Fuzz(func(t *testing.T, name, op, value string) {
		got, err := Events.Query([]Filter{{name, Op(op), value}})
		if err != nil {
			if !fault.Is(err, fault.InvalidArgument) {
				t.Fatal(err)
			}
			return
		}
		m := matcher.FindStringSubmatch(got)
		field, _ := Events.field(name, "", filterable)
		if m == nil || m[1] != field.key {
			t.Fatalf("the value broke out: %s", got)
		}
		if !strings.HasSuffix(m[2], "~") {
			return
		}
		re, err := regexp.Compile("(?s)" + m[3])
		if err != nil {
			t.Fatalf("%s: %v", got, err)
		}
		if (Op(op) == likeLogged || Op(op) == Contains && field.convert == nil) && !re.MatchString(value) {
			t.Fatalf("%s does not match %q", got, value)
		}
	})
}
