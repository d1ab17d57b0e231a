package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A folder keeps each revert record in a file. Like audit files, they never expire.
type folder string

var recordFile = regexp.MustCompile(`^plan_\w+\.json`)

func openFolder(dir string) (folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky != 0 {
		return "", fmt.Errorf("%s is shared with other users, and cannot be made private; name a folder inside it", dir)
	}
	err := os.Chmod(dir, 0o700) //nolint:gosec // a directory needs its search bit
	return folder(dir), errors.Join(err, disk.MakePrivate(dir, recordFile.MatchString))
}

func (f folder) path(planID string) string { return filepath.Join(string(f), planID+".json") }

func (f folder) get(planID string) (*plan.Record, error) {
	// The id comes from the caller, and must not lead to another file.
	if !plan.ValidID(planID) {
		return nil, nil
	}
	data, err := os.ReadFile(f.path(planID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, unavailable(err)
	}
	return plan.DecodeRecord(data)
}

func (f folder) put(r *plan.Record) error {
	if !plan.ValidID(r.PlanID) {
		return unavailable(errors.New("a record has no valid plan id"))
	}
	return unavailable(disk.Replace(f.path(r.PlanID), object.Encode(r)))
}

// writtenSince opens only the files that are new enough to be of interest.
func (f folder) writtenSince(since time.Time) (records []*plan.Record, failure error) {
	const coarseClock = 2 * time.Second // of some file systems
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unavailable(err)
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Add(coarseClock).Before(since) {
			continue
		}
		r, err := f.get(strings.TrimSuffix(entry.Name(), ".json"))
		if failure = cmp.Or(failure, err); r != nil {
			records = append(records, r)
		}
	}
	return records, failure
}

// WithDir returns inner with its revert records in dir, where they outlive the process.
// A [Valkey] keeps a copy for the other replicas, which is restored if it loses it.
func WithDir(inner plan.Store, dir string) (plan.Store, error) {
	files, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	shared, _ := inner.(*Valkey)
	if shared != nil {
		shared.mirror(files)
	}
	return dirStore{inner, files, shared}, nil
}

type dirStore struct {
	plan.Store
	files folder
	// shared is nil unless there are other replicas.
	shared *Valkey
}

func (d dirStore) Record(ctx context.Context, planID string) (*plan.Record, error) {
	own, err := d.files.get(planID)
	if d.shared == nil {
		return own, err
	}
	// Another replica may have reverted it since.
	theirs, sharedErr := d.shared.Record(ctx, planID)
	if theirs != nil && (own == nil || theirs.Revision > own.Revision) {
		return theirs, nil
	}
	return own, cmp.Or(err, sharedErr)
}

func (d dirStore) RecordsSince(ctx context.Context, since time.Time) ([]*plan.Record, error) {
	records, err := d.files.writtenSince(since)
	if d.shared != nil {
		theirs, sharedErr := d.shared.RecordsSince(ctx, since)
		records, err = append(records, theirs...), cmp.Or(err, sharedErr)
	}
	return newestFirst(records, since), err
}

func (d dirStore) PutRecord(ctx context.Context, r *plan.Record) error {
	if err := d.files.put(r); err != nil || d.shared == nil {
		return err
	}
	return d.shared.PutRecord(ctx, r)
}

func (d dirStore) DeleteRecord(ctx context.Context, planID string) error {
	return errors.Join(unavailable(os.RemoveAll(d.files.path(planID))), d.Store.DeleteRecord(ctx, planID))
}

// newestFirst keeps the latest revision of each record that is not older than since.
func newestFirst(records []*plan.Record, since time.Time) []*plan.Record {
	records = slices.DeleteFunc(records, func(r *plan.Record) bool { return r.Time.Before(since) })
	slices.SortStableFunc(records, func(a, b *plan.Record) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.PlanID, b.PlanID), cmp.Compare(b.Revision, a.Revision))
	})
	return slices.CompactFunc(records, func(a, b *plan.Record) bool { return a.PlanID == b.PlanID })
}
