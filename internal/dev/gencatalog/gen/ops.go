package gen

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// declaredOps returns the constants of type Op in a Go file, which spares the
// catalog a second list of them.
func declaredOps(file string) ([]catalog.Op, error) {
	tree, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	if err != nil {
		return nil, err
	}
	var ops []catalog.Op
	for node := range ast.Preorder(tree) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || spec.Type == nil || types.ExprString(spec.Type) != "Op" {
			continue
		}
		for _, value := range spec.Values {
			name, err := strconv.Unquote(types.ExprString(value))
			if err != nil {
				return nil, fmt.Errorf("%s: %s is not a string literal", file, spec.Names[0])
			}
			ops = append(ops, catalog.Op(name))
		}
	}
	return ops, nil
}

// findAll locates each operation, and reports all that it cannot.
func findAll(endpoints []endpoint, ops []catalog.Op) (map[catalog.Op]endpoint, error) {
	found := map[catalog.Op]endpoint{}
	var errs []error
	for _, op := range ops {
		e, err := find(endpoints, op)
		found[op] = e
		errs = append(errs, err)
	}
	return found, errors.Join(errs...)
}

func find(endpoints []endpoint, op catalog.Op) (endpoint, error) {
	var match endpoint
	for _, e := range endpoints {
		switch {
		case !strings.HasSuffix(e.RPC, "."+string(op)):
		case match.operation != nil && (e.RPC != match.RPC || e.path != match.path):
			return match, fmt.Errorf("operation %s is ambiguous: %s and %s", op, match.path, e.path)
		case match.operation == nil || e.method == "POST":
			// A scroll is offered as GET and POST; its id is too long for a URL.
			match = e
		}
	}
	if match.operation == nil {
		return match, fmt.Errorf("operation %s is gone", op)
	}
	return match, nil
}

func describe(op catalog.Op, e endpoint) (data.Op, error) {
	path := strings.NewReplacer("{metadata.", "{", "{vh_name}", "{name}").Replace(e.path)
	path = strings.Replace(path, "/namespaces/{name}", "/namespaces/{namespace}", 1)
	if op == catalog.Whoami {
		path = strings.Replace(path, "{namespace}", "system", 1) // where users live
	}
	if strings.Contains(strings.NewReplacer("{namespace}", "", "{name}", "").Replace(path), "{") {
		return data.Op{}, fmt.Errorf("operation %s: %s has a parameter besides the namespace and the name", op, e.path)
	}
	return data.Op{Method: e.method, Path: path, Access: access(e)}, nil
}

// access marks as a write whatever is not known to be a read. XC uses POST for
// log searches and suggestions, but also for changes and cascading deletes.
func access(e endpoint) data.Access {
	isQuery := strings.HasPrefix(e.path, "/api/data/") || strings.HasSuffix(e.path, "/suggestion") ||
		strings.HasSuffix(e.RPC, ".GetStagedSignatures") || strings.HasSuffix(e.RPC, ".EvaluateAPIAccess")
	if e.method == "GET" || (e.method == "POST" && isQuery) {
		return data.Read
	}
	return data.Write
}
