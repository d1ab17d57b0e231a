// Package catalog is all that the server knows about XC's API: the topics, the
// kinds, every operation with its path and whether it writes, where secrets
// sit, and what a valid spec looks like. No XC path exists outside it.
//
// Nothing is parsed at start-up. Operations and secrets are read from the
// embedded file on first use, and the much larger schemas apart from them.
package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

var api = sync.OnceValue(func() (a data.API) {
	load(map[string]any{"ops": &a.Ops, "secrets": &a.Secrets})
	return a
})

var specs = sync.OnceValue(func() (s data.Specs) {
	load(map[string]any{"roots": &s.Roots, "schemas": &s.Schemas})
	return s
})

// load decodes the named members of the embedded file and reads no further
// than the last of them. The file is part of the binary, so a fault is a bug.
func load(sections map[string]any) {
	dec := json.NewDecoder(strings.NewReader(data.Catalog))
	_, err := dec.Token()
	for err == nil && len(sections) > 0 {
		var key json.Token
		if key, err = dec.Token(); err != nil {
			break
		}
		name, _ := key.(string)
		into, wanted := sections[name]
		if !wanted {
			into = new(json.RawMessage)
		}
		delete(sections, name)
		err = dec.Decode(into)
	}
	if err != nil {
		panic(fmt.Errorf("reading the embedded catalog: %w", err))
	}
}
