package sanitize_test

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const pem = "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----"

func TestSecretsAreMaskedByLook(t *testing.T) {
	for text, want := range map[string]string{
		"a " + pem + " b": "a [masked] b",
		"a " + pem[:35]:   "a [masked]",
		"a eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln b":   "a [masked] b",
		"redis://app:hunter@2@cache/0":               "redis://app:[masked]@cache/0",
		"cookie: a=1; b=hunter2\r\nhost: shop":       "cookie: [masked]\r\nhost: shop",
		"Set-CooKie:a=hunter2":                       "Set-CooKie:[masked]",
		"Proxy-Authorization: Basic aHVudGVyMg==":    "Proxy-Authorization: [masked]",
		`{"accept":"*/*","cookie":"a=1; b=hunter2"}`: `{"accept":"*/*","cookie":[masked]`,
		"sent Bearer hunter2 twice":                  "sent Bearer [masked] twice",
		"sent APIToken Zm9v+/= twice":                "sent APIToken [masked] twice",
		`{user="Cookie-shop_id-8f3a8b93"}`:           `{user="Cookie-shop_id-[masked]"}`,
		"/in?user=ann&password=hunter2&next=/":       "/in?user=ann&password=[masked]&next=/",
		"?a=1&user[pwd]=hunter2":                     "?a=1&user[pwd]=[masked]",
		"?authCode=hunter2&code=x":                   "?authCode=[masked]&code=[masked]",
		"/a;JSESSIONID=hunter2;b":                    "/a;JSESSIONID=[masked];b",
		"?next=/in%3Fkey%3Dhunter2":                  "?next=/in%3Fkey%3D[masked]",
		"?next=/in?token=hunter2":                    "?next=/in?token=[masked]",
		"X-Api-Key: hunter2 was sent":                "X-Api-Key: [masked] was sent",
		"X-Auth: Basic aHVudGVyMg==":                 "X-Auth: [masked]",
		"host: shop\r\nprivate-token: hunter2":       "host: shop\r\nprivate-token: [masked]",
		`{"secret": "hunter\"2", "n": 1}`:            `{"secret": [masked], "n": 1}`,
		`{\"api_key\":\"hunter 2\"}`:                 `{\"api_key\":[masked]}`,
		`{'token': 'hunter 2'}`:                      `{'token': [masked]}`,
		"<password>hunter2</password> ends":          "<password>[masked] ends",
	} {
		if got := sanitize.Text(text, 200); got != strings.ReplaceAll(want, "\r\n", "<U+000D><U+000A>") {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestPEMIsMaskedInBase64AtEveryAlignment(t *testing.T) {
	for _, before := range []string{"", "\n", "\r\n"} {
		text := "string:///" + base64.StdEncoding.EncodeToString([]byte(before+pem))
		if got := sanitize.Secrets(text); got != "string:[masked]" {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"secret_field_refused: the change looks like a secret; leave that value out",
		"unauthenticated: no API token was sent; send yours in the X-F5XC-API-Token header",
		"F5XC_API_TOKEN: required over stdio",
		"set F5XC_MCP_ALLOW_SERVICE_CREDENTIALS=true, then restart",
		"http_loadbalancer prod/api-auth: not found",
		"spec.https.private_key: is required",
		"rpc error: code = InvalidArgument desc = bad name",
		`{vh_name="ves-io-http-loadbalancer-auth", rsp_code="403", signatures.id="200001475"}`,
		"/search?author=ann&keyword=pin&bypass=1&country_code=DE&statusCode=200&assessment=3",
		"the API wants bearer authentication, and Header-based-routing",
		"cookie (sid)", "parameter (password)", "/oauth/token", "a=<script>",
		"https://shop.example.com:8443/@ann", "ann@example.com", "2001:db8::1", "Müller 東京 🙂",
	} {
		if got := sanitize.Text(text, 200); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAQueryLosesTheWholeValueOfEachCredential(t *testing.T) {
	const query = "user=ann&pw=#&password=#&authcode=#&hmac=#&passcode=#&apisid=#&newpass=#&oauth=#&u%5Bpin%5D=#&bypass=1&q='or 1=1"
	for _, value := range []string{"hunter2", "a;hunter2", "it's hunter2", `a"hunter2`} {
		if got := sanitize.Query(strings.ReplaceAll(query, "#", value)); got != strings.ReplaceAll(query, "#", "[masked]") {
			t.Errorf("%q gave %s", value, got)
		}
	}
}

func TestUserKeepsNoValue(t *testing.T) {
	for user, want := range map[string]string{
		"":                            "",
		"IP-2001:db8::1":              "IP-2001:db8::1",
		"IP-192.0.2.1-Cookie-a-b":     "IP-192.0.2.1-[masked]",
		"Cookie-shop_session-id-8f3a": "Cookie-shop_session-[masked]",
		"Header-x-api-key-hunter":     "Header-x-[masked]",
		"Cookie-hunter":               "[masked]",
		"a-new-form":                  "[masked]",
	} {
		if got := sanitize.User(user); got != want {
			t.Errorf("%q became %q, want %q", user, got, want)
		}
	}
}

//proves:invisible injection: Invisible characters are made visible to the model
func TestTextShowsTheInvisibleAndSaysWhatItCut(t *testing.T) {
	for _, tt := range []struct {
		text  string
		limit int
		want  string
	}{
		{"a\x1b\u202e\u200b\U000E0041\ufe0f\u3164\u2800\u00a0\xff", 200, "a<U+001B><U+202E><U+200B><U+E0041><U+FE0F><U+3164><U+2800><U+00A0><U+FFFD>"},
		{"abcd", 4, "abcd"},
		{"ééééé", 3, "éé...[3 more characters]"},
		{"redis://a:hunter2@host", 14, "redis://a:[mas...[9 more characters]"}, // masked first, or the cut would hide the look
	} {
		if got := sanitize.Text(tt.text, tt.limit); got != tt.want {
			t.Errorf("%q became %q, want %q", tt.text, got, tt.want)
		}
	}
}

func TestOnlyTheStartOfAHugeTextIsSearchedOrShown(t *testing.T) {
	const n = 1 << 20
	if got := sanitize.Text(strings.Repeat("x", n)+"&token=hunter2", 4); got != "xxxx...[1048586 more characters]" {
		t.Errorf("got %q", got)
	}
	// The masked key brings the cut into view, and the cut takes the @ off the password.
	const limit, url = 100, " redis://a:hunter2"
	key := "token=" + strings.Repeat("x", limit+16<<10-len("token="+url))
	if got := sanitize.Text(key+url+"@host", limit); strings.Contains(got, "hunter2") {
		t.Errorf("got %q", got)
	}
}

//proves:mask-look secrets: So is text that looks like a credential
func TestJSONCleansNamesAndValuesInOrder(t *testing.T) {
	got := sanitize.JSON(json.RawMessage(`{"z\u200b":["token=hunter2","\"\\"],"a":9007199254740993}`), 100)
	if want := `{"z<U+200B>":["token=[masked]","\"\\"],"a":9007199254740993}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestNoCookieOfARealEventSurvives(t *testing.T) {
	cookie := regexp.MustCompile(`(?:_imp_apg_r_[=-]|shop_session-id[=-])[0-9a-f]{8}`)
	found := 0
	for name, data := range spectest.Real(t, "security_event/*") {
		for dec := json.NewDecoder(strings.NewReader(string(data))); dec.More(); {
			var event json.RawMessage
			if err := dec.Decode(&event); err != nil {
				t.Fatal(name, err)
			}
			found += len(cookie.FindAll(event, -1))
			if leak := cookie.Find(sanitize.JSON(event, sanitize.MaxText)); leak != nil {
				t.Errorf("%s shows %s", name, leak)
			}
		}
	}
	if found == 0 {
		t.Error("the captures hold no cookie")
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{pem, `"token":"\`, "a\u202e\xff", "Bearer ", "x=%3D<a>", strings.Repeat("\n", 200)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const limit, note = 100, 50
		got := sanitize.Text(text, limit)
		if len(got) > limit+note || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q became %q", text, got)
		}
		if out := sanitize.JSON(map[string]string{text: text}, limit); !json.Valid(out) {
			t.Errorf("%q became %s", text, out)
		}
		const canary = "c4n4ry"
		if got := sanitize.Secrets(text + "\r\nCookie: a=" + canary); strings.Count(got, canary) > strings.Count(text, canary) {
			t.Errorf("%q kept the cookie after it: %q", text, got)
		}
	})
}

func FuzzTextMasksAllThatSecretsDoes(f *testing.F) {
	for _, seed := range []string{"api_key", "token-hunter2", "cookie-id-4f1d9c", "-----begin", "eyjhbgcioijiuzi1nij9.e30.abc", "pw=hunter2", "eyJhbGciOiJIUzI1NiJ9.e30.abc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if sanitize.Secrets(text) != text && sanitize.Text(text, sanitize.MaxText) == text {
			t.Errorf("%q was passed over", text)
		}
	})
}
