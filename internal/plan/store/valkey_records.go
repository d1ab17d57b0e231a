package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// mirrorPoll is how often a replica looks whether Valkey has lost its data.
const mirrorPoll = time.Second

// recordKeys are the records by id, the ids by time, and the revisions by id.
var recordKeys = []string{"records", "records:order", "records:revision"}

// Record implements [plan.Reader].
func (v *Valkey) Record(ctx context.Context, planID string) (*plan.Record, error) {
	return load(v.run(ctx, `return redis.call('HGET', KEYS[1], ARGV[1])`, recordKeys, planID), plan.DecodeRecord)
}

// RecordsSince implements [plan.Reader].
func (v *Valkey) RecordsSince(ctx context.Context, since time.Time) ([]*plan.Record, error) {
	const page = 200
	var records []*plan.Record
	var failure error
	for offset := 0; ; offset += page {
		texts, err := v.run(ctx, `
			local found = redis.call('ZRANGEBYSCORE', KEYS[2], ARGV[1], '+inf', 'LIMIT', ARGV[2], ARGV[3])
			for i, id in ipairs(found) do found[i] = redis.call('HGET', KEYS[1], id) or '' end
			return found`,
			recordKeys, since.UnixMilli(), offset, page).AsStrSlice()
		failure = cmp.Or(unavailable(err), failure)
		for _, text := range texts {
			r, err := plan.DecodeRecord([]byte(text))
			if failure = cmp.Or(failure, err); r != nil {
				records = append(records, r)
			}
		}
		if len(texts) < page {
			return newestFirst(records, since), failure
		}
	}
}

// PutRecord implements [plan.Store]. It never replaces a later revision.
func (v *Valkey) PutRecord(ctx context.Context, r *plan.Record) error {
	return unavailable(v.run(ctx, `
		if tonumber(redis.call('HGET', KEYS[3], ARGV[1]) or 0) > tonumber(ARGV[3]) then return 0 end
		redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
		redis.call('ZADD', KEYS[2], ARGV[4], ARGV[1])
		return redis.call('HSET', KEYS[3], ARGV[1], ARGV[3])`,
		recordKeys, r.PlanID, string(object.Encode(r)), r.Revision, r.Time.UnixMilli()).Error())
}

// DeleteRecord implements [plan.Store].
func (v *Valkey) DeleteRecord(ctx context.Context, planID string) error {
	return unavailable(v.run(ctx, `
		redis.call('ZREM', KEYS[2], ARGV[1])
		redis.call('HDEL', KEYS[3], ARGV[1])
		return redis.call('HDEL', KEYS[1], ARGV[1])`, recordKeys, planID).Error())
}

// mirror exchanges records with a replica's folder, until Close: now, and whenever
// Valkey has forgotten that it did.
func (v *Valkey) mirror(files folder) {
	mark := []string{"mirrored:" + rand.Text()}
	// The mark is set first, so that a loss during an exchange is noticed too.
	const renew = `local was = redis.call('EXISTS', KEYS[1]); redis.call('SET', KEYS[1], 1, 'EX', 3600); return was`
	v.background.Go(func() {
		for tick, due := time.Tick(mirrorPoll), true; ; {
			if remembered, err := v.run(v.open, renew, mark).AsBool(); err == nil && (due || !remembered) {
				err = v.exchange(files)
				// A damaged record would be no better next time.
				if due = fault.Is(err, fault.StateUnavailable); err != nil && v.open.Err() == nil {
					v.log.Warn("not every revert record could be copied between Valkey and the disk", "error", err)
				}
			}
			select {
			case <-tick:
			case <-v.open.Done():
				return
			}
		}
	})
}

// exchange gives each side the records that only the other has.
func (v *Valkey) exchange(files folder) error {
	own, ownErr := files.writtenSince(time.Time{})
	//guard:valkey-restored range own => range own[:0]
	for _, r := range own {
		if err := v.PutRecord(v.open, r); err != nil {
			return err
		}
	}
	theirs, theirErr := v.RecordsSince(v.open, time.Time{})
	for _, r := range theirs {
		if known, err := files.get(r.PlanID); known == nil && err == nil {
			theirErr = cmp.Or(files.put(r), theirErr)
		}
	}
	return cmp.Or(theirErr, ownErr)
}
