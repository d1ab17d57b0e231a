package passkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// FormatVersion is the version of the stored form of the passkeys.
const FormatVersion = 1

// A book is the stored form: every account, and what it takes to tell an older book
// or a stranger from the true one. The zero book is a store that nobody has used.
type book struct {
	Version int `json:"format_version"`
	// Lineage is the same for all revisions of one book.
	Lineage  string `json:"lineage"`
	Revision int    `json:"revision"`
	// Restored is when the operator last put the book in place of a lost one.
	Restored time.Time `json:"restored,omitzero"`
	// Lost marks a book without accounts that stands for this revision, so that a replica
	// that never saw it does not take the store for unused.
	Lost     bool               `json:"lost,omitempty"`
	Accounts map[string]Account `json:"accounts"`
}

// follows reports whether b holds all that was done to an earlier book, or replaces it
// by the operator's word.
func (b book) follows(earlier book) bool {
	if b.Lineage == earlier.Lineage {
		//guard:passkeys-rolled-back b.Revision >= earlier.Revision => true
		return b.Revision >= earlier.Revision
	}
	//guard:passkeys-emptied earlier.Lineage == "" => true
	return earlier.Lineage == "" || b.Restored.After(earlier.Restored)
}

// A stored book keeps its bytes, for [Slot.Swap].
type stored struct {
	book
	raw []byte
}

var errLost = fault.New(fault.StateUnavailable, "the store of passkeys is empty or older than it was, so nobody can tell who has one").
	Then("nothing was written; the server's operator can run `f5xc-waap-mcp passkey restore`")

var errDamaged = errors.New("it is damaged")

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New(fault.StateUnavailable, "the store of passkeys cannot be used").
		Then("nothing was written; try again later, or ask the server's operator").Because(cause)
}

func load(ctx context.Context, slot Slot) (s stored, err error) {
	if s.raw, err = slot.Load(ctx); err != nil || s.raw == nil {
		return s, unavailable(err)
	}
	switch err := object.Decode(s.raw, &s.book); {
	case s.Version > FormatVersion:
		return s, unavailable(fmt.Errorf("it has format version %d, and this server reads up to version %d", s.Version, FormatVersion))
	case err != nil || s.Version < 1 || s.Lineage == "":
		return stored{raw: s.raw}, unavailable(errors.Join(errDamaged, err))
	}
	return s, nil
}

// read returns the book, provided that it follows this server's copy, which it brings
// up to date. The copy is never put back unasked: it may lack a removal.
func (r *Registry) read(ctx context.Context) (stored, error) {
	// The copy first. It is written last, so it cannot be ahead of a book that is read after it.
	known, err := load(ctx, r.copy)
	if err != nil {
		return stored{}, err
	}
	//guard:passkeys-remembered seen != nil => false
	if seen := r.seen.Load(); seen != nil && known.raw == nil {
		known.book = *seen
	}
	current, err := load(ctx, r.primary)
	switch {
	case err != nil:
		return stored{}, err
	case !current.follows(known.book):
		//guard:passkeys-marked-lost !current.Lost || current.Lineage == known.Lineage => false
		if !current.Lost || current.Lineage == known.Lineage {
			mark := known.book
			mark.Lost, mark.Accounts = true, nil
			_, _ = r.primary.Swap(ctx, current.raw, object.Encode(mark)) // the next read tries again
		}
		return stored{}, errLost
	case current.Lost:
		return stored{}, errLost
	case string(current.raw) != string(known.raw):
		_, err = r.copy.Swap(ctx, known.raw, current.raw)
	}
	seen := current.book
	seen.Accounts = nil
	r.seen.Store(&seen)
	return current, unavailable(err)
}

// update stores what change makes of the accounts. If record is set, nothing is stored
// before it has succeeded.
func (r *Registry) update(ctx context.Context, change func(map[string]Account) error, record func() error) error {
	for {
		current, err := r.read(ctx)
		if err != nil {
			return err
		}
		next := current.book
		next.Version, next.Lineage, next.Revision = FormatVersion, cmp.Or(next.Lineage, rand.Text()), next.Revision+1
		if next.Accounts == nil {
			next.Accounts = map[string]Account{}
		}
		if err := change(next.Accounts); err != nil {
			return err
		}
		if record != nil {
			if err := record(); err != nil {
				return err
			}
			record = nil
		}
		if swapped, err := r.primary.Swap(ctx, current.raw, object.Encode(next)); err != nil {
			return unavailable(err)
		} else if swapped {
			_, err = r.read(ctx) // for the copy
			return err
		}
	}
}

// Restore is the operator's answer to a lost or damaged store. It puts this server's
// copy in its place, or with afresh an empty book, and tells record how many users that has.
func (r *Registry) Restore(ctx context.Context, afresh bool, record func(users int) error) error {
	if _, err := r.read(ctx); err == nil {
		return fault.New(fault.NoChange, "the store of passkeys is whole").Then("nothing needs restoring")
	}
	known, knownErr := load(ctx, r.copy)
	current, currentErr := load(ctx, r.primary)
	for _, err := range []error{knownErr, currentErr} {
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
	}
	next := known.book
	switch {
	case afresh:
		next = book{Version: FormatVersion, Lineage: rand.Text()}
	case knownErr != nil && current.Lineage != "" && !current.Lost:
		next = current.book // it is the copy that is damaged
	//guard:passkeys-newest-copy known.Revision < current.Revision => false
	case known.Lineage == "", known.Lineage == current.Lineage && known.Revision < current.Revision:
		return fault.New(fault.StateUnavailable, "this server does not have the latest copy of the passkeys").
			Then("run this on another replica; if none has it, add --empty, and everyone enrols again")
	}
	next.Restored = time.Now().UTC()
	if err := record(len(next.Accounts)); err != nil {
		return err
	}
	if swapped, err := r.primary.Swap(ctx, current.raw, object.Encode(next)); err != nil || !swapped {
		return unavailable(cmp.Or(err, errors.New("it changed meanwhile")))
	}
	_, err := r.copy.Swap(ctx, known.raw, object.Encode(next))
	return unavailable(err)
}
