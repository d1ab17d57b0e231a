package sanitize_test

import (
	"encoding/base64"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

func TestSegmentsTellLayoutFromIDsAndTokens(t *testing.T) {
	for kind, paths := range map[sanitize.SegmentKind]string{
		sanitize.Literal: `/ /v2 /oauth2callback /getUserProfileById /buddypress-component-stats /iphone-15-pro-max-256gb /jquery-3.6.0.min.js
			/..%2f..%2fetc%2fpasswd /wp-login.php /internationalization /Datenschutzerklaerung /reset-password/confirm /auth/callback /..; /log4j
			/SAMLAssertionConsumer /how-to-configure-ipv6-on-k8s-in-2026 /token/refresh /.well-known /XMLHttpRequest.js /${jndi:ldap:`,
		sanitize.ID: `/1042 /LS4PSXUNUM /ord_1042 /INV-2031 /2026-01-31 /17.json /main.3f2a9b1c.js`,
		sanitize.Token: `/5f4dcc3b5aa765d61d8327deb882cf99 /7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4 /4111111111111111 /4111-1111-1111-1111 /ann%40example.com
			/cart;jsessionid=Z /cart%3Bsid%3DZ /verify/482913 /invite/xK9mQ2 /reset/otanislerupmadec /dGhpcyBpcyBhIHNlY3JldA== /sk_live_4eC39HqLyjWDarjtT1zdp7dc`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if segments := sanitize.Segments(path); segments[len(segments)-1].Kind != kind {
				t.Errorf("%s is %v, not %v", path, segments, kind)
			}
		}
	}
}

func TestNearlyEveryRandomTokenIsFound(t *testing.T) {
	const digits, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	const tries = 1000
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		alphabet           string
		length, mostMissed int
	}{
		{digits + "abcdef", 16, 0},
		{digits + lower + upper, 20, 2},
		{digits + lower + upper + "-_", 22, 10},
		{digits + lower + upper + "-_", 32, 0},
		{digits + lower, 24, 2},
		{digits + upper, 26, 2},
		{lower + upper, 24, 2},
		{lower, 32, 5},
	} {
		missed := 0
		for range tries {
			token := make([]byte, c.length)
			for i := range token {
				token[i] = c.alphabet[random.IntN(len(c.alphabet))]
			}
			if sanitize.Path("/files/"+string(token)) != "/files/[masked]" {
				missed++
			}
		}
		if missed > c.mostMissed {
			t.Errorf("%d of %d tokens of %d characters from %s were shown", missed, tries, c.length, c.alphabet)
		}
	}
}

//proves:mask-path secrets: A token in a path is masked in every result and audit line
func TestPathsLoseTheirTokensWhereverTheyStand(t *testing.T) {
	const token = "5f4dcc3b5aa765d61d8327deb882cf99"
	for _, text := range []string{
		"/reset/#/done", "GET /a/#, twice", `on "/a/#"`, "https://shop.example.com/a/#?x", "^/a/#", "/cart;v=#/b",
		"prod/" + token, "/api/config/namespaces/prod/http_loadbalancers/" + token, `^/a/[0-9a-f]{32}/b;v=[^/]+$`,
	} {
		got, want := sanitize.JSON(strings.ReplaceAll(text, "#", token), sanitize.MaxText), object.Encode(strings.ReplaceAll(text, "#", "[masked]"))
		if string(got) != string(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesKeepNoValue(t *testing.T) {
	for query, want := range map[string]string{
		"card_number=4111111111111111&senha=Hunter2x91": "card_number=#&senha=#",
		"a%5Bb%5D=1&empty=&&ctl00$Main$txtName=x":       "a%5Bb%5D=#&empty=&&ctl00$Main$txtName=#",
		"Hunter2x91&pw=a&rest":                          "#&pw=#&#",
		"SHVudGVyMng5MQ==&4111111111111111=1":           "#&#=#",
		`{"senha":"a=b"}&ann@example.com=1`:             "#=#&#=#",
	} {
		if got := sanitize.Names(query); got != strings.ReplaceAll(want, "#", "[masked]") {
			t.Errorf("%s gave %s", query, got)
		}
	}
}

func TestShownValuesLoseSecretsUnderAnyEncodings(t *testing.T) {
	encodings := []func(string) string{
		strings.Clone, url.QueryEscape,
		func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return string(object.Encode(object.Doc{"inner": s})) },
	}
	for text, secret := range map[string]bool{
		`{"password":"Hunter2x91"}`: true, "/in?token=Hunter2x91": true, "<pwd>Hunter2x91</pwd>": true, "4111 1111 1111 1111": true,
		"/reset/5f4dcc3b5aa765d61d8327deb882cf99": true, `{"street":"O'Brien Road 12"}`: false, "1234567890123456": false,
	} {
		for _, inner := range encodings {
			for _, outer := range encodings {
				query := "data=" + url.QueryEscape(outer(inner(text)))
				if got := sanitize.Query(query); (got == "data=[masked]") != secret || (!secret && got != query) {
					t.Errorf("%s in %s gave %s", text, query, got)
				}
			}
		}
	}
}

func TestTypedValuesAreKeptUnlessTheyLookSecret(t *testing.T) {
	for _, text := range []string{
		`{"headers":[{"item":{"regex_values":[".*sqlmap.*"]},"name":"User-Agent"},{"exact":"hunter2","name":"X-From-Proxy"}]}`,
		`{"query_params":[{"item":{"exact_values":["true"]},"key":"debug"},{"item":{"exact_values":["hunter2"]},"key":"apikey"}]}`,
		`{"tcp_health_check":{"expected_response":"2b504f4e47","send_payload":"50494e470d0a"}}`,
		`{"send_payload":"41555448206162630d0a"}`, // AUTH abc
	} {
		d := doc(t, text)
		sanitize.Typed(catalog.ServicePolicy, object.Doc{"spec": d})
		if got, want := string(object.Encode(d)), strings.NewReplacer("hunter2", "[masked]", "41555448206162630d0a", "[masked]").Replace(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
