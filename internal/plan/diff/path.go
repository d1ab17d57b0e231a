package diff

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Segment goes down to a member of an object, or to the named rule of a list.
type Segment struct {
	Key  string `json:"key"`
	Rule bool   `json:"rule,omitempty"`
}

// A Path leads from the root of a document to a value.
type Path []Segment

func (p Path) to(segment Segment) Path { return append(slices.Clip(p), segment) }

// Under reports whether p starts with the given members.
func (p Path) Under(keys ...string) bool {
	return len(p) >= len(keys) && slices.EqualFunc(p[:len(keys)], keys, func(s Segment, key string) bool { return s == Segment{Key: key} })
}

// Find returns the value at p.
func (p Path) Find(tree any) (value any, found bool) {
	for _, segment := range p {
		if segment.Rule {
			list, _ := tree.([]any)
			i := slices.IndexFunc(list, func(item any) bool { return object.RuleName(item) == segment.Key })
			if i < 0 {
				return nil, false
			}
			tree = list[i]
		} else {
			doc, _ := tree.(object.Doc)
			tree, found = doc[segment.Key]
			if !found {
				return nil, false
			}
		}
	}
	return tree, true
}

// parent returns the object that holds the member at p, or nil, and its key.
func (p Path) parent(doc object.Doc) (object.Doc, string) {
	value, _ := p[:len(p)-1].Find(doc)
	parent, _ := value.(object.Doc)
	return parent, p[len(p)-1].Key
}

// Keys returns the key of every segment.
func (p Path) Keys() []string {
	keys := make([]string, len(p))
	for i, segment := range p {
		keys[i] = segment.Key
	}
	return keys
}
