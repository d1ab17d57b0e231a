package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	maxArgumentBytes = 64 << 10
	maxArgumentDepth = 32
)

// Schema describes the tool's arguments, from their struct tags: `json` without
// omitempty makes one required, `jsonschema` describes it, and `enum` lists its
// values. `case:"lower"` forgives the case in which a name was typed: XC's are all lower.
func (t Tool) Schema() *jsonschema.Schema {
	schema, err := jsonschema.ForType(t.Arguments, nil)
	if err != nil {
		panic(err) // a type in the table that JSON cannot hold
	}
	tidy(schema, t.Arguments)
	return schema
}

// tidy drops the nulls that Go's slices and pointers allow, which strict clients
// reject, and adds the enums.
func tidy(schema *jsonschema.Schema, t reflect.Type) {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	switch t.Kind() {
	case reflect.Slice:
		tidy(schema.Items, t.Elem())
	case reflect.Struct:
		for _, arg := range arguments(t) {
			property := schema.Properties[arg.name]
			tidy(property, arg.Type)
			for _, value := range arg.enum() {
				property.Enum = append(property.Enum, value)
			}
		}
	default:
	}
}

type argument struct {
	reflect.StructField
	name     string
	required bool
}

// knownArguments maps a struct type to its []argument.
var knownArguments sync.Map

func arguments(t reflect.Type) []argument {
	known, _ := knownArguments.Load(t)
	args, ok := known.([]argument)
	if ok {
		return args
	}
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous && field.IsExported() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			args = append(args, argument{field, name, options == ""})
		}
	}
	knownArguments.Store(t, args)
	return args
}

func (a argument) enum() []string { return strings.Fields(a.Tag.Get("enum")) }

// Decode reads a call's arguments. It refuses unknown and missing ones, takes
// null for "not given", and trims every string.
func Decode[In any](raw json.RawMessage) (In, error) {
	var in In
	if len(raw) > maxArgumentBytes || depth(raw) > maxArgumentDepth {
		return in, fault.Invalid("the arguments are over %d bytes or %d levels deep", maxArgumentBytes, maxArgumentDepth).Then("send less")
	}
	if len(raw) > 0 {
		dec := json.NewDecoder(bytes.NewReader(raw))
		dec.DisallowUnknownFields()
		dec.UseNumber()
		if err := dec.Decode(&in); err != nil {
			return in, misfit(err, reflect.TypeFor[In]())
		}
	}
	return in, normalize(reflect.ValueOf(&in).Elem())
}

// depth returns how deeply raw is nested.
func depth(raw []byte) (deepest int) {
	level, inString := 0, false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}

func misfit(err error, t reflect.Type) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{
			reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list",
			reflect.Map: "an object", reflect.Struct: "an object",
		}[wrong.Type.Kind()]
		if want == "" {
			want = "a whole number in range"
		}
		name := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		if name == "" {
			name = "the arguments"
		}
		return fault.Invalid("%s must be %s", name, want).Then("correct it and call again")
	}
	var names []string
	for _, arg := range arguments(t) {
		names = append(names, arg.name)
	}
	return fault.Invalid("%.100s", strings.TrimPrefix(err.Error(), "json: ")).Then("the arguments are [%s]", strings.Join(names, ", "))
}

func normalize(v reflect.Value) error {
	switch v.Kind() {
	case reflect.String:
		v.SetString(strings.TrimSpace(v.String()))
	case reflect.Slice:
		for i := range v.Len() {
			if err := normalize(v.Index(i)); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for _, arg := range arguments(v.Type()) {
			if err := arg.check(v.FieldByIndex(arg.Index)); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func (a argument) check(v reflect.Value) error {
	if err := normalize(v); err != nil {
		return err
	}
	if a.Tag.Get("case") == "lower" || len(a.enum()) > 0 {
		v.SetString(strings.ToLower(v.String()))
	}
	switch enum := a.enum(); {
	case v.IsZero() && a.required:
		return fault.Invalid("%s is required", a.name).Then("add it and call again")
	case !v.IsZero() && len(enum) > 0 && !slices.Contains(enum, v.String()):
		return fault.Invalid("%s cannot be %.40q", a.name, v.String()).Then("use one of %s", strings.Join(enum, ", "))
	}
	return nil
}

// targetOf returns the object that the arguments name, for the audit trail.
func targetOf(in any) object.Ref {
	field := func(name string) string {
		if v := reflect.ValueOf(in).FieldByName(name); v.Kind() == reflect.String {
			return v.String()
		}
		return ""
	}
	kind, _ := catalog.ParseKind(field("Kind"))
	return object.Ref{Kind: kind, Namespace: field("Namespace"), Name: field("Name")}
}
