package tftest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"path/filepath"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Provider has the real provider's schema for each type of resource that was captured.
type Provider map[string]*tfjson.Schema

// RealProvider returns the provider's schemas, and ends the test if they are absent.
func RealProvider(t testing.TB) Provider {
	t.Helper()
	packed := read(t, filepath.Join(spectest.Dir(t), "terraform", "schema.json.gz"))
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	var providers tfjson.ProviderSchemas
	if err := json.NewDecoder(unpacked).Decode(&providers); err != nil {
		t.Fatal(err)
	}
	for _, provider := range providers.Schemas {
		return provider.ResourceSchemas
	}
	t.Fatal("the file has no provider")
	return nil
}

// Problems returns what the provider would refuse in a resource: a name that it lacks,
// a block where it wants an attribute or the reverse, and, if the resource is whole, a
// required attribute that is missing.
func (p Provider) Problems(resource Resource, whole bool) []string {
	schema := p[resource.Type]
	if schema == nil {
		return []string{"there is no schema for " + resource.Type}
	}
	return blockProblems(resource.Type, schema.Block, resource.Change.After, whole)
}

func blockProblems(path string, schema *tfjson.SchemaBlock, arguments object.Doc, whole bool) []string {
	var problems []string
	for name, value := range arguments {
		blocks, _ := value.([]any)
		isBlock := len(blocks) > 0 && object.At[object.Doc](blocks[0]) != nil
		switch {
		case isBlock && schema.NestedBlocks[name] != nil:
			for _, block := range blocks {
				inner := blockProblems(path+"."+name, schema.NestedBlocks[name].Block, object.At[object.Doc](block), whole)
				problems = append(problems, inner...)
			}
		case isBlock:
			problems = append(problems, path+" has no block "+name)
		case schema.Attributes[name] == nil:
			problems = append(problems, path+" has no attribute "+name)
		}
	}
	for name, attribute := range schema.Attributes {
		if _, has := arguments[name]; whole && attribute.Required && !has {
			problems = append(problems, path+" lacks "+name)
		}
	}
	return problems
}
