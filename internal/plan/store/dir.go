package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// dirStore also keeps each revert record in a file, which outlives the process
// and Valkey's memory. Like audit files, the server never expires them.
type dirStore struct {
	plan.Store
	dir string
}

var recordFile = regexp.MustCompile(`^plan_\w+\.json`)

// WithDir returns inner with a copy of its revert records in dir.
func WithDir(inner plan.Store, dir string) (plan.Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky != 0 {
		return nil, fmt.Errorf("%s is shared with other users, and cannot be made private; name a folder inside it", dir)
	}
	err := os.Chmod(dir, 0o700) //nolint:gosec // a directory needs its search bit
	return dirStore{inner, dir}, errors.Join(err, disk.MakePrivate(dir, recordFile))
}

func (d dirStore) path(planID string) string { return filepath.Join(d.dir, planID+".json") }

func (d dirStore) Record(ctx context.Context, planID string) (*plan.Record, error) {
	// The id comes from the caller, and must not lead to another file.
	if !plan.ValidID(planID) {
		return nil, nil
	}
	data, err := os.ReadFile(d.path(planID))
	if errors.Is(err, fs.ErrNotExist) {
		return d.Store.Record(ctx, planID)
	}
	if err != nil {
		return nil, unavailable(err)
	}
	return plan.DecodeRecord(data)
}

func (d dirStore) PutRecord(ctx context.Context, r *plan.Record) error {
	if err := disk.Replace(d.path(r.PlanID), object.Encode(r)); err != nil {
		return unavailable(err)
	}
	return d.Store.PutRecord(ctx, r)
}

func (d dirStore) DeleteRecord(ctx context.Context, planID string) error {
	return errors.Join(unavailable(os.RemoveAll(d.path(planID))), d.Store.DeleteRecord(ctx, planID))
}
