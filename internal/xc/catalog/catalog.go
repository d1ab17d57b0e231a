// Package catalog is all that the server knows about XC's API: the topics, the
// kinds, every operation with its path and whether it writes, where secrets
// sit, and what a valid spec looks like. No XC path exists outside it.
//
// The embedded file is read on first use.
package catalog

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// api has the operations and the secrets, and specs the schemas, which only a write needs.
var (
	api   = sync.OnceValue(load[data.API])
	specs = sync.OnceValue(load[data.Specs])
)

// load decodes one part of the embedded file. The file is in the binary, so an error is a bug.
func load[T any]() T {
	var part T
	if err := json.Unmarshal([]byte(data.Catalog), &part); err != nil {
		panic(fmt.Errorf("reading the embedded catalog: %w", err))
	}
	return part
}
