package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Local keeps plans, states and locks in a folder, for a server that has no Valkey. They
// survive a restart, and the servers of one computer can share them. The folder has:
//
//	open/OWNER/ID.json  each open plan, under a digest of its owner
//	states/ID.json      each state
//	locks/NAME          a file for each lock, which the system frees when its holder dies
type Local struct {
	// Store keeps the revert records.
	plan.Store
	dir string
	// prunedAt is when old files were last deleted, in Unix seconds.
	prunedAt atomic.Int64
}

// NewLocal returns a store that keeps its revert records in records, and all else in dir.
func NewLocal(records plan.Store, dir string) *Local { return &Local{Store: records, dir: dir} }

// fileName turns any text into a name that every file system takes.
func fileName(text string) string { return object.Digest([]byte(text))[:32] }

func (l *Local) plansOf(owner string) string { return filepath.Join(l.dir, "open", fileName(owner)) }

func (l *Local) statePath(id string) string { return filepath.Join(l.dir, "states", id+".json") }

var errBadID = errors.New("the plan's id is not valid")

// Add implements [plan.Store].
func (l *Local) Add(ctx context.Context, p *plan.Plan) error {
	if !plan.ValidID(p.ID) {
		return unavailable(errBadID)
	}
	return l.exclusively(ctx, func() error {
		l.pruneDaily()
		open, err := l.countOpen(p.Owner)
		if err != nil {
			return unavailable(err)
		}
		if open >= maxPlansPerUser {
			return errTooManyPlans
		}
		return unavailable(disk.Replace(filepath.Join(l.plansOf(p.Owner), p.ID+".json"), object.Encode(p)))
	})
}

// countOpen returns how many open plans a user has, and deletes those that have expired.
func (l *Local) countOpen(owner string) (int, error) {
	entries, err := readDir(l.plansOf(owner))
	open := 0
	for _, entry := range entries {
		path := filepath.Join(l.plansOf(owner), entry.Name())
		var head struct {
			Expires time.Time `json:"expires"`
		}
		data, _ := readFile(path)
		if object.Decode(data, &head) == nil && time.Now().Before(head.Expires) {
			open++
		} else {
			_ = os.Remove(path) // if this fails, the file only wastes space
		}
	}
	return open, err
}

// Plan implements [plan.Reader].
func (l *Local) Plan(_ context.Context, id string) (*plan.Plan, error) {
	if !plan.ValidID(id) {
		return nil, nil
	}
	paths, err := fs.Glob(os.DirFS(l.dir), "open/*/"+id+".json")
	if err != nil || len(paths) == 0 {
		return nil, unavailable(err)
	}
	data, err := readFile(filepath.Join(l.dir, paths[0]))
	if err != nil {
		return nil, unavailable(err)
	}
	p, err := decodePlan(data)
	if p == nil || time.Now().After(p.Expires) {
		return nil, err
	}
	return p, err
}

// Remove implements [plan.Store].
func (l *Local) Remove(_ context.Context, owner, id string) error {
	if !plan.ValidID(id) {
		return unavailable(errBadID)
	}
	return unavailable(os.RemoveAll(filepath.Join(l.plansOf(owner), id+".json")))
}

// State implements [plan.Reader].
func (l *Local) State(_ context.Context, id string) (*plan.State, error) {
	if !plan.ValidID(id) {
		return nil, nil
	}
	data, err := readFile(l.statePath(id))
	if err != nil || data == nil {
		return nil, unavailable(err)
	}
	return plan.DecodeState(data)
}

// SwapState implements [plan.Store].
func (l *Local) SwapState(ctx context.Context, s *plan.State) (swapped bool, err error) {
	if !plan.ValidID(s.PlanID) {
		return false, unavailable(errBadID)
	}
	err = l.exclusively(ctx, func() error {
		stored, err := l.State(ctx, s.PlanID)
		if err != nil || (stored != nil && stored.Revision != s.Revision-1) {
			return err
		}
		err = disk.Replace(l.statePath(s.PlanID), object.Encode(s))
		swapped = err == nil
		return unavailable(err)
	})
	return swapped, err
}

// StatesChangedSince implements [plan.Store].
func (l *Local) StatesChangedSince(_ context.Context, since time.Time) ([]string, error) {
	entries, err := readDir(filepath.Join(l.dir, "states"))
	changed := map[string]time.Time{}
	for _, entry := range entries {
		id := strings.TrimSuffix(entry.Name(), ".json")
		info, err := entry.Info()
		if err == nil && plan.ValidID(id) {
			changed[id] = info.ModTime()
		}
	}
	return latestFirst(changed, since), unavailable(err)
}

// TryLock implements [plan.Store].
func (l *Local) TryLock(ctx context.Context, names ...string) (plan.Lock, error) {
	var held fileLocks
	err := l.exclusively(ctx, func() error {
		for _, name := range names {
			file := flock.New(filepath.Join(l.dir, "locks", fileName(name)))
			locked, err := file.TryLock()
			if !locked {
				return unavailable(err)
			}
			held = append(held, file)
			now := time.Now()
			if err := os.Chtimes(file.Path(), now, now); err != nil { // so that it is not pruned
				return unavailable(err)
			}
		}
		return nil
	})
	if err != nil || len(held) < len(names) {
		held.Release()
		return nil, err
	}
	return held, nil
}

type fileLocks []*flock.Flock

// Renew has nothing to do: a file lock has no lease.
func (fileLocks) Renew(context.Context) error { return nil }

func (files fileLocks) Release() {
	for _, file := range files {
		_ = file.Unlock() // if this fails, the lock ends with the process
	}
}

// exclusively runs change while no other call or process changes the folder.
func (l *Local) exclusively(ctx context.Context, change func() error) error {
	const (
		timeout = 10 * time.Second
		poll    = 2 * time.Millisecond
	)
	if err := os.MkdirAll(filepath.Join(l.dir, "locks"), 0o700); err != nil {
		return unavailable(err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	folder := flock.New(filepath.Join(l.dir, "folder.lock"))
	if _, err := folder.TryLockContext(ctx, poll); err != nil {
		return unavailable(err)
	}
	defer fileLocks{folder}.Release()
	return change()
}

// pruneDaily deletes the files that have not been written for [stateLifetime].
func (l *Local) pruneDaily() {
	if time.Since(time.Unix(l.prunedAt.Load(), 0)) < 24*time.Hour {
		return
	}
	l.prunedAt.Store(time.Now().Unix())
	root := os.DirFS(l.dir)
	for _, pattern := range []string{"open/*/*", "states/*", "locks/*"} {
		paths, _ := fs.Glob(root, pattern)
		for _, path := range paths {
			info, err := fs.Stat(root, path)
			if err == nil && time.Since(info.ModTime()) > stateLifetime {
				_ = os.Remove(filepath.Join(l.dir, path)) // if this fails, tomorrow's pruning tries again
			}
		}
	}
}

// readFile returns nil if there is no such file.
func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Clean(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// readDir returns nil if there is no such folder.
func readDir(path string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}
