package store

import (
	"context"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
)

// entryKeys returns the two keys of a kind of entry: a hash of the entries by id, and a sorted
// set of their ids by when they expire.
func entryKeys(kind string) []string { return []string{"notes:" + kind, "notes:" + kind + ":ends"} }

// pruneEntries starts every script, so that none sees an entry that has expired.
const pruneEntries = `
	local function drop(id) redis.call('HDEL', KEYS[1], id); redis.call('ZREM', KEYS[2], id) end
	for _, id in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], 0, now)) do drop(id) end
`

// bytesOf returns nil if there is no such value.
func bytesOf(result valkey.ValkeyResult) ([]byte, error) {
	data, err := result.AsBytes()
	if valkey.IsValkeyNil(err) {
		return nil, nil
	}
	return data, unavailable(err)
}

// PutEntry implements [expiring.Store].
func (v *Valkey) PutEntry(ctx context.Context, kind, id string, data []byte, until time.Time) error {
	return unavailable(v.run(ctx, pruneEntries+`
		if redis.call('ZCARD', KEYS[2]) >= tonumber(ARGV[4]) then drop(redis.call('ZRANGE', KEYS[2], 0, 0)[1]) end
		redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
		return redis.call('ZADD', KEYS[2], now + ARGV[3], ARGV[1])`,
		entryKeys(kind), id, string(data), time.Until(until).Milliseconds(), expiring.MaxPerKind).Error())
}

// Entry implements [expiring.Store].
func (v *Valkey) Entry(ctx context.Context, kind, id string) ([]byte, error) {
	return bytesOf(v.run(ctx, pruneEntries+`return redis.call('HGET', KEYS[1], ARGV[1])`, entryKeys(kind), id))
}

// TakeEntry implements [expiring.Store].
func (v *Valkey) TakeEntry(ctx context.Context, kind, id string) ([]byte, error) {
	return bytesOf(v.run(ctx, pruneEntries+`local data = redis.call('HGET', KEYS[1], ARGV[1]); drop(ARGV[1]); return data`, entryKeys(kind), id))
}

// EntryIDs implements [expiring.Store].
func (v *Valkey) EntryIDs(ctx context.Context, kind string) ([]string, error) {
	ids, err := v.run(ctx, pruneEntries+`return redis.call('ZRANGE', KEYS[2], 0, -1)`, entryKeys(kind)).AsStrSlice()
	return ids, unavailable(err)
}
