package store

import (
	"context"
	"iter"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// recordKeys are, in order: the records by id; the ids by when the plan was applied; the
// revisions by id; and the change log, which has the ids by when the record was last put or deleted.
var recordKeys = []string{"records", "records:order", "records:revision", "records:feed"}

// announce defines the function that moves an id to the end of the change log. A position in the
// change log is Valkey's time in microseconds, so positions still grow after it has lost its data.
const announce = `
	local function announce(id)
		local last = redis.call('ZRANGE', KEYS[4], -1, -1, 'WITHSCORES')[2] or 0
		redis.call('ZADD', KEYS[4], string.format('%.0f', math.max(t[1] * 1000000 + t[2], last + 1)), id)
	end
`

// Record implements [plan.Reader].
func (v *Valkey) Record(ctx context.Context, planID string) (*plan.Record, error) {
	return load(v.run(ctx, `return redis.call('HGET', KEYS[1], ARGV[1])`, recordKeys, planID), plan.DecodeRecord)
}

// Records implements [plan.Reader]. It goes through the records of the query's time, one
// by one. A server that can write has a folder, and searches that by its index instead.
func (v *Valkey) Records(ctx context.Context, q plan.RecordQuery) iter.Seq2[*plan.Record, error] {
	get := func(planID string) (*plan.Record, error) { return v.Record(ctx, planID) }
	return searchAmong(ctx, q, get, func() ([]indexEntry, error) {
		const script = `return redis.call('ZRANGEBYSCORE', KEYS[2], ARGV[1], '+inf', 'WITHSCORES')`
		found, err := v.run(ctx, script, recordKeys, q.Since.UnixMilli()).AsZScores()
		var entries []indexEntry
		for _, one := range found {
			entries = append(entries, indexEntry{unixMilli: int64(one.Score), planID: one.Member})
		}
		return entries, unavailable(err)
	})
}

// PutRecord implements [plan.Store]. It never replaces a later revision.
func (v *Valkey) PutRecord(ctx context.Context, r *plan.Record) error {
	return unavailable(v.run(ctx, announce+`
		if tonumber(redis.call('HGET', KEYS[3], ARGV[1]) or 0) > tonumber(ARGV[3]) then return 0 end
		redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
		redis.call('ZADD', KEYS[2], ARGV[4], ARGV[1])
		redis.call('HSET', KEYS[3], ARGV[1], ARGV[3])
		announce(ARGV[1])
		return 1`,
		recordKeys, r.PlanID, string(object.Encode(r)), r.Revision, r.Time.UnixMilli()).Error())
}

// DeleteRecord implements [plan.Store].
func (v *Valkey) DeleteRecord(ctx context.Context, planID string) error {
	return unavailable(v.run(ctx, announce+`
		redis.call('ZREM', KEYS[2], ARGV[1])
		redis.call('HDEL', KEYS[3], ARGV[1])
		announce(ARGV[1])
		return redis.call('HDEL', KEYS[1], ARGV[1])`, recordKeys, planID).Error())
}

// recordRevision returns noRevision if Valkey does not have the record.
func (v *Valkey) recordRevision(ctx context.Context, planID string) (int, error) {
	const script = `return tonumber(redis.call('HGET', KEYS[3], ARGV[1]) or ARGV[2])`
	revision, err := v.run(ctx, script, recordKeys, planID, noRevision).AsInt64()
	return int(revision), unavailable(err)
}

// A changeLogEntry says that a record was put or deleted.
type changeLogEntry struct {
	position int64
	planID   string
}

// changesAfter returns the next entries of the change log, oldest first, or none at its end.
func (v *Valkey) changesAfter(ctx context.Context, position int64) ([]changeLogEntry, error) {
	const script = `return redis.call('ZRANGEBYSCORE', KEYS[4], '(' .. ARGV[1], '+inf', 'WITHSCORES', 'LIMIT', 0, 200)`
	found, err := v.run(ctx, script, recordKeys, position).AsZScores()
	var entries []changeLogEntry
	for _, one := range found {
		entries = append(entries, changeLogEntry{position: int64(one.Score), planID: one.Member})
	}
	return entries, unavailable(err)
}

// completeChangeLog adds to the change log the records that it lacks. Earlier releases
// stored records and kept no change log.
func (v *Valkey) completeChangeLog(ctx context.Context) error {
	return unavailable(v.run(ctx, announce+`
		for _, id in ipairs(redis.call('HKEYS', KEYS[1])) do
			if not redis.call('ZSCORE', KEYS[4], id) then announce(id) end
		end
		return 1`, recordKeys).Error())
}
