package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	maxArgumentBytes = 64 << 10
	maxArgumentDepth = 32
)

// addressArguments hold addresses, hosts or URLs in every tool that has them, and so
// may be pasted from a ticket in a defanged form, such as 192.0.2[.]1.
var addressArguments = []string{"ip", "client", "exempt", "add", "remove", "rule_name", "rules", "load_balancer", "url"}

// Decode reads a call's arguments as assistants, clients and people send them. Any value
// may come as text, an empty one is one that was not given, and strings are trimmed.
// It refuses unknown and missing arguments, and whatever could mean two things.
func Decode[In any](raw json.RawMessage) (In, error) {
	var in In
	err := decode(raw, &in)
	return in, err
}

func decode(raw json.RawMessage, into any) error {
	var given any = object.Doc{}
	text := strings.TrimSpace(string(raw))
	if text != "" && text != "null" {
		var err error
		given, err = parseJSON("the arguments", text)
		if err != nil {
			return err
		}
	}
	return argument{name: "the arguments"}.read(reflect.ValueOf(into).Elem(), given)
}

func parseJSON(name, text string) (any, error) {
	if len(text) > maxArgumentBytes || tooDeep(text) {
		return nil, fault.Invalid("the arguments are over %d bytes or %d levels deep", maxArgumentBytes, maxArgumentDepth).Then("send less")
	}
	var tree any
	if object.Decode([]byte(text), &tree) != nil {
		return nil, fault.Invalid("the text of %s is not valid JSON", name).Then("write it with double quotes, and close every bracket")
	}
	return withWholeNumbers(tree), nil
}

// tooDeep reports whether JSON text is nested more deeply than arguments may be.
func tooDeep(text string) bool {
	decoder := object.NewDecoder(strings.NewReader(text))
	for decoder.StackDepth() <= maxArgumentDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false // the end, or a mistake that decoding will report
		}
	}
	return true
}

// withWholeNumbers writes 5.0 as 5, all over a tree: some clients have only floats.
func withWholeNumbers(tree any) any {
	switch v := tree.(type) {
	case object.Doc:
		for name, member := range v {
			v[name] = withWholeNumbers(member)
		}
	case []any:
		for i, item := range v {
			v[i] = withWholeNumbers(item)
		}
	case json.Number:
		const exactUpTo = 1 << 53
		f, err := v.Float64()
		if err == nil && f == math.Trunc(f) && math.Abs(f) < exactUpTo {
			return json.Number(strconv.FormatInt(int64(f), 10))
		}
	}
	return tree
}

// startsAsJSON tells a list or an object that came as text from a value that only has
// a bracket, such as [2001:db8::1]:443 or the [0] of a path.
var startsAsJSON = regexp.MustCompile(`^(?:\{|\[\s*(?:["'{\]]|\d+\s*,))`)

// unwrap parses a list or an object that was given as JSON text, unless t is a plain string.
// It returns any other value as it is, but trims text.
func (a argument) unwrap(t reflect.Type, given any) (any, error) {
	if doc, ok := given.(object.Doc); ok && t.Kind() == reflect.Map {
		text, hasText := doc[jsonTextMember].(string)
		holdsObject := isEmpty(text) || startsAsJSON.MatchString(strings.TrimSpace(text))
		if hasText && len(doc) == 1 && holdsObject {
			given = text
		}
	}
	text, isText := given.(string)
	if !isText {
		return given, nil
	}
	text = strings.TrimSpace(text)
	mayBeJSONList := t == reflect.TypeFor[List]() && strings.HasPrefix(text, "[")
	if t.Kind() == reflect.String && !mayBeJSONList {
		return text, nil
	}
	if text == "null" || startsAsJSON.MatchString(text) {
		return parseJSON(a.name, text)
	}
	return text, nil
}

func isEmpty(given any) bool {
	switch v := given.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return len(v) == 0
	case object.Doc:
		return len(v) == 0
	}
	return given == nil
}

func (a argument) mustBe(what string) error {
	return fault.Invalid("%s must be %s", a.name, what).Then("correct it and call again")
}

// read sets v, which is the argument or a part of it, to what was given.
func (a argument) read(v reflect.Value, given any) error {
	given, err := a.unwrap(v.Type(), given)
	if err != nil {
		return err
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return a.read(v.Elem(), given)
	case reflect.Struct:
		return a.readStruct(v, given)
	case reflect.Map:
		return a.readMap(v, given)
	case reflect.Slice:
		return a.readSlice(v, given)
	case reflect.String:
		return a.readString(v, given)
	case reflect.Bool:
		text := strings.ToLower(fmt.Sprint(given))
		if text != "true" && text != "false" {
			return a.mustBe("true or false")
		}
		v.SetBool(text == "true")
	default:
		number := withWholeNumbers(json.Number(fmt.Sprint(given)))
		if json.Unmarshal(fmt.Append(nil, number), v.Addr().Interface()) != nil {
			return a.mustBe("a whole number in range")
		}
	}
	return nil
}

// foldedName drops case and separators, so it is the same for load_balancer, load-balancer and loadBalancer.
func foldedName(name string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, name))
}

func (a argument) readStruct(v reflect.Value, given any) error {
	doc, ok := given.(object.Doc)
	if !ok {
		return a.mustBe("an object")
	}
	args := arguments(v.Type())
	byName := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		folded := foldedName(key)
		i := slices.IndexFunc(args, func(arg argument) bool { return arg.folded == folded })
		if i < 0 {
			names := prose.Each(args, func(arg argument) string { return arg.name })
			return fault.Invalid("unknown field %.64q in %s", key, a.name).Then("the arguments are [%s]", strings.Join(names, ", "))
		}
		if _, twice := byName[args[i].name]; twice {
			return fault.Invalid("%s is given twice", args[i].name).Then("leave one out")
		}
		byName[args[i].name] = doc[key]
	}
	for _, arg := range args {
		if err := arg.readMember(v.FieldByIndex(arg.Index), byName[arg.name]); err != nil {
			return err
		}
	}
	return nil
}

func (a argument) readMember(v reflect.Value, given any) error {
	given, err := a.unwrap(a.Type, given)
	if err != nil {
		return err
	}
	// Where an object is required, an empty one asks for XC's defaults.
	_, isObject := given.(object.Doc)
	if !isEmpty(given) || (isObject && a.required) {
		if err := a.read(v, given); err != nil {
			return err
		}
	}
	if a.required && v.IsZero() {
		return fault.Invalid("%s is required", a.name).Then("add it and call again")
	}
	return nil
}

func (a argument) readMap(v reflect.Value, given any) error {
	doc, ok := given.(object.Doc)
	if !ok {
		return a.mustBe("an object")
	}
	if reflect.TypeFor[object.Doc]().AssignableTo(v.Type()) {
		v.Set(reflect.ValueOf(doc))
		return nil
	}
	v.Set(reflect.MakeMap(v.Type()))
	for name, member := range doc {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := (argument{name: "each value of " + a.name}).read(value, member); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(name), value)
	}
	return nil
}

// readSlice reads a list. A single item counts as a list of one, and text is split as a [List] is.
func (a argument) readSlice(v reflect.Value, given any) error {
	items, isList := given.([]any)
	if text, isText := given.(string); isText {
		for _, item := range List(text).Items() {
			items = append(items, item)
		}
	} else if !isList {
		items = []any{given}
	}
	for _, item := range items {
		if isBlankItem(item) {
			continue
		}
		value := reflect.New(v.Type().Elem()).Elem()
		if err := a.read(value, item); err != nil {
			return err
		}
		v.Set(reflect.Append(v, value))
	}
	return nil
}

// isBlankItem reports whether a list's item is empty, or is an object whose members all are.
// An MCP client sends such an object for a row that a person left blank.
func isBlankItem(item any) bool {
	if doc, ok := item.(object.Doc); ok {
		return !slices.ContainsFunc(slices.Collect(maps.Values(doc)), func(member any) bool { return !isEmpty(member) })
	}
	return isEmpty(item)
}

func (a argument) readString(v reflect.Value, given any) error {
	items, isList := given.([]any)
	if !isList {
		items = []any{given}
	}
	if len(items) > 1 && v.Type() != reflect.TypeFor[List]() {
		return a.mustBe("one string, not a list")
	}
	var texts []string
	for _, item := range items {
		switch item.(type) {
		case string, json.Number, bool:
			texts = append(texts, strings.TrimSpace(fmt.Sprint(item)))
		default:
			return a.mustBe("a string")
		}
	}
	text := strings.Join(texts, ",")
	enum := a.enum()
	if slices.Contains(addressArguments, a.name) {
		text = parse.Refang(text)
	}
	if a.Tag.Get("case") == "lower" || len(enum) > 0 {
		text = strings.ToLower(text)
	}
	if len(enum) > 0 && !slices.Contains(enum, text) {
		return fault.Invalid("%s cannot be %.40q", a.name, text).Then("use one of %s", strings.Join(enum, ", "))
	}
	v.SetString(text)
	return nil
}
