package harness

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	// Chart is the chart's folder.
	Chart = Root + "/charts/f5xc-waap-mcp"
	// Name is the release's name, and so that of its objects.
	Name = "f5xc-waap-mcp"
	// Host is the name that the minimal example serves.
	Host = "mcp.example.com"
)

// Example returns the path of an example values file.
func Example(name string) string {
	return filepath.Join(Root, "deploy/values", name+".yaml")
}

// Values returns Helm's arguments for the minimal example, followed by more.
func Values(more ...string) []string {
	return slices.Concat([]string{"--values", Example("minimal")}, more)
}

// Manifest is the objects that the chart rendered, as JSON, by kind. Of two Services it keeps the first, which callers use.
type Manifest map[string]json.RawMessage

// Objects renders the minimal example with more of Helm's arguments.
func Objects(t *testing.T, more ...string) []json.RawMessage {
	t.Helper()
	out := Run(t, "helm", append([]string{"template", Name, Chart}, Values(more...)...)...)
	var objects []json.RawMessage
	for document := range strings.SplitSeq(out, "\n---\n") {
		object, err := yaml.YAMLToJSONStrict([]byte(document))
		Check(t, err)
		objects = append(objects, object)
	}
	return objects
}

// Render is [Objects], by kind.
func Render(t *testing.T, more ...string) Manifest {
	t.Helper()
	manifest := Manifest{}
	for _, object := range slices.Backward(Objects(t, more...)) {
		manifest[Decode[struct{ Kind string }](t, object).Kind] = object
	}
	return manifest
}

// Files returns the sidecars' configuration files.
func (m Manifest) Files(t *testing.T) map[string]string {
	t.Helper()
	return Decode[struct{ Data map[string]string }](t, m["ConfigMap"]).Data
}

// Decode reads YAML or JSON.
func Decode[T any, Text ~string | ~[]byte](t *testing.T, text Text) T {
	t.Helper()
	if len(text) == 0 {
		t.Fatal("there is nothing to decode")
	}
	var value T
	Check(t, yaml.Unmarshal([]byte(text), &value))
	return value
}
