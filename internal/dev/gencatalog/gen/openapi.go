package gen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

const rpcPrefix = "ves.io.schema."

// document is one OpenAPI file. Schema names mean different things in
// different files, so a reference is only ever resolved in its own.
type document struct {
	Paths      map[string]pathItem
	Components struct {
		Schemas       map[string]json.RawMessage
		RequestBodies map[string]body
	}
}

type pathItem struct{ Get, Post, Put, Delete *operation }

type operation struct {
	RPC         string `json:"x-ves-proto-rpc"`
	RequestBody body
	Responses   map[string]body
}

type body struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref        string `json:"$ref"`
	AllOf      []*schema
	Type       string
	Format     string
	Enum       []string
	Items      *schema
	Properties map[string]*schema
	Message    string            `json:"x-ves-proto-message"`
	ProtoEnum  string            `json:"x-ves-proto-enum"`
	Required   string            `json:"x-ves-required"`
	Rules      map[string]string `json:"x-ves-validation-rules"`

	oneOf map[string][]string
}

// protoName identifies a message or an enum across files.
func (s *schema) protoName() string {
	return strings.TrimPrefix(cmp.Or(s.Message, s.ProtoEnum), rpcPrefix)
}

// resolve returns the schema that s refers to, or s if it is no reference.
func (d *document) resolve(s *schema) (*schema, error) {
	if len(s.AllOf) == 1 {
		s = s.AllOf[0]
	}
	if s.Ref == "" {
		return s, nil
	}
	text, ok := d.Components.Schemas[path.Base(s.Ref)]
	if !ok {
		return nil, fmt.Errorf("%s is gone", s.Ref)
	}
	target, err := parseSchema(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Ref, err)
	}
	return target, nil
}

func parseSchema(text []byte) (*schema, error) {
	s := &schema{oneOf: map[string][]string{}}
	var keys map[string]any
	if err := cmp.Or(json.Unmarshal(text, s), json.Unmarshal(text, &keys)); err != nil {
		return nil, err
	}
	for key, value := range keys {
		group, ok := strings.CutPrefix(key, "x-ves-oneof-field-")
		if !ok {
			continue
		}
		var members []string // a JSON array inside a string
		if err := json.Unmarshal(fmt.Append(nil, value), &members); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		s.oneOf[group] = members
	}
	return s, nil
}

// member follows property names down from a request or response body. It
// returns nil if one of them is missing.
func (d *document) member(b body, names ...string) (*schema, error) {
	if b.Ref != "" {
		b = d.Components.RequestBodies[path.Base(b.Ref)]
	}
	s := b.Content["application/json"].Schema
	for _, name := range names {
		if s == nil {
			break
		}
		parent, err := d.resolve(s)
		if err != nil {
			return nil, err
		}
		s = parent.Properties[name]
	}
	return s, nil
}

// endpoint is an operation and where it was found.
type endpoint struct {
	*operation
	method, path string
	doc          *document
}

// readEndpoints returns the operations of every JSON file in fsys.
func readEndpoints(fsys fs.FS) ([]endpoint, error) {
	var all []endpoint
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		// An archive made on macOS has a binary "._" twin of each file.
		if err != nil || entry.IsDir() || path.Ext(name) != ".json" || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		text, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		doc := new(document)
		if err := json.Unmarshal(text, doc); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for p, item := range doc.Paths {
			for method, op := range map[string]*operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "DELETE": item.Delete} {
				if op != nil {
					all = append(all, endpoint{op, method, p, doc})
				}
			}
		}
		return nil
	})
	return all, err
}
