package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func parseJSON(t *testing.T, text string) record {
	t.Helper()
	var r record
	if err := object.Decode([]byte(text), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// realEvents returns the captured events by file, and by line where a file has several.
func realEvents(t *testing.T) map[string]record {
	t.Helper()
	records := map[string]record{}
	for name, data := range spectest.Real(t, "security_event/*") {
		name, ending, _ := strings.Cut(strings.TrimPrefix(name, "security_event/"), ".")
		if ending == "json" {
			records[name] = parseJSON(t, string(data))
			continue
		}
		for i, line := range bytes.Split(bytes.TrimSpace(data), []byte("\n")) {
			records[fmt.Sprint(name, ":", i+1)] = parseJSON(t, string(line))
		}
	}
	return records
}

func TestRealEventsDecode(t *testing.T) {
	// type|outcome|year|load balancer|AS|path|enabled findings|bot|rules
	want := map[string]string{
		"api-openapi-violation-2025":     "api|allowed|2025|vh-name-http-api|0|/api/locations|HTTP Authorization header not found||0",
		"bot-defense-datadog":            "bot_defense|allowed|2024|demo-shop-fe|211619|/product/LS4PSXUNUM||malicious|0",
		"l7-policy-2022":                 "l7_policy|blocked|2022|demo-echo-lb|16509|/503|||0",
		"malicious-user-2022":            "malicious_user||2022|demo-echo-lb|16509||||0",
		"malicious-user-mitigation-2026": "|blocked|1||0||||1",
		"svc-policy-ip-reputation-2026":  "svc_policy|blocked|1||0||||1",
		"waf-2022:1":                     "waf|allowed|2022|demo-echo-lb|16509|/||suspicious|0",
		"waf-2022:2":                     "waf|blocked|2022|demo-echo-lb|16509|/|signature 200000091, signature 200000097, signature 200000098 and signature 200001475|suspicious|0",
		"waf-2022:3":                     "waf|allowed|2022|demo-echo-lb|16509|/||suspicious|0",
		"waf-2022:4":                     "waf|allowed|2022|demo-echo-lb|16509|/503||suspicious|0",
		"waf-2022:5":                     "waf|blocked|2022|demo-echo-lb|16509|/|VIOL_JSON_MALFORMED|suspicious|0",
		"waf-block-datadog":              "waf|blocked|2024|demo-shop-fe|211619|/../../../../etc/shadow|signature 200007029 and VIOL_EVASION_DIRECTORY_TRAVERSALS||0",
		"waf-report-datadog":             "waf|allowed|2024|team-c-loadbalancer|0|/||suspicious|0",
		"waf-risk-score-2026":            "waf|blocked|1||0|/plugins/buddypress-component-stats/lib/dompdf/dompdf.php|signature 200022013 and VIOL_HTTP_PROTOCOL_NULL_IN_REQUEST|suspicious|0",
		"waf-threat-campaign-2025":       "waf|blocked|2025|arcadia-re-ce|27888|/api/2.0/services/usermgmt/password/test|signature 200001862 and signature 200004472|suspicious|0",
	}
	for name, r := range realEvents(t) {
		e := r.event()
		got := fmt.Sprintf("%s|%s|%d|%s|%d|%s|%s|%s|%d", e.Type, e.Outcome, e.Time.Year(), e.LoadBalancer, e.ASNumber(), e.Path,
			prose.List(prose.Each(e.Causes(), Finding.Label)), e.Bot.Class, len(e.Policies))
		if got != want[name] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want[name])
		}
		if e.IP != r.raw("src_ip") || e.ID != r.raw("req_id") {
			t.Errorf("%s: got client %q and ID %q", name, e.IP, e.ID)
		}
	}
}

func TestRealEventsLoseTheirCookies(t *testing.T) {
	cookie := regexp.MustCompile(`(?:_imp_apg_r_|session-id)[=-]([0-9a-f-]{12,})`)
	checked := 0
	for name, r := range realEvents(t) {
		for _, m := range cookie.FindAllSubmatch(object.Encode(r), -1) {
			if checked++; bytes.Contains(object.Encode(r.event()), m[1]) {
				t.Errorf("%s shows the cookie %s", name, m[1])
			}
		}
	}
	if checked == 0 {
		t.Fatal("the captures hold no cookie")
	}
}

func TestRealAccessLogAndSuspectDecode(t *testing.T) {
	for _, data := range spectest.Real(t, "access_log/2022-log-receiver.json") {
		a := parseJSON(t, string(data)).access()
		got := fmt.Sprintln(a.LoadBalancer, a.Domain, a.Status, a.Details, a.Millis, a.Requests(), a.ASNumber(), a.Blocked(), Stamp(a.Time))
		if want := "lab-test-lb voltce.example.com 304 via_upstream 4.4 1 20115 false 2022-03-28T23:09:53Z\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	}
	s := realEvents(t)["malicious-user-2022"].suspect()
	if s.ThreatLevel != "High" || s.Score != 1 || s.Requests != 2286 || s.WAFEvents != 100 || s.Summary != "4 WAF security events in last 15 seconds." {
		t.Errorf("got %+v", s)
	}
}

func TestRealEventsBecomeExclusionsOrAreRefused(t *testing.T) {
	events := realEvents(t)
	for name, want := range map[string]string{
		"waf-2022:2":                    `signature 200000091 in header "path", signature 200000097 in header "path", signature 200000098 in parameter "a" and signature 200001475 in parameter "a"`,
		"waf-2022:5":                    "VIOL_JSON_MALFORMED in url context",
		"waf-block-datadog":             "signature 200007029 in url context and VIOL_EVASION_DIRECTORY_TRAVERSALS in url context",
		"waf-risk-score-2026":           "exclusions have no such context",
		"waf-threat-campaign-2025":      "threat campaign",
		"waf-report-datadog":            "would not help",
		"api-openapi-violation-2025":    "would not help",
		"svc-policy-ip-reputation-2026": "would not help",
	} {
		c, err := DetectionsToExclude(events[name].event())
		if got := fmt.Sprint(prose.List(prose.Each(c.All(), waap.Detection.String)), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

//proves:event-context injection: A parameter named `*` in an event does not become a wildcard
func TestNoFindingWidensAnExclusion(t *testing.T) {
	for _, f := range []Finding{
		{ID: "200000001", Context: "parameter (*)"},
		{ID: "200000001", Context: "parameter ()"},
		{ID: "200000001", Context: "header"},
		{ID: "200000001", Context: "cookie (a\u200bb)"},
		{ID: "200000001", Context: Text("parameter (" + strings.Repeat("a", 129) + ")")},
		{ID: "200000001", Context: "any"},
		{ID: "0", Context: "url"},
		{Name: "VIOL_NEW_THIS_YEAR", Context: "url"},
	} {
		if c, err := DetectionsToExclude(Event{Type: TypeWAF, Signatures: []Finding{{ID: "200000002", Context: "url"}, f}}); err == nil {
			t.Errorf("%+v became %v", f, c.All())
		}
	}
}

func TestAMatchIsShownOnlyWhereItCannotBePartOfASecret(t *testing.T) {
	for context, shown := range map[string]bool{
		"parameter (q)": true, "URL": false, "parameter (passcode)": false,
		"parameter (password)": false, "cookie (prefs)": false, "header (x-custom)": false, "body": false, "request": false, "": false,
	} {
		if f := (record{"context": context, "matching_info": "excerpt"}).finding(); (f.Match != "") != shown {
			t.Errorf("context %q: got match %q", context, f.Match)
		}
	}
}

func TestARemarkDoesNotRepeatTheUsersCookie(t *testing.T) {
	s := record{"user": "Cookie-id-4f1d9c", "summary_msg": "Cookie-id-4f1d9c keeps failing"}.suspect()
	if strings.Contains(s.Summary+s.User, "4f1d9c") || !strings.HasSuffix(s.Summary, " keeps failing") {
		t.Errorf("got %+v", s)
	}
}

func TestRecordsOfOddShapesStillEncode(t *testing.T) {
	r := parseJSON(t, `{"time":"0000-01-01T00:00:00+01:00","rsp_code":503,"signatures":[1,null,{"id":200000001}],"violations":"null","policy_hits":[],
		"bot_info":"x","sample_rate":"NaN","suspicion_score":"Inf","total_duration_seconds":1e308,"action":"allow","recommended_action":"Block"}`)
	e := r.event()
	if e.Status != 503 || e.Outcome != WouldBlock || len(e.Signatures) != 1 || e.Signatures[0].ID != "200000001" {
		t.Errorf("got %+v", e)
	}
	if _, err := json.Marshal([]any{e, r.access(), r.suspect(), r.incident(), r.audit(), r.alert()}); err != nil {
		t.Error(err)
	}
}
