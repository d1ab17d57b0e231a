// Package tftest makes Terraform plan files for tests, and reads the captured ones.
package tftest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Resource is one entry of a plan file's resource_changes.
type Resource struct {
	Address       string `json:"address"`
	ModuleAddress string `json:"module_address,omitempty"`
	Mode          string `json:"mode"`
	Type          string `json:"type"`
	Name          string `json:"name"`
	Index         any    `json:"index,omitempty"`
	Change        Change `json:"change"`
}

// A Change is what a plan does to a [Resource].
type Change struct {
	Actions        []string   `json:"actions"`
	Before         object.Doc `json:"before"`
	After          object.Doc `json:"after"`
	AfterUnknown   object.Doc `json:"after_unknown,omitempty"`
	AfterSensitive object.Doc `json:"after_sensitive,omitempty"`
}

// File returns a plan file.
func File(resources ...Resource) []byte {
	return object.Encode(object.Doc{"format_version": "1.2", "planned_values": object.Doc{}, "resource_changes": resources})
}

// Parse returns the resources of some HCL, each as one that the plan creates. As in a
// plan file, every block is a list. The HCL may hold only literal values.
func Parse(t testing.TB, text string) []Resource {
	t.Helper()
	file, problems := hclsyntax.ParseConfig([]byte(text), "test.tf", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatalf("%v in:\n%s", problems, text)
	}
	var resources []Resource
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		resources = append(resources, Resource{
			Address: strings.Join(block.Labels, "."), Mode: "managed", Type: block.Labels[0], Name: block.Labels[1],
			Change: Change{Actions: []string{"create"}, After: values(t, block.Body)},
		})
	}
	return resources
}

// Update returns the change from one version of a resource's HCL to another.
func Update(t testing.TB, before, after string) Resource {
	t.Helper()
	resource := Parse(t, after)[0]
	resource.Change.Actions = []string{"update"}
	resource.Change.Before = Parse(t, before)[0].Change.After
	return resource
}

// Destroy returns the change that destroys a resource.
func Destroy(t testing.TB, text string) Resource {
	t.Helper()
	resource := Parse(t, text)[0]
	resource.Change = Change{Actions: []string{"delete"}, Before: resource.Change.After}
	return resource
}

func values(t testing.TB, body *hclsyntax.Body) object.Doc {
	t.Helper()
	arguments := object.Doc{}
	for name, attribute := range body.Attributes {
		value, problems := attribute.Expr.Value(nil)
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		var decoded any
		if err := object.Convert(ctyjson.SimpleJSONValue{Value: value}, &decoded); err != nil {
			t.Fatal(err)
		}
		arguments[name] = decoded
	}
	for _, block := range body.Blocks {
		arguments[block.Type] = append(object.At[[]any](arguments, block.Type), values(t, block.Body))
	}
	return arguments
}

// A Capture is a plan that the real provider made, with what its apply then sent.
type Capture struct {
	Name string
	Plan []byte
	// Objects are those of the tenant before the apply, by their paths in XC's API.
	Objects map[string]json.RawMessage
	Sent    []Request
}

// A Request is one that an apply sent.
type Request struct {
	Method string     `json:"method"`
	Path   string     `json:"path"`
	Body   object.Doc `json:"body"`
}

// Captures returns every capture, and ends the test if there are none.
func Captures(t testing.TB) []Capture {
	t.Helper()
	plans, _ := filepath.Glob(filepath.Join(spectest.Dir(t), "terraform", "*", "plan.json"))
	if len(plans) == 0 {
		t.Fatal("there are no captured Terraform plans")
	}
	var captures []Capture
	for _, path := range plans {
		dir := filepath.Dir(path)
		capture := Capture{Name: filepath.Base(dir), Plan: read(t, path)}
		decode(t, read(t, filepath.Join(dir, "tenant.json")), &capture.Objects)
		decode(t, read(t, filepath.Join(dir, "sent.json")), &capture.Sent)
		captures = append(captures, capture)
	}
	return captures
}

// Tenant returns a simulated tenant that holds the capture's objects.
func (c Capture) Tenant(t testing.TB) *sim.Tenant {
	t.Helper()
	tenant := sim.New()
	tenant.AddNamespace("prod", "shared")
	for path, document := range c.Objects {
		parts := strings.Split(strings.TrimPrefix(path, "/api/config/namespaces/"), "/")
		if len(parts) == 3 {
			kind := catalog.Kind(strings.TrimSuffix(parts[1], "s"))
			if err := tenant.Load(kind, parts[0], parts[2], document); err != nil {
				t.Fatal(err)
			}
			continue
		}
		var active struct {
			Policies []object.Ref `json:"service_policies"`
		}
		decode(t, document, &active)
		var policies []string
		for _, policy := range active.Policies {
			policies = append(policies, policy.ID())
		}
		tenant.SetActivePolicies(parts[0], policies...)
	}
	return tenant
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(t testing.TB, data []byte, into any) {
	t.Helper()
	if err := object.Decode(data, into); err != nil {
		t.Fatal(err)
	}
}
