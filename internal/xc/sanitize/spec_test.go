package sanitize_test

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

func doc(t *testing.T, text string) object.Doc {
	t.Helper()
	var d object.Doc
	if err := object.Decode([]byte(text), &d); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

//proves:mask-schema secrets: Members that F5's schema marks as secret are masked
func TestEverySecretOfTheCatalogIsMasked(t *testing.T) {
	for _, kind := range catalog.Kinds() {
		for _, members := range kind.SecretPaths() {
			spec := `{"` + strings.Join(members, `":[{"`) + `":{"a_new_form":"hunter2"}` + strings.Repeat("}]", len(members)-1) + "}"
			d := doc(t, `{"spec":`+spec+`}`)
			if sanitize.Object(kind, d); bytes.Contains(object.Encode(d), []byte("hunter2")) {
				t.Errorf("%s shows %v", kind, members)
			}
		}
	}
}

//proves:mask-position secrets: Header, cookie, query and payload values of an object are masked under any name
func TestObjectMasksValuesByWhereTheyStand(t *testing.T) {
	for _, text := range []string{
		`{"hidden":{"clear_secret_info":"hunter2","provider":"shown"}}`,
		`{"jwks_config":{"cleartext":"hunter2"},"password":null}`,
		`{"request_headers_to_add":[{"name":"X-From-Proxy","value":"hunter2"}]}`,
		`{"response_headers_to_add":[{"name":"Set-Cookie","value":"hunter2"},{"name":"X-Frame-Options","value":"DENY"}]}`,
		`{"query_params":[{"item":"hunter2","key":"apikey"},{"item":{"exact_values":["hunter2"],"transformers":["LOWER_CASE"]},"key":"page"}]}`,
		`{"tcp_health_check":{"expected_response":"hunter2","send_payload":"hunter2"}}`,
		`{"arg_matchers":[{"item":{"regex_values":["hunter2"]},"name":"a"}],"body_matcher":{"a_new_form":"hunter2"},"path":{"exact_values":["/shown"]}}`,
		`{"headers":[{"exact":"hunter2","name":"User-Agent"},{"name":"X-A","operator":{"Equals":"hunter2"}}]}`,
		`{"trusted_clients":[{"http_header":{"headers":[{"exact":"hunter2","name":"User-Agent"}]}}]}`,
		`{"blocked_clients":[{"user_identifier":"Cookie-id-hunter2"},{"user_identifier":"IP-192.0.2.1"}]}`,
		`{"http_health_check":{"headers":{"Accept":"shown","X-Origin-Verify":"hunter2"}}}`,
		`{"headers":[{"item":"hunter2","name":"X-Origin-Verify"},{"item":{"exact_values":["shown"]},"name":"Host"},{"check_present":{},"name":"X-Beta"}]}`,
	} {
		d := doc(t, text)
		sanitize.Object(catalog.HTTPLoadBalancer, object.Doc{"spec": d})
		if got, want := string(object.Encode(d)), strings.ReplaceAll(text, "hunter2", "[masked]"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestLabelsNamedLikeCredentialsAreMasked(t *testing.T) {
	got := sanitize.Labels(map[string]string{"deploy-token": "hunter2", "team": "auth", "cost-code": "7"})
	if !maps.Equal(got, map[string]string{"deploy-token": "[masked]", "team": "auth", "cost-code": "7"}) {
		t.Errorf("got %v", got)
	}
}

func TestASecretWithoutItsContentIsFound(t *testing.T) {
	for key, stripped := range map[string]bool{
		`null`: false,
		`{"blindfold_secret_info":{"location":"string:///x"}}`: false,
		`{"clear_secret_info":{"url":"string:///x"}}`:          false,
		`{"clear_secret_info":{"url":""}}`:                     true,
		`{"secret_encoding_type":"EncodingNone"}`:              true,
	} {
		spec := doc(t, `{"https":{"tls_parameters":{"tls_certificates":[{"private_key":`+key+`}]}}}`)
		if got := sanitize.StrippedSecret(catalog.HTTPLoadBalancer, spec); (got != "") != stripped {
			t.Errorf("%s gave %q", key, got)
		}
	}
}

func TestRealObjectsLoseTheirSecretsAndNothingElse(t *testing.T) {
	leak := regexp.MustCompile(`LS0tLS1CRUdJT|_secret_info|"cleartext":"[^\[]`)
	masked := regexp.MustCompile(`"(\w+)":"[^"]*\[masked\]`)
	expected := regexp.MustCompile(`^(private_key|certificate_url|cleartext|value|exact|regex|item|send_payload|expected_response)$`)
	for name, data := range spectest.Real(t, "*/*.json") {
		kind := catalog.Kind(path.Dir(name))
		if kind.Topic() == "" {
			continue
		}
		d := doc(t, string(data))
		sanitize.Object(kind, d)
		out := sanitize.JSON(d, sanitize.MaxText)
		if found := leak.Find(out); found != nil {
			t.Errorf("%s shows %s", name, found)
		}
		for _, m := range masked.FindAllSubmatch(out, -1) {
			if !expected.Match(m[1]) {
				t.Errorf("%s has %s", name, m[0])
			}
		}
	}
}
