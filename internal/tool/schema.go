package tool

import (
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// An argument is a field of a tool's argument struct. Its tags say the rest:
//
//	json        its name; without omitempty it is required
//	jsonschema  its description
//	enum        its values, with spaces between them
//	case        "lower" turns the value into lower case, which XC's names are; an enum implies it
type argument struct {
	reflect.StructField
	name string
	// folded is the name's [foldedName].
	folded   string
	required bool
}

// arguments lists the fields of an argument struct.
func arguments(t reflect.Type) []argument {
	var args []argument
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous && field.IsExported() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			args = append(args, argument{StructField: field, name: name, folded: foldedName(name), required: options == ""})
		}
	}
	return args
}

func (a argument) enum() []string { return strings.Fields(a.Tag.Get("enum")) }

// jsonTextMember is the one member that the schema of a free-form object names. OpenAI's and
// Gemini's APIs refuse an object without properties, and an assistant that is held to the
// schema can still say anything through this one.
const jsonTextMember = "json"

// Schema describes the tool's arguments, in the part of JSON Schema that every model's
// API takes: one type for each value, and no additionalProperties.
func (t Tool) Schema() *jsonschema.Schema { return schemaOf(t.Arguments) }

func schemaOf(t reflect.Type) *jsonschema.Schema {
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case t.Kind() == reflect.String:
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case zero.CanInt(), zero.CanUint():
		return &jsonschema.Schema{Type: "integer"}
	case t.Kind() == reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem())}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{
			jsonTextMember: {Type: "string", Description: "Or the whole object as text"},
		}}
	case t.Kind() == reflect.Struct:
		return schemaOfStruct(t)
	}
	panic("an argument cannot be of type " + t.String())
}

func schemaOfStruct(t reflect.Type) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, arg := range arguments(t) {
		property := schemaOf(arg.Type)
		property.Description = arg.Tag.Get("jsonschema")
		for _, value := range arg.enum() {
			property.Enum = append(property.Enum, value)
		}
		schema.Properties[arg.name] = property
		schema.PropertyOrder = append(schema.PropertyOrder, arg.name)
		if arg.required {
			schema.Required = append(schema.Required, arg.name)
		}
	}
	return schema
}
