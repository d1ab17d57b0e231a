package xc_test

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

//proves:mask-spec secrets: An object's spec comes out only masked
func TestEverySecretOfASpecIsMasked(t *testing.T) {
	for _, kind := range catalog.Kinds() {
		for _, path := range kind.SecretPaths() {
			stored := object.Doc{}
			object.Set(stored, object.Doc{"a_new_form": "hunter2"}, path...)
			spec, err := xc.Drafted(object.Form{Ref: object.Ref{Kind: kind}, Doc: object.Doc{"spec": stored}}, time.Now()).Spec()
			if err != nil || strings.Contains(string(object.Encode(spec)), "hunter2") {
				t.Errorf("%s shows %v: %v", kind, spec, err)
			}
		}
	}
}
