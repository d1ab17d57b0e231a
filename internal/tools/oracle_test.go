package tools_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

// visited returns a server whose tenant has one event for each path.
func visited(t *testing.T, paths string) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	for path := range strings.FieldsSeq(paths) {
		tenant.AddRecords(sim.Events, "prod", sim.Visit{Path: path}.WAFEvent())
	}
	return servertest.New(t, tenant, servertest.Namespaces("prod"))
}

// byPath returns a tool's total for a filter on the path, or its error.
func byPath(s *servertest.Server, tool, op, value string) string {
	text, failed := s.Call(tool, servertest.Args{"filters": []servertest.Args{{"field": "path", "op": op, "value": value}}})
	if failed {
		return text
	}
	return gjson.Get(text, "total").Raw
}

// Two tenants that differ only in what is masked must give the same answers.
func TestFiltersCannotTellOneTokenFromAnother(t *testing.T) {
	tokens := map[string]string{"/cart;jsessionid=": "Z7q1", "/files/": "5f4dcc3b5aa765d61d8327deb882cf99", "/o/": "7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4", "/verify/": "482913"}
	var paths []string
	for start, token := range tokens {
		paths = append(paths, start+token)
	}
	one := visited(t, strings.Join(paths, " "))
	other := visited(t, "/cart;jsessionid=Y0 /files/00000000000000000000000000000000 /o/00000000-0000-0000-0000-000000000000 /verify/000000")
	for start, token := range tokens {
		for _, n := range []int{1, 2} {
			guess := token[:n]
			for _, f := range [][2]string{
				{"prefix", start + guess},
				{"contains", start[1:] + guess},
				{"contains", guess},
				{"contains", token[len(token)-n:]},
				{"contains", "/" + guess},
				{"regex", start + guess + ".*"},
				{"not_regex", ".*" + guess + ".*"},
				{"regex", start + "[" + guess + "]+.*"},
				{"eq", start + token},
				{"in", "/," + start + guess + strings.Repeat("^", len(token)-n)},
				{"regex", start + guess + strings.Repeat(".", len(token)-n)},
				{"\x00own", start + guess + ".*"},
				{"\xffown", start + guess + ".*"},
			} {
				for _, tool := range []string{"query_security_events", "aggregate_security_events"} {
					if a, b := byPath(one, tool, f[0], f[1]), byPath(other, tool, f[0], f[1]); a != b {
						t.Errorf("%s with %v gives %s for one token, and %s for another", tool, f, a, b)
					}
				}
			}
		}
	}
}

// Here more paths match than XC can list, so only the filter's own form can hide the token.
//
//proves:path-oracle secrets: No filter on a path spells out a masked token through its totals
func TestAFilterThatManyPathsPassCannotSpellAToken(t *testing.T) {
	var crowd []string
	for i := range 150 {
		crowd = append(crowd, "/files/5f/"+strconv.Itoa(i))
	}
	for _, token := range []string{"5f4dcc3b5aa765d61d8327deb882cf99", "00004c3b5aa765d61d8327deb882cf99"} {
		s := visited(t, strings.Join(crowd, " ")+" /files/"+token)
		if got := byPath(s, "aggregate_security_events", "prefix", "/files/5f"); got != "150" {
			t.Errorf("beside the token %s the total is %s", token, got)
		}
	}
}

func TestOrdinaryPathFiltersFindAllTheyShould(t *testing.T) {
	s := visited(t, `/login /logout /wp-admin/x.php /api/v1/orders/1042 /api/v1/keys/5f4dcc3b5aa765d61d8327deb882cf99 /api/v1/keys/00004cc3b5aa765d61d8327deb882cf9
		/main.3f2a9b1c.js /cart;jsessionid=Z /files/3kQ9zX7admin4Lm8Tv2Rb`)
	for filter, want := range map[string]int{
		"prefix /lo": 2, "prefix /log": 2, "prefix /api/v1": 3, "prefix /api/v": 3, "prefix /api/v1/orders/10": 1, "prefix /cart": 1, "prefix /cart;jsessionid=": 1,
		"contains admin": 1, "contains wp": 1, "contains .js": 1, "contains keys": 2, "contains 1042": 1, "contains v1": 3,
		"eq /api/v1/keys/[masked]": 2, "ne /cart;jsessionid=[masked]": 8,
		"regex /api/v[0-9]+/orders/[0-9]+": 1, "regex .*[.](php|js)": 2, "regex ^/log": 2, "regex /cart;jsessionid=.*": 1, "not_regex /api/.*": 6,
	} {
		op, value, _ := strings.Cut(filter, " ")
		if got := byPath(s, "query_security_events", op, value); got != fmt.Sprint(want) {
			t.Errorf("%s gave %s, want %d", filter, got, want)
		}
	}
	holds(t, s.OK("aggregate_security_events", servertest.Args{"group_by": "path"}), "items.0.value", "/api/v1/keys/[masked]", "items.0.count", "2")
}

//proves:filters-see-the-shown secrets: A word inside a masked token or user agent changes no total
func TestAWordInsideAMaskChangesNoAnswer(t *testing.T) {
	serve := func(word string) *servertest.Server {
		tenant := sim.New()
		for _, v := range []sim.Visit{
			{Path: "/files/3kQ9zX7" + word + "4Lm8Tv2Rb"},
			{Path: "/u/" + word + "@example.com"},
			{Path: "/", UserAgent: "App/1 token=" + word},
			{Path: "/admin/5f4dcc3b5aa765d61d8327deb882cf99"},
			{Path: "/", UserAgent: "admin-tool/2"},
		} {
			tenant.AddRecords(sim.Events, "prod", v.WAFEvent())
			tenant.AddRecords(sim.AccessLogs, "prod", v.AccessLog())
		}
		return servertest.New(t, tenant, servertest.Namespaces("prod"))
	}
	one, other := serve("admin"), serve("xyzzy")
	for filter, want := range map[string]int64{
		"path contains admin": 1, "path regex .*admin.*": 1, "path not_regex .*admin.*": 4, "path prefix /u/adm": 0, "path not_regex /u/adm.*": 5,
		"user_agent contains admin": 1, "user_agent contains =a": 0, "user_agent not_regex .*adm.*": 4,
	} {
		words := strings.Fields(filter)
		in := servertest.Args{"filters": []servertest.Args{{"field": words[0], "op": words[1], "value": words[2]}}}
		for _, tool := range []string{"query_security_events", "aggregate_security_events", "aggregate_access_logs"} {
			a, b := one.OK(tool, in), other.OK(tool, in)
			if a.Get("total").Int() != want || b.Get("total").Int() != want || a.Get("query").Str != b.Get("query").Str {
				t.Errorf("%s with %s should find %d, and gives:\n%s\n%s", tool, filter, want, a, b)
			}
		}
	}
}

// crowded returns a server whose tenant has some ordinary visits, and two with a word in what is masked.
func crowded(t *testing.T, word string, crowd []sim.Visit, namespaces ...string) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	for _, v := range append([]sim.Visit{{Path: "/files/" + word + "7kQ9zX34Lm8Tv2Rb"}, {Path: "/", UserAgent: "App/1 token=" + word}}, crowd...) {
		tenant.AddRecords(sim.Events, "prod", v.WAFEvent())
	}
	return servertest.New(t, tenant, servertest.Namespaces(append(namespaces, "prod")...))
}

// checkBlind makes a guess at the masked word where it is right, and where it is wrong.
func checkBlind(t *testing.T, crowd []sim.Visit, want map[string]string, namespaces ...string) {
	t.Helper()
	right, wrong := crowded(t, "guess", crowd, namespaces...), crowded(t, "xyzzy", crowd, namespaces...)
	for filter, want := range want {
		words := strings.Fields(filter)
		in := servertest.Args{"filters": []servertest.Args{{"field": words[0], "op": words[1], "value": words[2]}}}
		for _, s := range []*servertest.Server{right, wrong} {
			text, failed := s.Call("aggregate_security_events", in)
			got := gjson.Get(text, "total").Raw
			if failed {
				got, _, _ = strings.Cut(text, ":")
			} else if gjson.Get(text, "incomplete").Exists() {
				got += " incomplete"
			}
			if got != want {
				t.Errorf("%s gave %s, want %s", filter, got, want)
			}
		}
	}
}

func TestAGuessThatHidesInACrowdChangesNoAnswer(t *testing.T) {
	var crowd []sim.Visit
	for i := range 700 {
		crowd = append(crowd, sim.Visit{Path: fmt.Sprintf("/api/orders/%08d/item", i), UserAgent: fmt.Sprintf("Mozilla/5.0 (X%d) Chrome/%d", i, i)})
	}
	checkBlind(t, append(crowd, sim.Visit{Path: "/", UserAgent: "App/1"}), map[string]string{
		"path prefix /api": "700", "path contains orders": "700", "path regex /api/.*|/files/guess.*": "700", "path not_regex /api/.*|/files/guess.*": "3",
		"user_agent contains chrome": "701", "user_agent regex .*Chrome.*|.*=g.*": "701",
		// These match the mask itself, or all that a widened value might be tried with.
		"user_agent regex App/1.token=(.[a-z]{6}.|g.*)": "0", "user_agent regex App/([^a-z]*|.*=g.*)": "1",
	})
}

//proves:filters-fail-closed secrets: A filter whose values are too many to list still matches nothing that is masked
func TestAFilterWithTooManyValuesSaysSoAndConfirmsNoGuess(t *testing.T) {
	var crowd []sim.Visit
	for i := range 600 {
		v := sim.Visit{Path: fmt.Sprintf("/report-%06d.php", i)}
		crowd = append(crowd, v, v) // twice, so that the token is not among the commonest
	}
	checkBlind(t, crowd, map[string]string{"path regex .*[.]php|.*guess.*": "1000 incomplete", "path not_regex .*[.]php|.*guess.*": "response_too_large"})
}

func TestANamespaceThatCannotBeReadDoesNotOpenTheMasks(t *testing.T) {
	checkBlind(t, []sim.Visit{{Path: "/guess"}}, map[string]string{"path contains guess": "1 incomplete", "user_agent contains =g": "0 incomplete"}, "misspelt")
}
