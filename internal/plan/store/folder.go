package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A folder keeps each revert record in a file. Like audit files, they never expire.
type folder struct {
	dir   string
	index index
	// unreadable lists the files that could not be indexed when the folder was opened, by
	// the time they were written. Every search of that time tries them, and so reports them.
	unreadable []indexEntry
	// writing is held while a record is compared with its file and replaces it.
	writing sync.Mutex
}

var recordFile = regexp.MustCompile(`^plan_\w+\.json`)

func openFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err == nil && info.Mode()&fs.ModeSticky != 0 {
		return nil, fmt.Errorf("%s is shared with other users, and cannot be made private; name a folder inside it", dir)
	}
	f := &folder{dir: dir, index: index(filepath.Join(dir, "index"))}
	err = os.Chmod(dir, 0o700) //nolint:gosec // a directory needs its search bit
	return f, errors.Join(err, disk.MakePrivate(dir, recordFile.MatchString), f.completeIndex())
}

// completeIndex indexes the records that an earlier release wrote, or that the operator
// copied into the folder.
func (f *folder) completeIndex() error {
	ids, err := f.planIDs()
	if err != nil {
		return err
	}
	entries, err := f.index.find(plan.RecordQuery{})
	if err != nil {
		return err
	}
	indexed := map[string]bool{}
	for _, entry := range entries {
		indexed[entry.planID] = true
	}
	missing := indexBatch{}
	for _, id := range ids {
		if indexed[id] {
			continue
		}
		record, _ := f.get(id) // a search reports the error
		if record != nil {
			missing.add(record, nil)
			continue
		}
		info, err := os.Stat(f.path(id))
		if err == nil {
			f.unreadable = append(f.unreadable, indexEntry{unixMilli: info.ModTime().UnixMilli(), planID: id})
		}
	}
	return f.index.write(missing)
}

// planIDs lists the records in the folder.
func (f *folder) planIDs() ([]string, error) {
	files, err := os.ReadDir(f.dir)
	var ids []string
	for _, file := range files {
		id, isJSON := strings.CutSuffix(file.Name(), ".json")
		if isJSON && plan.ValidID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (f *folder) path(planID string) string { return filepath.Join(f.dir, planID+".json") }

// read returns a record as it is stored, or nil if there is none.
func (f *folder) read(planID string) ([]byte, error) {
	// The id comes from the caller, and must not lead to another file.
	if !plan.ValidID(planID) {
		return nil, nil
	}
	data, err := os.ReadFile(f.path(planID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, unavailable(err)
}

// get returns nil if there is no such record.
func (f *folder) get(planID string) (*plan.Record, error) {
	data, err := f.read(planID)
	if err != nil || data == nil {
		return nil, err
	}
	return plan.DecodeRecord(data)
}

// revision returns a record's revision without decoding its steps, or noRevision if the
// record is missing or damaged.
func (f *folder) revision(planID string) int {
	var head struct {
		Revision int `json:"revision"`
	}
	data, err := f.read(planID)
	if err != nil || object.Decode(data, &head) != nil {
		return noRevision
	}
	return head.Revision
}

// noRevision is lower than the revision of any record.
const noRevision = -1

// put stores a record, unless the folder has a later revision of it.
func (f *folder) put(r *plan.Record) error {
	if !plan.ValidID(r.PlanID) {
		return unavailable(errors.New("a record has no valid plan id"))
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	previous, _ := f.get(r.PlanID) // a damaged one is replaced
	if previous != nil && !previous.Time.Equal(r.Time) {
		previous = nil // it is the record of an earlier attempt at the plan
	}
	if previous != nil && previous.Revision > r.Revision {
		return nil
	}
	// The index first: an entry without its record is harmless, and the reverse is not.
	batch := indexBatch{}
	batch.add(r, previous)
	if err := f.index.write(batch); err != nil {
		return unavailable(err)
	}
	return unavailable(disk.Replace(f.path(r.PlanID), object.Encode(r)))
}

func (f *folder) remove(planID string) error {
	return unavailable(os.RemoveAll(f.path(planID)))
}

// search is [plan.Reader.Records]. It opens only the files that the index names.
func (f *folder) search(ctx context.Context, q plan.RecordQuery) iter.Seq2[*plan.Record, error] {
	return searchAmong(ctx, q, f.get, func() ([]indexEntry, error) {
		entries, err := f.index.find(q)
		return append(entries, f.unreadable...), unavailable(err)
	})
}
