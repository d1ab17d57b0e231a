package store

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// WithDir returns inner with its revert records in dir, where they outlive the process.
// If inner is a [Valkey], the records pass through it to the folder of every other replica,
// so that none is lost with Valkey's data or with a replica.
func WithDir(inner plan.Store, dir string) (plan.Store, error) {
	files, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	d := dirStore{Store: inner, files: files}
	if shared, ok := inner.(*Valkey); ok {
		d.shared = shared
		d.mirror = startMirror(shared, files)
	}
	return d, nil
}

type dirStore struct {
	plan.Store
	files *folder
	// shared and mirror are nil unless there are other replicas.
	shared *Valkey
	mirror *mirror
}

func (d dirStore) Record(ctx context.Context, planID string) (*plan.Record, error) {
	localCopy, err := d.files.get(planID)
	if d.shared == nil {
		return localCopy, err
	}
	// Another replica may have reverted it a moment ago.
	sharedCopy, sharedErr := d.shared.Record(ctx, planID)
	if sharedCopy != nil && (localCopy == nil || sharedCopy.Revision > localCopy.Revision) {
		return sharedCopy, nil
	}
	return localCopy, cmp.Or(err, sharedErr)
}

func (d dirStore) Records(ctx context.Context, q plan.RecordQuery) iter.Seq2[*plan.Record, error] {
	return func(yield func(*plan.Record, error) bool) {
		if d.mirror != nil {
			err := d.mirror.pull(ctx)
			if err != nil && !yield(nil, err) {
				return
			}
		}
		d.files.search(ctx, q)(yield)
	}
}

func (d dirStore) PutRecord(ctx context.Context, r *plan.Record) error {
	err := d.files.put(r)
	if err != nil || d.shared == nil {
		return err
	}
	return d.mirror.publish(ctx, r)
}

func (d dirStore) DeleteRecord(ctx context.Context, planID string) error {
	return errors.Join(d.files.remove(planID), d.Store.DeleteRecord(ctx, planID))
}
