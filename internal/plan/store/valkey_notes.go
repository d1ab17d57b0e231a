package store

import (
	"context"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/notes"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
)

// noteKeys are a kind's notes by id, and their ids by when they expire.
func noteKeys(kind string) []string { return []string{"notes:" + kind, "notes:" + kind + ":ends"} }

// pruneNotes starts every script, so that none sees a note that has expired.
const pruneNotes = `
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

// PutNote implements [notes.Store].
func (v *Valkey) PutNote(ctx context.Context, kind, id string, data []byte, until time.Time) error {
	return unavailable(v.run(ctx, pruneNotes+`
		if redis.call('ZCARD', KEYS[2]) >= tonumber(ARGV[4]) then drop(redis.call('ZRANGE', KEYS[2], 0, 0)[1]) end
		redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
		return redis.call('ZADD', KEYS[2], now + ARGV[3], ARGV[1])`,
		noteKeys(kind), id, string(data), time.Until(until).Milliseconds(), notes.MaxPerKind).Error())
}

// Note implements [notes.Store].
func (v *Valkey) Note(ctx context.Context, kind, id string) ([]byte, error) {
	return bytesOf(v.run(ctx, pruneNotes+`return redis.call('HGET', KEYS[1], ARGV[1])`, noteKeys(kind), id))
}

// TakeNote implements [notes.Store].
func (v *Valkey) TakeNote(ctx context.Context, kind, id string) ([]byte, error) {
	return bytesOf(v.run(ctx, pruneNotes+`local note = redis.call('HGET', KEYS[1], ARGV[1]); drop(ARGV[1]); return note`, noteKeys(kind), id))
}

// NoteIDs implements [notes.Store].
func (v *Valkey) NoteIDs(ctx context.Context, kind string) ([]string, error) {
	ids, err := v.run(ctx, pruneNotes+`return redis.call('ZRANGE', KEYS[2], 0, -1)`, noteKeys(kind)).AsStrSlice()
	return ids, unavailable(err)
}

// Passkeys is where the replicas keep the passkeys.
func (v *Valkey) Passkeys() passkey.Slot { return valkeySlot{v, []string{"passkeys"}} }

type valkeySlot struct {
	valkey *Valkey
	key    []string
}

func (s valkeySlot) Load(ctx context.Context) ([]byte, error) {
	return bytesOf(s.valkey.run(ctx, `return redis.call('GET', KEYS[1])`, s.key))
}

func (s valkeySlot) Swap(ctx context.Context, previous, next []byte) (bool, error) {
	return s.valkey.run(ctx, `
		if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
		redis.call('SET', KEYS[1], ARGV[2])
		return 1`, s.key, string(previous), string(next)).AsBool()
}
