package tools_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

var update = flag.Bool("update", false, "write the snapshots in testdata/schemas")

// A snapshot makes a change to the public surface show in review.
func TestSchemasMatchTheirSnapshots(t *testing.T) {
	for _, tool := range tools.All() {
		path := filepath.Join("testdata", "schemas", tool.Name+".json")
		fresh, err := json.MarshalIndent(struct {
			Description string             `json:"description"`
			Input       *jsonschema.Schema `json:"input"`
		}{tool.Description, tool.Schema()}, "", "  ")
		if fresh = append(fresh, '\n'); err == nil && *update {
			err = os.WriteFile(path, fresh, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		kept, _ := os.ReadFile(path) // a new tool has none, and so differs
		if d := cmp.Diff(string(kept), string(fresh)); d != "" {
			t.Errorf("%s has changed; if it should, run this test with -update:\n%s", tool.Name, d)
		}
	}
}

func TestReleasedToolsOnlyGainArguments(t *testing.T) {
	var released map[string]*jsonschema.Schema
	data, err := os.ReadFile("testdata/released-schemas.json")
	if err == nil {
		err = json.Unmarshal(data, &released)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range tools.All() {
		if was, ok := released[tool.Name]; ok {
			checkStillTakes(t, tool.Name, was, tool.Schema())
			delete(released, tool.Name)
		}
	}
	for name := range released {
		t.Errorf("%s is gone", name)
	}
}

// checkStillTakes fails if now refuses an argument, a value or an omission that was took.
func checkStillTakes(t *testing.T, path string, was, now *jsonschema.Schema) {
	t.Helper()
	if now == nil || now.Type != was.Type {
		t.Errorf("%s is gone, or no longer of type %s", path, was.Type)
		return
	}
	for _, name := range now.Required {
		if !slices.Contains(was.Required, name) {
			t.Errorf("%s.%s has become required", path, name)
		}
	}
	lostValue := slices.ContainsFunc(was.Enum, func(v any) bool { return !slices.Contains(now.Enum, v) })
	if now.Enum != nil && (was.Enum == nil || lostValue) {
		t.Errorf("%s takes only %v", path, now.Enum)
	}
	for name, property := range was.Properties {
		checkStillTakes(t, path+"."+name, property, now.Properties[name])
	}
	if was.Items != nil {
		checkStillTakes(t, path+"[]", was.Items, now.Items)
	}
}
