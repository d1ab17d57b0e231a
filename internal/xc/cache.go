package xc

import (
	"slices"
	"sync"
	"time"
)

const (
	cacheLifetime = 5 * time.Minute
	// maxCacheBytes and maxCacheEntries are for all users together. The oldest entries go first.
	maxCacheBytes   = 24 << 20
	maxCacheEntries = 512
)

// A resultCache holds long results between the calls that read their pages, so that XC is asked only once.
type resultCache struct {
	mu      sync.Mutex
	entries []*cacheEntry // oldest first
	bytes   int
}

type cacheEntry struct {
	key    cacheKey
	value  any
	bytes  int
	expiry *time.Timer
}

// A cacheKey includes the token, because what XC shows depends on its role.
type cacheKey struct {
	user tokenHash
	name string
}

func (r *Reader) cacheKey(name string) cacheKey {
	//guard:own-pages hashOf(r.token) => tokenHash{}
	return cacheKey{hashOf(r.token), name}
}

// Cache stores a result under a name for a few minutes, for Readers with the same token. bytes
// is its rough size. The value must not be changed afterwards.
func (r *Reader) Cache(name string, value any, bytes int) {
	cache := r.client.cache
	entry := &cacheEntry{key: r.cacheKey(name), value: value, bytes: bytes}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.drop(cache.index(entry.key))
	if bytes > maxCacheBytes {
		return
	}
	for cache.bytes+bytes > maxCacheBytes || len(cache.entries) == maxCacheEntries {
		const oldest = 0
		cache.drop(oldest)
	}
	entry.expiry = time.AfterFunc(cacheLifetime, func() {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.drop(slices.Index(cache.entries, entry))
	})
	cache.entries = append(cache.entries, entry)
	cache.bytes += bytes
}

// Cached returns what a Reader with the same token last cached under name, or nil.
func (r *Reader) Cached(name string) any {
	cache := r.client.cache
	cache.mu.Lock()
	defer cache.mu.Unlock()
	i := cache.index(r.cacheKey(name))
	if i < 0 {
		return nil
	}
	return cache.entries[i].value
}

func (c *resultCache) index(key cacheKey) int {
	return slices.IndexFunc(c.entries, func(entry *cacheEntry) bool { return entry.key == key })
}

// drop does nothing if i is negative.
func (c *resultCache) drop(i int) {
	if i < 0 {
		return
	}
	c.entries[i].expiry.Stop()
	c.bytes -= c.entries[i].bytes
	c.entries = slices.Delete(c.entries, i, i+1)
}
