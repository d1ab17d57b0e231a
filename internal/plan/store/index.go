package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An index is a folder that says which records mention a term, as the index of a book does.
// It has one file for each term, with a line for each record. Lines are only appended, so
// several processes can share it. It is made from the records alone: if it is deleted, the
// next start writes it again.
type index string

// A term is something that records are looked up by.
type term string

// everyRecord is the term that all records have.
const everyRecord term = "all"

func namespaceTerm(namespace string) term { return term("namespace " + namespace) }

func objectTerm(ref object.Ref) term { return term("object " + ref.String()) }

func ruleTerm(name string) term { return term("rule " + name) }

// termsOf returns the terms of a record, which may be nil.
func termsOf(r *plan.Record) map[term]bool {
	if r == nil {
		return nil
	}
	terms := map[term]bool{everyRecord: true}
	for _, step := range r.Steps {
		terms[namespaceTerm(step.Target.Namespace)] = true
		terms[objectTerm(step.Target)] = true
		for _, name := range step.RuleNames() {
			terms[ruleTerm(name)] = true
		}
	}
	return terms
}

// termsFor returns the terms to look up for a query. Every record that q selects has at least
// one of them. It prefers the terms that the fewest records have.
func termsFor(q plan.RecordQuery) []term {
	var terms []term
	switch {
	case q.Rule != "":
		terms = append(terms, ruleTerm(q.Rule))
	case len(q.Objects) > 0:
		for _, ref := range q.Objects {
			terms = append(terms, objectTerm(ref))
		}
	case len(q.Namespaces) > 0:
		for _, namespace := range q.Namespaces {
			terms = append(terms, namespaceTerm(namespace))
		}
	default:
		terms = append(terms, everyRecord)
	}
	return terms
}

// An indexEntry names a record, and says when its plan was applied.
type indexEntry struct {
	unixMilli int64
	planID    string
}

// An indexBatch holds the lines that are to be added to each term's file.
type indexBatch map[term][]byte

// add lists r under the terms that its previous revision, which may be nil, did not have.
func (b indexBatch) add(r, previous *plan.Record) {
	listed := termsOf(previous)
	for t := range termsOf(r) {
		if !listed[t] {
			// The newline comes first, so that a line that a crash cut short spoils no other.
			b[t] = fmt.Appendf(b[t], "\n%d %s", r.Time.UnixMilli(), r.PlanID)
		}
	}
}

// path returns the file of a term. Its name is a hash, since a term may hold any character.
func (x index) path(t term) string {
	return filepath.Join(string(x), object.Digest([]byte(t))[:32])
}

// write adds a batch. It writes everyRecord last, so a record that is listed there is
// listed under all of its terms.
func (x index) write(batch indexBatch) error {
	for t, lines := range batch {
		if t == everyRecord {
			continue
		}
		if err := disk.Append(x.path(t), lines); err != nil {
			return err
		}
	}
	if lines := batch[everyRecord]; lines != nil {
		return disk.Append(x.path(everyRecord), lines)
	}
	return nil
}

// find returns the entries of the records that q may select, in no order.
func (x index) find(q plan.RecordQuery) ([]indexEntry, error) {
	found := map[indexEntry]bool{}
	for _, t := range termsFor(q) {
		text, err := os.ReadFile(x.path(t))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.SplitSeq(string(text), "\n") {
			when, planID, _ := strings.Cut(line, " ")
			unixMilli, err := strconv.ParseInt(when, 10, 64)
			if err == nil && mayCover(q, unixMilli) {
				found[indexEntry{unixMilli: unixMilli, planID: planID}] = true
			}
		}
	}
	return slices.Collect(maps.Keys(found)), nil
}

// mayCover reports whether any moment of a millisecond is within the query's time.
func mayCover(q plan.RecordQuery, unixMilli int64) bool {
	q.Since = q.Since.Truncate(time.Millisecond)
	return q.Covers(time.UnixMilli(unixMilli))
}

// searchAmong implements [plan.Reader.Records] for a store that can get one record, and
// can list candidates among which are all the records that q selects.
func searchAmong(ctx context.Context, q plan.RecordQuery, get func(planID string) (*plan.Record, error), candidates func() ([]indexEntry, error)) iter.Seq2[*plan.Record, error] {
	return func(yield func(*plan.Record, error) bool) {
		ids, err := newestIDs(q, candidates)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, id := range ids {
			if ctx.Err() != nil {
				yield(nil, unavailable(ctx.Err()))
				return
			}
			record, err := get(id)
			if record != nil {
				record = q.Select(record)
			}
			if record == nil && err == nil {
				continue
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// newestIDs returns each candidate of the query's time once, newest first.
func newestIDs(q plan.RecordQuery, candidates func() ([]indexEntry, error)) ([]string, error) {
	if q.PlanID != "" {
		return []string{q.PlanID}, nil
	}
	entries, err := candidates()
	slices.SortFunc(entries, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(b.unixMilli, a.unixMilli), cmp.Compare(a.planID, b.planID))
	})
	var ids []string
	seen := map[string]bool{}
	for _, entry := range entries {
		if mayCover(q, entry.unixMilli) && !seen[entry.planID] {
			seen[entry.planID] = true
			ids = append(ids, entry.planID)
		}
	}
	return ids, err
}
