package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type pair struct {
	Field string `json:"field" case:"lower"`
	Value List   `json:"value"`
}

type everyKind struct {
	LoadBalancer string            `json:"load_balancer,omitempty"`
	Reason       string            `json:"reason,omitempty"`
	View         string            `json:"view,omitempty" enum:"summary spec"`
	Client       List              `json:"client,omitempty"`
	Limit        int               `json:"limit,omitempty"`
	Position     *int              `json:"position,omitempty"`
	Disable      bool              `json:"disable,omitempty"`
	Add          []string          `json:"add,omitempty"`
	Filters      []pair            `json:"filters,omitempty"`
	Rule         object.Doc        `json:"rule,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
}

func TestSpellingsOfAnArgumentMeanTheSame(t *testing.T) {
	for want, spellings := range map[string][]string{
		`{}`: {
			``, `null`, `"{}"`, `{"rule":{},"labels":{"json":""},"limit":"","disable":null,"view":" ","add":[""],"reason":{},"client":[]}`,
			`{"rule":"{}","labels":"null","add":"[]","position":"","filters":[{"field":"","value":null}]}`,
		},
		`{"limit":5}`:      {`{"limit":5.0}`, `{"limit":" 5 "}`, `{"limit":"5.0"}`, `{"Limit":0.5e1}`, `"{\"limit\":5}"`},
		`{"position":0}`:   {`{"position":0}`, `{"position":"0"}`},
		`{"disable":true}`: {`{"disable":"true"}`, `{"disable":"True"}`},
		`{"view":"spec"}`:  {`{"view":" SPEC "}`, `{"view":["spec"]}`},
		`{"reason":"404"}`: {`{"reason":404}`, `{"reason":404.0}`},
		// Only addresses are refanged, and a string is never taken for JSON.
		`{"reason":"{evil[.]example}"}`:             {`{"reason":"{evil[.]example}"}`},
		`{"load_balancer":"https://shop.example/"}`: {`{"loadBalancer":"hxxps://shop[.]example/"}`, `{"load-balancer":"https[:]//shop(dot)example/"}`},
		`{"client":"192.0.2.1,AS1"}`:                {`{"client":["192.0.2[.]1"," AS1"]}`, `{"client":"[\"192.0.2.1\", \"AS1\"]"}`},
		`{"client":"[2001:db8::1]"}`:                {`{"client":"[2001:db8::1]"}`},
		`{"add":["192.0.2.1","::1"]}`:               {`{"add":"192.0.2[.]1, ::1,\n::1"}`, `{"add":"[\"192.0.2.1\",\"::1\"]"}`},
		`{"add":["['a', 'b']"]}`:                    {`{"add":["['a', 'b']"]}`},
		`{"filters":[{"field":"status","value":"404,500"}]}`: {
			`{"filters":{"field":"Status","value":[404,500.0]}}`, `{"filters":"[{\"field\":\"status\",\"value\":\"[404, 500]\"}]"}`,
			`{"filters":["{\"field\":\"status\",\"value\":\"404,500\"}"]}`,
		},
		`{"rule":{"any_path":{},"id":200002147}}`: {
			`{"rule":{"any_path":{},"id":2.00002147e8}}`, `{"rule":"{\"any_path\":{},\"id\":200002147}"}`, `{"rule":{"json":"{\"any_path\":{},\"id\":200002147}"}}`,
		},
		`{"rule":{"n":12345678901234567890}}`: {`{"rule":{"n":12345678901234567890}}`},
		`{"labels":{"json":"1","team":""}}`:   {`{"labels":{"json":1,"team":""}}`},
		`{"labels":{"json":"yes"}}`:           {`{"labels":{"json":"yes"}}`},
	} {
		for _, raw := range spellings {
			if got, err := Decode[everyKind](json.RawMessage(raw)); err != nil || string(object.Encode(got)) != want {
				t.Errorf("%s: got %s, %v; want %s", raw, object.Encode(got), err, want)
			}
		}
	}
}

func TestWhatIsUnclearIsRefusedWithItsCause(t *testing.T) {
	for raw, want := range map[string]string{
		`{"limit":5.5}`:                                     "limit must be a whole number",
		`{"limit":1e40}`:                                    "limit must be a whole number",
		`{"limit":[5]}`:                                     "limit must be a whole number",
		`{"disable":"maybe"}`:                               "disable must be true or false",
		`{"view":"all"}`:                                    "use one of summary, spec",
		`{"reason":["a","b"]}`:                              "reason must be one string",
		`{"add":"['a', 'b']"}`:                              "the text of add is not valid JSON",
		`{"add":[["a","b"]]}`:                               "add must be one string",
		`{"rule":"any path"}`:                               "rule must be an object",
		`{"rule":{"json":"{any_path"}}`:                     "the text of rule is not valid JSON",
		`{"filters":[{"field":"ip","value":""}]}`:           "value is required",
		`{"filters":{"ip":"192.0.2.1"}}`:                    `unknown field "ip" in filters`,
		`{"load_balancer":"a","loadBalancer":"b"}`:          "load_balancer is given twice",
		`{"rule":"{\"a\":` + strings.Repeat("[", 40) + `"}`: "levels deep",
		`[]`: "the arguments must be an object",
	} {
		if _, err := Decode[everyKind](json.RawMessage(raw)); !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", raw, err, want)
		}
	}
}

func TestARequiredObjectMayBeEmpty(t *testing.T) {
	type create struct {
		Spec object.Doc `json:"spec"`
	}
	for raw, given := range map[string]bool{`{"spec":{}}`: true, `{"spec":"{}"}`: true, `{"spec":null}`: false, `{"spec":""}`: false} {
		if _, err := Decode[create](json.RawMessage(raw)); (err == nil) != given {
			t.Errorf("%s: got %v", raw, err)
		}
	}
}

func TestAWholeResultIsNotCut(t *testing.T) {
	type result struct {
		Page[string]
		IDs logs.Few[int] `json:"ids"`
	}
	items := slices.Repeat([]string{strings.Repeat("x", 100)}, 500)
	for whole, want := range map[bool]string{false: "[10,11,true]", true: "[500,50,false]"} {
		call := &Call{View: &tenant.View{Limits: config.Limits{MaxItems: 10}}, Whole: whole}
		page, errPage := Paginate(call, items, Paging{}, strings.Clone)
		text, err := call.Encode(&result{page, make([]int, 50)}, false)
		got := fmt.Sprintf("[%s,%s,%t]", gjson.GetBytes(text, "items.#"), gjson.GetBytes(text, "ids.#"), gjson.GetBytes(text, "next_cursor").Exists())
		if err = errors.Join(errPage, err); err != nil || got != want {
			t.Errorf("whole is %t: items, ids and cursor are %s, %v; want %s", whole, got, err, want)
		}
	}
}
