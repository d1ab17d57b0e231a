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
	t.Parallel()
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

func TestAFilterThatManyPathsPassCannotSpellAToken(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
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

// A guessing is two servers with the same crowd. The masked word is "guess" on one, and another on the other.
type guessing [2]*servertest.Server

func newGuessing(t *testing.T, masked func(word string) []sim.Visit, crowd []sim.Visit, namespaces ...string) (g guessing) {
	t.Helper()
	for i, word := range []string{"guess", "xyzzy"} {
		tenant := sim.New()
		for _, v := range append(masked(word), crowd...) {
			tenant.AddRecords(sim.Events, "prod", v.WAFEvent())
		}
		g[i] = servertest.New(t, tenant, servertest.Namespaces(append(namespaces, "prod")...))
	}
	return g
}

func oneOfEach(word string) []sim.Visit {
	return []sim.Visit{{Path: "/files/" + word + "7kQ9zX34Lm8Tv2Rb", UserAgent: "Foo"}, {Path: "/", UserAgent: "App/1 token=" + word}}
}

func many(n int, visit func(i int) sim.Visit) (visits []sim.Visit) {
	for i := range n {
		visits = append(visits, visit(i))
	}
	return visits
}

// check wants each "field op value" to give the same total or error code on both, in a count and in a search.
func (g guessing) check(t *testing.T, want map[string]string) {
	t.Helper()
	for filter, want := range want {
		words := strings.SplitN(filter, " ", 3)
		in := servertest.Args{"filters": []servertest.Args{{"field": words[0], "op": words[1], "value": words[2]}}}
		for i, s := range g {
			for _, tool := range []string{"aggregate_security_events", "query_security_events"} {
				text, failed := s.Call(tool, in)
				got := gjson.Get(text, "total").Raw
				if failed {
					got, _, _ = strings.Cut(text, ":")
				} else if gjson.Get(text, "incomplete").Exists() {
					got += " incomplete"
				}
				if got != want {
					t.Errorf("%s of server %d with %s gave %s, want %s", tool, i, filter, got, want)
				}
			}
		}
	}
}

func TestAGuessThatHidesInACrowdChangesNoAnswer(t *testing.T) {
	t.Parallel()
	crowd := many(520, func(i int) sim.Visit {
		return sim.Visit{Path: fmt.Sprintf("/api/orders/%016d/item", i), UserAgent: fmt.Sprintf("Mozilla/5.0 (X%d; rv:1) Gecko/%d", i, i)}
	})
	newGuessing(t, oneOfEach, append(crowd, sim.Visit{Path: "/", UserAgent: "App/1"})).check(t, map[string]string{
		"path prefix /api": "520", "path regex /api/.*|/files/guess.*": "520", "path not_regex /api/.*|/files/guess.*": "3",
		"user_agent regex .*Gecko.*|.*guess.*": "520", "user_agent not_regex .*Gecko.*|.*guess.*": "3",
	})
}

func TestNoTrickOfAFilterConfirmsAGuess(t *testing.T) {
	t.Parallel()
	newGuessing(t, oneOfEach, []sim.Visit{{Path: "/o/", UserAgent: "App/1"}, {Path: "/o/7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4", UserAgent: "Bar guess"}}).check(t, map[string]string{
		"user_agent regex App/1.token=.[a-z]+.": "0", "user_agent regex .*a.{900}": "invalid_argument",
		"user_agent eq App/1 token=guess": "invalid_argument", "user_agent contains token=g": "invalid_argument", "user_agent in Foo,App/1 token^gues^": "1",
		"user_agent contains guess": "1", "path not_regex /o/[^/]+|/files/guess.*": "3",
	})
	codes := func(word string) []sim.Visit {
		return []sim.Visit{{Path: "/verify/" + word + "482"}, {Path: "/login;pw=my." + word}}
	}
	newGuessing(t, codes, []sim.Visit{{Path: "/orders/guess482"}, {Path: "/verify/g/a/s/b/"}}).check(t, map[string]string{
		"path contains /guess482": "1", "path regex .*/guess482": "1", "path prefix /verify/g": "1", "path regex .*[.]guess": "0",
	})
}

func TestAFilterForWhatIsMaskedIsRefusedAndNeverMatchesEverything(t *testing.T) {
	t.Parallel()
	const chrome = "Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120"
	newGuessing(t, oneOfEach, []sim.Visit{{Path: "/cart;jsessionid=Z1", UserAgent: chrome}, {Path: "/login", UserAgent: "curl/8"}}).check(t, map[string]string{
		"path contains bob@example.com": "invalid_argument", "path eq /files/7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4": "invalid_argument",
		"path contains [masked]": "invalid_argument", "path prefix /?q=evil": "invalid_argument", "path eq https://shop.example.com/login?next=1": "1",
		"path contains jsessionid=": "1", "path prefix /jsessionid=": "0", "path regex /files/[masked]": "1", "path regex .*n.*d.*": "1",
		"user_agent regex .{40,}":            "1",
		"user_agent eq App/1 token=[masked]": "1", "user_agent contains token=[masked]": "1",
		"user_agent in curl/8," + chrome: "2", "user_agent not_in " + chrome: "3",
	})
}

//proves:filter-guesses secrets: An expression cannot pair a guess at a token with what is shown beside it
func TestAGuessCannotRideOnAnotherAlternative(t *testing.T) {
	t.Parallel()
	builds := func(word string) []sim.Visit {
		return many(700, func(i int) sim.Visit {
			return sim.Visit{UserAgent: fmt.Sprintf("App/1 token=%s7kQ9zX34Lm8 build/%d", word, i)}
		})
	}
	newGuessing(t, builds, nil).check(t, map[string]string{"user_agent regex .* build/7|.*token=g.*": "invalid_argument", "user_agent regex .*token=g.*": "0"})
}

func TestAFloodOfOneMaskedValueConfirmsNoGuess(t *testing.T) {
	t.Parallel()
	flood := func(word string) []sim.Visit {
		return many(520, func(i int) sim.Visit {
			return sim.Visit{Path: fmt.Sprintf("/hooks/%s7kQ9zX34Lm8Tv2Rb/%d", word, i), UserAgent: "App/1 token=" + word}
		})
	}
	newGuessing(t, flood, []sim.Visit{{Path: "/guess", UserAgent: "guess/1"}}).check(t, map[string]string{
		"user_agent contains n=g": "0", "user_agent not_regex .*gue.*": "520", "path contains guess": "1", "path not_regex .*guess.*": "520",
	})
}

//proves:filters-fail-closed secrets: A filter whose values are too many to sort out still matches nothing that is masked
func TestAFilterWithTooManyValuesSaysSoAndConfirmsNoGuess(t *testing.T) {
	t.Parallel()
	crowd := many(900, func(i int) sim.Visit {
		return sim.Visit{Path: fmt.Sprintf("/the-team-number-%d/someone@mail.example.com", i)}
	})
	newGuessing(t, oneOfEach, append(crowd, sim.Visit{Path: "/mail"})).check(t, map[string]string{
		"path regex .*mail.*|.*guess.*": "1 incomplete", "path not_regex .*team.*/[^/]+|.*guess.*": "response_too_large",
	})
}

func TestANamespaceThatCannotBeReadDoesNotOpenTheMasks(t *testing.T) {
	t.Parallel()
	newGuessing(t, oneOfEach, []sim.Visit{{Path: "/guess"}}, "misspelt").check(t, map[string]string{"path contains guess": "1 incomplete", "user_agent contains =g": "0 incomplete"})
}

func TestAnXCThatDoesNotAnchorOpensNoMask(t *testing.T) {
	t.Parallel()
	g := newGuessing(t, oneOfEach, nil)
	for _, s := range g {
		s.Tenant.Set(sim.Options{Quirks: sim.Quirks{UnanchoredRegex: true}})
	}
	g.check(t, map[string]string{"path contains guess": "0"})
}

func TestEverydayFiltersAreExactOnABusySite(t *testing.T) {
	t.Parallel()
	crowd := many(1560, func(i int) sim.Visit {
		return sim.Visit{Path: fmt.Sprintf([]string{"/orders/1000%04d", "/img/summer-collection-%d.jpg", "/blog/2026-12-31-release-%d"}[i%3], i)}
	})
	newGuessing(t, oneOfEach, crowd).check(t, map[string]string{
		"path regex /orders/[0-9]+": "520", "path prefix /orders/100": "520", "path contains .jpg": "520", "path prefix /blog/2026-12": "520",
		"path not_regex .*[.](jpg|png|css)": "1042",
	})
}
