package tenant

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Paged returns the whole list of which a call shows one page. A first page always
// reads it. A later one, which has a cursor, gets the same list and the same gaps if
// the same token asked the same question in the last few minutes.
//
// question names the tool and every argument that read depends on. The list must
// marshal as JSON, and nobody may change it.
func Paged[T any](v *View, cursor string, question []any, read func() ([]T, error)) ([]T, error) {
	type cachedList struct {
		items []T
		gaps  []fault.Gap
	}
	key := string(object.Encode(question))
	earlier, isCached := v.XC.Cached(key).(cachedList)
	if isCached && cursor != "" {
		v.addGaps(earlier.gaps...)
		return earlier.items, nil
	}
	items, err := read()
	if err == nil {
		bytes := len(key)
		for _, item := range items {
			bytes += 2 * len(object.Encode(item)) // in memory, an item takes about twice its JSON
		}
		v.XC.Cache(key, cachedList{items, v.Incomplete()}, bytes)
	}
	return items, err
}
