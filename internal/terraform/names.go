package terraform

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A nameResolver deals with objects whose names are computed during the apply. It gives
// each a placeholder name, and puts the same name into the references to it, so that a
// new policy and the list that starts to use it are judged together.
type nameResolver struct {
	// placeholders has the name given to each such resource, by its address.
	placeholders map[string]string
	// rootModule is nil if the plan file has no configuration that can be decoded.
	rootModule func() *tfjson.ConfigModule
}

func newNameResolver(resources []*tfjson.ResourceChange, configuration json.RawMessage) *nameResolver {
	r := &nameResolver{placeholders: map[string]string{}}
	for _, resource := range resources {
		if kindOf(resource) != "" && object.At[bool](resource.Change.AfterUnknown, "name") {
			r.placeholders[resource.Address] = fmt.Sprintf("not-yet-named.%d", len(r.placeholders)+1)
		}
	}
	r.rootModule = sync.OnceValue(func() *tfjson.ConfigModule {
		var config tfjson.Config
		if json.Unmarshal(configuration, &config) != nil {
			return nil // the references stay unknown, and are reported as such
		}
		return config.RootModule
	})
	return r
}

// fillIn replaces the unknown names in a resource's values where it can, and reports
// whether the resource's own name was one. No real name has a dot, as a placeholder does.
func (r *nameResolver) fillIn(resource *tfjson.ResourceChange, values any) (ownNameUnknown bool) {
	arguments, ok := values.(object.Doc)
	if !ok || len(r.placeholders) == 0 {
		return false
	}
	placeholder, ownNameUnknown := r.placeholders[resource.Address]
	if ownNameUnknown {
		arguments["name"] = placeholder
	}
	module := r.moduleAt(resource.ModuleAddress)
	if module.config == nil {
		return ownNameUnknown
	}
	for _, configured := range module.config.Resources {
		if configured != nil && configured.Address == resource.Type+"."+resource.Name {
			r.fillInBlock(module, resource.Index, arguments, configured.Expressions)
		}
	}
	return ownNameUnknown
}

// fillInBlock walks a block's values beside the expressions that they come from.
// index is the key that count or for_each gave the resource, or nil.
func (r *nameResolver) fillInBlock(in module, index any, block object.Doc, expressions map[string]*tfjson.Expression) {
	for argument, expression := range expressions {
		if expression == nil || expression.ExpressionData == nil {
			continue
		}
		if argument == "name" && isUnknown(block[argument]) {
			name := r.resolve(in, index, expression, maxHops)
			if name != "" {
				block[argument] = name
			}
		}
		nested, _ := block[argument].([]any)
		// Dynamic blocks have no expressions, and then the two lists do not line up.
		if len(nested) != len(expression.NestedBlocks) {
			continue
		}
		for i, item := range nested {
			if inner, ok := item.(object.Doc); ok {
				r.fillInBlock(in, index, inner, expression.NestedBlocks[i])
			}
		}
	}
}

// maxHops is how many variables and outputs a reference is followed through.
const maxHops = 16

// resolve returns the placeholder name that an expression stands for, or "". index is as for
// fillInBlock, and is nil once a reference leads into another module.
func (r *nameResolver) resolve(in module, index any, expression *tfjson.Expression, hopsLeft int) string {
	if expression == nil || expression.ExpressionData == nil || hopsLeft == 0 {
		return ""
	}
	reference, byOwnIndex := soleReference(expression.References)
	variable, ok := strings.CutPrefix(reference, "var.")
	if ok && in.call != nil {
		return r.resolve(r.moduleAt(in.parent), nil, in.call.Expressions[variable], hopsLeft-1)
	}
	match := moduleOutput.FindStringSubmatch(reference)
	if match != nil {
		child := r.moduleAt(in.qualify(match[1]))
		output := match[2]
		if child.config == nil || child.config.Outputs[output] == nil {
			return ""
		}
		return r.resolve(child, nil, child.config.Outputs[output].Expression, hopsLeft-1)
	}
	if byOwnIndex {
		return r.placeholders[in.qualify(reference)+"["+string(object.Encode(index))+"]"]
	}
	if resource, ok := strings.CutSuffix(reference, ".name"); ok {
		return r.placeholders[in.qualify(resource)]
	}
	return ""
}

// soleReference returns the one thing that an expression refers to, or "" if there are
// several. A plan file lists each reference and then its shorter forms: "a.b.name", "a.b".
// byOwnIndex says that the expression also uses each.key or count.index.
func soleReference(references []string) (reference string, byOwnIndex bool) {
	for _, other := range references {
		switch {
		case other == "each.key", other == "count.index":
			byOwnIndex = true
		case reference == "":
			reference = other
		case !strings.HasPrefix(reference, other+".") && !strings.HasPrefix(reference, other+"["):
			return "", false
		}
	}
	return reference, byOwnIndex
}

// A module is one instance of a module in the configuration.
type module struct {
	// address is "" for the root module, and parent is the address of its caller.
	address string
	parent  string
	config  *tfjson.ConfigModule
	// call is nil for the root module.
	call *tfjson.ModuleCall
}

// qualify returns the full address of something that the module holds.
func (m module) qualify(local string) string {
	if m.address == "" {
		return local
	}
	return m.address + "." + local
}

var (
	// moduleStep matches one step of a module's address, such as module.edge["eu"].
	moduleStep = regexp.MustCompile(`module\.([\w-]+)(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?`)
	// moduleOutput matches a reference to an output, such as module.edge["eu"].firewall.
	moduleOutput = regexp.MustCompile(`^(module\.[\w-]+(?:\[[^\]]+\])?)\.([\w-]+)$`)
)

// moduleAt finds a module by its address. Its config is nil if there is no such module.
func (r *nameResolver) moduleAt(address string) module {
	found := module{config: r.rootModule()}
	for _, step := range moduleStep.FindAllStringSubmatch(address, -1) {
		if found.config == nil || found.config.ModuleCalls[step[1]] == nil {
			return module{}
		}
		call := found.config.ModuleCalls[step[1]]
		found = module{address: found.qualify(step[0]), parent: found.address, config: call.Module, call: call}
	}
	return found
}
