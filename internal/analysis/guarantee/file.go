package guarantee

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
)

// The limits of a file.
const (
	MaxBytes      = 256 << 10
	MaxGuarantees = 500
	maxName       = 200
)

// A File is the path of a team's guarantees, or empty if it has none.
type File string

// Load reads the file as it is now, so an edit needs no restart. Its error gives the
// line and the cause, and never a header's value or the path.
func (f File) Load() ([]Guarantee, error) {
	if f == "" {
		return nil, nil
	}
	all, err := f.read()
	if err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err
		}
		return nil, fault.New(fault.GuaranteesUnavailable, "the guarantees file cannot be used: %v", err).Then("have it corrected, and try again")
	}
	return all, nil
}

func (f File) read() ([]Guarantee, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("it is over %d KiB", MaxBytes>>10)
	}
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	return parseFile(strings.ReplaceAll(string(text), "\u00A0", " ")) // as pasted from a web page
}

// parseFile reads every document: to stop at the first would drop guarantees unseen.
func parseFile(text string) (all []Guarantee, _ error) {
	if i := strings.IndexAny(text, "\uFFFD\x00"); i >= 0 {
		return nil, fmt.Errorf("line %d: a character is not UTF-8; save the file as UTF-8", 1+strings.Count(text[:i], "\n"))
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(text, err)
		}
		entries, err := entriesOf(document.Content[0])
		if err != nil {
			return nil, err
		}
		if len(all)+len(entries) > MaxGuarantees {
			return nil, fmt.Errorf("it has more than %d guarantees", MaxGuarantees)
		}
		for _, entry := range entries {
			g, err := parseEntry(entry)
			if err != nil {
				return nil, err
			}
			i := slices.IndexFunc(all, func(other Guarantee) bool { return strings.EqualFold(other.Name, g.Name) })
			if i >= 0 {
				return nil, errorAt(entry, "the guarantee at line %d has the same name", all[i].Line)
			}
			all = append(all, g)
		}
	}
	if len(all) == 0 { // for example, it was read while an editor was saving it
		return nil, errors.New("it lists no guarantees")
	}
	return all, nil
}

func entriesOf(document *yaml.Node) ([]*yaml.Node, error) {
	top, err := membersOf(document, "the file", "guarantees")
	list := top["guarantees"]
	if err != nil || list == nil {
		return nil, err
	}
	if list.Kind != yaml.SequenceNode {
		return nil, errorAt(list, "guarantees must be a list, with a dash before each")
	}
	return list.Content, nil
}

func parseEntry(entry *yaml.Node) (g Guarantee, _ error) {
	keys := []string{"name", "request", "expect"}
	m, err := membersOf(entry, "a guarantee", keys...)
	if err != nil {
		return g, err
	}
	for _, key := range keys {
		if m[key] == nil {
			return g, errorAt(entry, "the guarantee has no %s", key)
		}
	}
	var expect string
	if err := m.readTexts(map[string]*string{"name": &g.Name, "expect": &expect}); err != nil {
		return g, err
	}
	g.Name = strings.Join(strings.Fields(g.Name), " ")
	g.Line = entry.Line
	g.Expect = Expectation(strings.ToLower(expect))
	if utf8.RuneCountInString(g.Name) > maxName {
		return g, errorAt(m["name"], "name is over %d characters", maxName)
	}
	if !slices.Contains([]Expectation{Allowed, Blocked, Inspected}, g.Expect) {
		return g, errorAt(m["expect"], "expect must be allowed, blocked or inspected")
	}
	return g, g.parseRequest(m["request"])
}

func (g *Guarantee) parseRequest(request *yaml.Node) error {
	m, err := membersOf(request, "request", "url", "method", "ip", "country", "asn", "ja4", "headers", "namespace", "load_balancer")
	if err != nil {
		return err
	}
	var d trace.Described
	err = m.readTexts(map[string]*string{
		"url": &d.URL, "method": &d.Method, "ip": &d.IP, "country": &d.Country, "asn": &d.ASN, "ja4": &d.JA4,
		"namespace": &g.namespace, "load_balancer": &g.loadBalancer,
	})
	if err != nil {
		return err
	}
	d.Headers, err = headerLines(m["headers"])
	if err != nil {
		return err
	}
	d.URL = parse.Refang(d.URL)
	g.request, err = d.Request()
	if err != nil {
		return errorAt(request, "%s; %s", fault.From(err).What, fault.From(err).Next)
	}
	g.namespace, g.loadBalancer = tenant.CutNamespace(strings.ToLower(g.namespace), strings.ToLower(g.loadBalancer))
	return nil
}

// headerLines takes a list of "Name: value". Without its quotes, YAML reads such an item
// as a mapping, so those count too.
func headerLines(headers *yaml.Node) (lines []string, _ error) {
	if headers == nil {
		return nil, nil
	}
	items := []*yaml.Node{headers}
	if headers.Kind == yaml.SequenceNode {
		items = headers.Content
	}
	for _, item := range items {
		item = followAlias(item)
		switch item.Kind {
		case yaml.ScalarNode:
			lines = append(lines, item.Value)
		case yaml.MappingNode:
			for pair := range slices.Chunk(item.Content, 2) {
				name := followAlias(pair[0])
				value := followAlias(pair[1])
				if value.Kind != yaml.ScalarNode {
					return nil, errorAt(value, "a header's value must be text; put it in quotes")
				}
				lines = append(lines, name.Value+": "+value.Value)
			}
		default:
			return nil, errorAt(item, `headers must be a list of "Name: value"`)
		}
	}
	return lines, nil
}
