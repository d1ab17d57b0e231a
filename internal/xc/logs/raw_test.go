package logs

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestWhatAVisitorSentIsKeptWholeAndNeverPrinted(t *testing.T) {
	e := parseJSON(t, `{"req_path":"/cart;v=Hunter2","req_params":"senha=Hunter2","user":"Cookie-id-Hunter2","req_headers":"{\"x-a\":\"Hunter2\"}",
		"signatures":[{"id":"200000001","context":"parameter (q)","matching_info":"Matched 2 characters on offset 9 against value: 'q=Hunter2--'. "}]}`).event()
	headers, complete := e.RawHeaders()
	got := fmt.Sprintln(e.RawPath(), e.RawQuery(), e.RawUser(), headers.Get("X-A"), complete, e.Signatures[0].RawValue(), e.Signatures[0].RawMatched())
	if want := "/cart;v=Hunter2 senha=Hunter2 Cookie-id-Hunter2 Hunter2 true Hunter2-- --\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}

	var printed strings.Builder
	printed.Write(object.Encode(e))
	slog.New(slog.NewTextHandler(&printed, nil)).Info("", "event", e)
	for verb := range strings.FieldsSeq("%v %+v %#v %s %q %d") {
		fmt.Fprintf(&printed, verb+verb, &e, struct{ hidden Event }{e})
	}
	if strings.Contains(printed.String(), "Hunter2") {
		t.Errorf("got %s", &printed)
	}
}

func TestAMatchHasTheMatchedCharactersAndTheShapeOfTheRest(t *testing.T) {
	for _, c := range []struct {
		id, context    string
		length, offset int
		value, want    string
	}{
		{"200000001", "parameter (a)", 7, 2, "a=<script>", "a=«<script»>"},
		{"200000001", "parameter (senha)", 2, 13, "senha=Hunter2--x91", "senha=aaaaaa9«--»a99"},
		{"200000001", "parameter (senha)", 13, 0, "senha=Hunter2", "senha=aaaaaa9"},
		{"200000001", "parameter (senha)", 2, 99, "senha=Hunter2", "senha=aaaaaa9"},
		{"", "parameter (senha)", 7, 6, "senha=Hunter2", "senha=aaaaaa9"},
		{"200000001", "parameter (n)", 16, 2, "n=4111111111111111", ""},
		{"200000001", "url", 8, 0, "GET /../etc HTTP/1.1\r\nx-a: Hunter2", "«GET /../»"},
		{"200000001", "url", 8, 7, "GET /a/5f4dcc3b5aa765d61d8327deb882cf99 HTTP/1.1", ""},
	} {
		info := fmt.Sprintf("Matched %d characters on offset %d against value: '%s'. ", c.length, c.offset, c.value)
		if got := (record{"id": c.id, "context": c.context, "matching_info": info}).finding().Match; got != c.want {
			t.Errorf("%s %s gave %q, want %q", c.context, info, got, c.want)
		}
	}
}

func TestEventsOf2022HaveAnOutcomeWithoutAnAction(t *testing.T) {
	for members, want := range map[string]Outcome{
		`"waf_mode":"block","calculated_action":"block"`:  Blocked,
		`"waf_mode":"allow","calculated_action":"block"`:  WouldBlock,
		`"calculated_action":"block"`:                     WouldBlock,
		`"waf_mode":"allow","calculated_action":"report"`: Allowed,
	} {
		if got := parseJSON(t, `{"sec_event_type":"waf_sec_event",`+members+`}`).event().Outcome; got != want {
			t.Errorf("%s gave %q, want %q", members, got, want)
		}
	}
}

func TestEventsCanBeFilteredByTheDoSAndChallengeTypes(t *testing.T) {
	for name := range strings.FieldsSeq("dos ddos js_challenge captcha_challenge") {
		if got, err := Events.Query([]Filter{Is("type", name)}); got != `{sec_event_type="`+name+`_sec_event"}` {
			t.Errorf("%s gave %s, %v", name, got, err)
		}
	}
}
