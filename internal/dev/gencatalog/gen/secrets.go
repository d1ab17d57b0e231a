package gen

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// secretPaths returns the dotted path of every secret in the spec that a Get
// returns, in its read form or its replace form.
func secretPaths(get endpoint) ([]string, error) {
	read, errRead := get.doc.member(get.Responses["200"], "spec")
	form, errForm := get.doc.member(get.Responses["200"], "replace_form", "spec")
	if err := errors.Join(errRead, errForm); err != nil {
		return nil, err
	}
	if read == nil {
		return nil, errors.New("the response of Get has no spec")
	}
	finder := secretFinder{doc: get.doc}
	if err := errors.Join(finder.walk(read, nil, nil), finder.walk(form, nil, nil)); err != nil {
		return nil, err
	}
	slices.Sort(finder.paths)
	return slices.Compact(finder.paths), nil
}

type secretFinder struct {
	doc   *document
	paths []string
}

// walk records the secrets under s, which path leads to through the messages in above.
func (f *secretFinder) walk(s *schema, path, above []string) error {
	if s == nil {
		return nil
	}
	s, err := f.doc.resolve(s)
	if err != nil {
		return err
	}
	switch name := s.protoName(); {
	case name == "SecretType":
		f.paths = append(f.paths, strings.Join(path, "."))
		return nil
	case slices.Contains(above, name):
		// No finite list of paths could cover a secret inside it.
		return fmt.Errorf("%s contains itself", name)
	case name != "":
		above = append(above, name)
	}
	for name, member := range s.Properties {
		if err := f.walk(member, append(path, name), above); err != nil {
			return err
		}
	}
	return f.walk(s.Items, path, above)
}
