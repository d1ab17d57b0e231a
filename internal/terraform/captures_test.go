package terraform_test

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func mustRead(t testing.TB, file []byte) *terraform.Plan {
	t.Helper()
	plan, err := terraform.Read(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// enumZeros are the zero values of the enums in the captures. The provider leaves them
// out, except in a list.
var enumZeros = []any{"ANY", "CONTEXT_ANY", "DENY", "FIRST_MATCH"}

// onTheWire drops what makes no difference to XC: zero values, and a reference's kind.
func onTheWire(tree any) any {
	switch tree := tree.(type) {
	case object.Doc:
		kept := object.Doc{}
		for name, member := range tree {
			_, isText := member.(string)
			isEnumZero := isText && slices.Contains(enumZeros, member)
			if name != "kind" && !isEnumZero {
				kept[name] = onTheWire(member)
			}
		}
		return kept
	case []any:
		var items []any
		for _, item := range tree {
			items = append(items, onTheWire(item))
		}
		return items
	}
	return tree
}

// computedName matches the name that one capture computes during its apply.
var computedName = regexp.MustCompile(`geo-[0-9a-f]{8}`)

// requestsOf returns a capture's writes by the object that each is for. A deletion is nil.
func requestsOf(t *testing.T, capture tftest.Capture) map[string]any {
	t.Helper()
	requests := map[string]any{}
	for _, request := range capture.Sent {
		var body object.Doc
		if err := object.Decode(computedName.ReplaceAll(object.Encode(request.Body), []byte("not-yet-named.1")), &body); err != nil {
			t.Fatal(err)
		}
		path := strings.TrimPrefix(request.Path, "/api/config/namespaces/")
		switch {
		case request.Method == http.MethodGet, strings.Contains(path, "healthchecks"):
		case request.Method == http.MethodDelete:
			requests[path] = nil
		case strings.HasSuffix(path, "active_service_policies"):
			requests[path] = object.Doc{
				"metadata": object.Doc{"namespace": body["namespace"]},
				"spec":     object.Doc{"service_policies": body["service_policies"]},
			}
		case request.Method == http.MethodPost:
			requests[path+"/"+object.At[string](body, "metadata", "name")] = onTheWire(body)
		default:
			requests[path] = onTheWire(body)
		}
	}
	return requests
}

func TestConvertedObjectsAreThoseThatTheProviderSent(t *testing.T) {
	for _, capture := range tftest.Captures(t) {
		t.Run(capture.Name, func(t *testing.T) {
			plan := mustRead(t, capture.Plan)
			got := map[string]any{}
			for _, change := range plan.Changes {
				target := change.Target
				path := target.Namespace + "/" + string(target.Kind)
				if target.Kind != waap.ActivePolicies {
					path += "s/" + target.Name
				}
				got[path] = nil
				if change.Action != terraform.Destroy {
					got[path] = onTheWire(change.Sent)
				}
				if len(change.Unjudged) > 0 {
					t.Errorf("cannot judge %v", change.Unjudged)
				}
			}
			if difference := cmp.Diff(requestsOf(t, capture), got); difference != "" {
				t.Errorf("-sent +converted:\n%s", difference)
			}
		})
	}
}

// An apply that changes nothing must show no difference, however XC and the provider spell things.
func TestWhatTerraformLastAppliedIsWhatTheTenantHolds(t *testing.T) {
	for _, capture := range tftest.Captures(t) {
		if strings.Contains(capture.Name, "drift") {
			continue
		}
		for _, change := range mustRead(t, capture.Plan).Changes {
			if change.Action != terraform.Update || change.Target.Kind == waap.ActivePolicies {
				continue
			}
			var current object.Doc
			path := "/api/config/namespaces/prod/" + string(change.Target.Kind) + "s/" + change.Target.Name
			if err := object.Decode(capture.Objects[path], &current); err != nil {
				t.Fatal(err)
			}
			if difference := cmp.Diff(current, change.Expected(current)); difference != "" {
				t.Errorf("%s, %s:\n%s", capture.Name, change.Address, difference)
			}
		}
	}
}
