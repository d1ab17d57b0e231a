package sanitize_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// checkMaskedAlike compares the masking of a spec's text with that of its whole tree. It
// reports whether anything was masked.
func checkMaskedAlike(t *testing.T, kind catalog.Kind, text []byte) bool {
	t.Helper()
	original, want := doc(t, string(text)), doc(t, string(text))
	sanitize.Object(kind, object.Doc{"spec": want})
	masked, err := sanitize.Spec(kind, text)
	if err != nil || !object.Equal(doc(t, string(masked)), want) {
		t.Fatalf("%s %s\ngot  %s, %v\nwant %s", kind, text, masked, err, object.Encode(want))
	}
	changed := !object.Equal(original, want)
	if changed && !sanitize.MayMask(original) {
		t.Fatalf("%s %s is masked, and was said not to be", kind, text)
	}
	return changed
}

// randomTree is made of names that the rules of masking know, and of some that they do not.
func randomTree(r *rand.Rand, depth int) any {
	names := strings.Fields(`a 0 a/b~ name key value url item password labels api-token user_identifier headers query_params send
		transformers secret_value request_headers_to_add https tls_parameters tls_certificates private_key webhook slack`)
	switch pick := r.IntN(4); {
	case depth == 0:
		leaves := []any{"hunter2", "Accept", "Cookie-id-7", `"password":"`, "", nil, true, false, json.Number("0"), json.Number("7"), []any{}, object.Doc{}}
		return leaves[r.IntN(len(leaves))]
	case pick == 0:
		return []any{randomTree(r, depth-1), randomTree(r, r.IntN(depth))}
	}
	tree := object.Doc{}
	for range 3 {
		tree[names[r.IntN(len(names))]] = randomTree(r, r.IntN(depth))
	}
	return tree
}

//proves:mask-spec secrets: A spec that is shown without being decoded is masked as its tree would be
func TestASpecIsMaskedAsItsTreeIs(t *testing.T) {
	r, masked := rand.New(rand.NewPCG(1, 2)), 0
	for _, kind := range catalog.Kinds() {
		for _, members := range kind.SecretPaths() {
			spec := `{"` + strings.Join(members, `":[{"`) + `":{"a_new_form":"hunter2"}` + strings.Repeat("}]", len(members)-1) + "}"
			if !checkMaskedAlike(t, kind, []byte(spec)) {
				t.Errorf("%s shows %v", kind, members)
			}
		}
		for range 100 {
			text := object.Encode(object.Doc{"a": randomTree(r, 5), "headers": randomTree(r, r.IntN(3))})
			var indented bytes.Buffer
			_ = json.Indent(&indented, text, " ", "\t")
			escaped := bytes.ReplaceAll(text, []byte("a"), []byte(`\u0061`))
			escaped = bytes.ReplaceAll(escaped, []byte(`f\u0061lse`), []byte("false"))
			if checkMaskedAlike(t, kind, text) && checkMaskedAlike(t, kind, indented.Bytes()) && checkMaskedAlike(t, kind, escaped) {
				masked++
			}
		}
	}
	if masked < 1000 {
		t.Errorf("only %d specs had something to mask", masked)
	}
}

func TestARealSpecIsMaskedAsItsTreeIs(t *testing.T) {
	for name, data := range spectest.Real(t, "*/*.json") {
		var whole struct{ Spec json.RawMessage }
		if kind := catalog.Kind(path.Dir(name)); kind.Topic() != "" && json.Unmarshal(data, &whole) == nil && whole.Spec != nil {
			checkMaskedAlike(t, kind, whole.Spec)
		}
	}
}

func TestBothOfTwoMembersWithOneNameAreMasked(t *testing.T) {
	got, err := sanitize.Spec(catalog.HTTPLoadBalancer, []byte(`{"password":"hunter2","z":1,"password":"hunter2"}`))
	if want := `{"password":"[masked]","z":1,"password":"[masked]"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
