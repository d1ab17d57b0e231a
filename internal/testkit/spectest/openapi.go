package spectest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

type document struct {
	Paths      map[string]struct{ Get, Post, Put, Delete *operation }
	Components struct {
		Schemas       map[string]*schema
		RequestBodies map[string]*requestBody
	}
}

type operation struct {
	RPC         string `json:"x-ves-proto-rpc"`
	RequestBody *requestBody
	Parameters  []parameter
}

type parameter struct {
	Name, In string
	Schema   *schema
}

type requestBody struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref          string `json:"$ref"`
	AllOf        []*schema
	Type, Format string
	Enum         []string
	Items        *schema
	Properties   map[string]*schema
	Message      string `json:"x-ves-proto-message"`

	oneOf [][]string
}

// files maps the subject of each OpenAPI file, such as views.origin_pool, to a
// function that reads it once.
var files = sync.OnceValues(func() (map[string]func() (*document, error), error) {
	names, err := filepath.Glob(filepath.Join(shared, "openapi", "*.json"))
	loaders := map[string]func() (*document, error){}
	for _, name := range names {
		_, subject, _ := strings.Cut(strings.TrimSuffix(filepath.Base(name), ".ves-swagger.json"), ".schema.")
		loaders[subject] = sync.OnceValues(func() (*document, error) { return readDocument(name) })
	}
	return loaders, err
})

func readDocument(name string) (*document, error) {
	text, err := os.ReadFile(name) //nolint:gosec // a file of the shared folder
	if err != nil {
		return nil, err
	}
	var doc document
	var keys struct {
		Components struct {
			Schemas map[string]map[string]json.RawMessage
		}
	}
	if err := errors.Join(json.Unmarshal(text, &doc), json.Unmarshal(text, &keys)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for schemaName, fields := range keys.Components.Schemas {
		s := doc.Components.Schemas[schemaName]
		for key, value := range fields {
			if !strings.HasPrefix(key, "x-ves-oneof-field-") {
				continue
			}
			var array string // a JSON array inside a string
			var group []string
			if json.Unmarshal(value, &array) != nil || json.Unmarshal([]byte(array), &group) != nil {
				return nil, fmt.Errorf("%s: %s has a malformed %s", name, schemaName, key)
			}
			s.oneOf = append(s.oneOf, group)
		}
	}
	return &doc, nil
}

// findOperation searches the files that a path hints at before all the others,
// since reading all of them takes seconds.
func findOperation(method, escapedPath string) (*document, *operation, error) {
	loaders, err := files()
	if err != nil {
		return nil, nil, err
	}
	segments := strings.Split(escapedPath, "/")
	search := func(subjects []string) (*document, *operation, error) {
		for _, subject := range subjects {
			if load, ok := loaders[subject]; ok {
				doc, err := load()
				if err != nil {
					return nil, nil, err
				}
				if op := doc.operation(method, segments); op != nil {
					return doc, op, nil
				}
			}
		}
		return nil, nil, errNoOperation
	}
	doc, op, err := search(likelySubjects(segments))
	if errors.Is(err, errNoOperation) {
		return search(slices.Sorted(maps.Keys(loaders)))
	}
	return doc, op, err
}

var errNoOperation = errors.New("the API has no such operation")

// subjectOf names the file for the path segments that do not spell it.
var subjectOf = map[string]string{
	"whoami":                   "user",
	"access_logs":              "log",
	"audit_logs":               "log",
	"graph":                    "graph.service",
	"suggestion":               "app_security",
	"released_signatures":      "waf_signatures_changelog",
	"active_staged_signatures": "waf_signatures_changelog",
}

func likelySubjects(segments []string) []string {
	var subjects []string
	for _, segment := range slices.Backward(segments) {
		kind := strings.TrimSuffix(segment, "s")
		subjects = append(subjects, subjectOf[segment], kind, "views."+kind, "api_sec."+kind)
	}
	return subjects
}

func (d *document) operation(method string, segments []string) *operation {
	fits := func(template, segment string) bool {
		return template == segment || strings.HasPrefix(template, "{") && segment != ""
	}
	for template, item := range d.Paths {
		if !slices.EqualFunc(strings.Split(template, "/"), segments, fits) {
			continue
		}
		if op := (map[string]*operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "DELETE": item.Delete})[method]; op != nil {
			return op
		}
	}
	return nil
}

func (d *document) resolve(s *schema) *schema {
	if len(s.AllOf) == 1 {
		s = s.AllOf[0]
	}
	if s.Ref != "" {
		return d.Components.Schemas[path.Base(s.Ref)]
	}
	return s
}

func (d *document) bodySchema(b *requestBody) *schema {
	if b.Ref != "" {
		b = d.Components.RequestBodies[path.Base(b.Ref)]
	}
	return b.Content["application/json"].Schema
}
