package gen

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// converter turns OpenAPI schemas into the catalog's, storing each message once.
type converter struct {
	data.Specs
	amendments []amendment
	// converting is true for each message whose conversion is under way, to detect a cycle.
	converting map[string]bool
}

func newConverter(amendments []amendment) *converter {
	specs := data.Specs{Roots: map[string]string{}, Schemas: map[string]*data.Node{}}
	return &converter{specs, amendments, map[string]bool{}}
}

// addKind records the spec that a write of k sends, if k is ever written.
func (c *converter) addKind(k catalog.Kind, found map[catalog.Op]endpoint) error {
	if !k.Writable() {
		return nil
	}
	write := found[cmp.Or(k.Replace(), k.Create())]
	spec, err := write.doc.member(write.RequestBody, "spec")
	if err != nil || spec == nil {
		return cmp.Or(err, errors.New("the request has no spec"))
	}
	root, err := c.convert(write.doc, spec)
	if err != nil {
		return err
	}
	c.Roots[string(k)] = root.Ref
	return nil
}

func (c *converter) convert(doc *document, s *schema) (*data.Node, error) {
	s, err := doc.resolve(s)
	if err != nil {
		return nil, err
	}
	n := &data.Node{Type: data.Type(s.Type), Enum: s.Enum}
	switch {
	case s.Type == "object" && s.Message != "":
		return c.convertMessage(doc, s)
	case s.ProtoEnum != "":
		return c.intern(s.protoName(), n), nil
	case s.Type == "object":
		n.Type = data.Map
	case s.Type == "array" && s.Items != nil:
		n.Type = data.List
		n.Item, err = c.convert(doc, s.Items)
		if err != nil {
			return nil, err
		}
	case s.Format == "date-time":
		n.Format = "timestamp"
	case n.Type != data.String && n.Type != data.Integer && n.Type != data.Boolean:
		return nil, fmt.Errorf("type %q is not supported", s.Type)
	}
	return n, applyRules(n, s.Rules)
}

func (c *converter) convertMessage(doc *document, s *schema) (*data.Node, error) {
	message := s.protoName()
	if c.converting[message] {
		return nil, fmt.Errorf("%s contains itself", message)
	}
	c.converting[message] = true
	defer func() { c.converting[message] = false }()

	n := &data.Node{Type: data.Object, Members: map[string]*data.Node{}, OneOf: s.oneOf}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		member, err := c.convert(doc, property)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		n.Members[name] = member
		// On a member of a oneof group, "required" means only that it may not be empty.
		if property.Required == "true" {
			forbidEmpty(member)
			if groupOf(n, name) == "" {
				n.Required = append(n.Required, name)
			}
		}
	}
	for _, a := range c.amendments {
		if a.message != message {
			continue
		}
		if err := a.apply(n); err != nil {
			return nil, fmt.Errorf("amending %s: %w", message, err)
		}
	}
	maps.DeleteFunc(n.OneOf, func(_ string, group []string) bool { return len(group) < 2 })
	return c.intern(message, n), nil
}

func forbidEmpty(n *data.Node) {
	if n.Min == nil && (n.Type == data.String || n.Type == data.List) {
		n.Min = new(int64(1))
	}
}

func groupOf(n *data.Node, member string) string {
	for name, group := range n.OneOf {
		if slices.Contains(group, member) {
			return name
		}
	}
	return ""
}

// intern stores n and returns a reference to it. A message that two files
// describe differently is stored once for each shape.
func (c *converter) intern(name string, n *data.Node) *data.Node {
	for c.Schemas[name] != nil && !reflect.DeepEqual(c.Schemas[name], n) {
		name += "'"
	}
	c.Schemas[name] = n
	return &data.Node{Ref: name}
}

// checkAmendmentsUsed fails when an amendment names a message that is gone.
func (c *converter) checkAmendmentsUsed() error {
	for _, a := range c.amendments {
		if c.Schemas[a.message] == nil {
			return fmt.Errorf("amending %s: the message is gone", a.message)
		}
	}
	for name, n := range c.Schemas {
		for _, member := range n.Members {
			ref := cmp.Or(member.Item, member).Ref
			if ref != "" && c.Schemas[ref] == nil {
				return fmt.Errorf("amending %s: %s is gone", name, ref)
			}
		}
	}
	return nil
}
