package passkey

import (
	"bytes"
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

// A document is the stored form: every account, and what is needed to tell an older or an
// unrelated document from the current one. The zero document is a store that nobody has used.
type document struct {
	Version int `json:"format_version"`
	// Lineage is a random id that all revisions of one document share.
	Lineage  string `json:"lineage"`
	Revision int    `json:"revision"`
	// Restored is when the operator last put the document in place of a lost one.
	Restored time.Time `json:"restored,omitzero"`
	// Lost marks a placeholder without accounts, which says that this revision was lost. With
	// it, a replica that has no copy does not mistake the store for an unused one.
	Lost     bool               `json:"lost,omitempty"`
	Accounts map[string]Account `json:"accounts"`
}

// follows reports whether d is an earlier document or a later revision of it, or was put in
// its place by the operator.
func (d document) follows(earlier document) bool {
	if d.Lineage == earlier.Lineage {
		//guard:passkeys-rolled-back d.Revision >= earlier.Revision => true
		return d.Revision >= earlier.Revision
	}
	//guard:passkeys-emptied earlier.Lineage == "" => true
	return earlier.Lineage == "" || d.Restored.After(earlier.Restored)
}

// A loaded document keeps its bytes, for [Slot.Swap].
type loaded struct {
	document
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

func load(ctx context.Context, slot Slot) (loaded, error) {
	raw, err := slot.Load(ctx)
	if err != nil || raw == nil {
		return loaded{}, unavailable(err)
	}
	d := loaded{raw: raw}
	err = object.Decode(raw, &d.document)
	switch {
	case d.Version > FormatVersion:
		return d, unavailable(fmt.Errorf("it has format version %d, and this server reads up to version %d", d.Version, FormatVersion))
	case err != nil || d.Version < 1 || d.Lineage == "":
		return loaded{raw: raw}, unavailable(errors.Join(errDamaged, err))
	}
	return d, nil
}

// read returns the primary document, provided that it follows this server's copy, and brings
// the copy up to date. It never puts the copy back by itself, since that may lack a removal.
func (r *Registry) read(ctx context.Context) (loaded, error) {
	// The copy first. It is written last, so it cannot be ahead of a primary that is read after it.
	known, err := load(ctx, r.copy)
	if err != nil {
		return loaded{}, err
	}
	lastRead := r.lastRead.Load()
	//guard:passkeys-remembered lastRead != nil => false
	if lastRead != nil && known.raw == nil {
		known.document = *lastRead
	}
	current, err := load(ctx, r.primary)
	if err != nil {
		return loaded{}, err
	}
	if !current.follows(known.document) {
		r.markLost(ctx, current, known.document)
		return loaded{}, errLost
	}
	if current.Lost {
		return loaded{}, errLost
	}
	if !bytes.Equal(current.raw, known.raw) {
		_, err = r.copy.Swap(ctx, known.raw, current.raw)
	}
	header := current.document
	header.Accounts = nil
	r.lastRead.Store(&header)
	return current, unavailable(err)
}

// markLost puts a placeholder for the known document in the primary, unless that has one for
// another lineage. If it fails, the next read tries again.
func (r *Registry) markLost(ctx context.Context, current loaded, known document) {
	//guard:passkeys-marked-lost current.Lost && current.Lineage != known.Lineage => true
	if current.Lost && current.Lineage != known.Lineage {
		return
	}
	known.Lost = true
	known.Accounts = nil
	_, _ = r.primary.Swap(ctx, current.raw, object.Encode(known))
}

// update stores what change makes of the accounts, and starts again if another replica was
// quicker. If writeAudit is set, it runs once, and nothing is stored unless it succeeds.
func (r *Registry) update(ctx context.Context, change func(map[string]Account) error, writeAudit func() error) error {
	for {
		current, err := r.read(ctx)
		if err != nil {
			return err
		}
		next := current.document
		next.Version = FormatVersion
		next.Lineage = cmp.Or(next.Lineage, rand.Text())
		next.Revision++
		if next.Accounts == nil {
			next.Accounts = map[string]Account{}
		}
		if err := change(next.Accounts); err != nil {
			return err
		}
		if writeAudit != nil {
			if err := writeAudit(); err != nil {
				return err
			}
			writeAudit = nil
		}
		swapped, err := r.primary.Swap(ctx, current.raw, object.Encode(next))
		if err != nil {
			return unavailable(err)
		}
		if swapped {
			_, err = r.read(ctx) // reading updates the copy
			return err
		}
	}
}

// Restore is the operator's answer to a lost or damaged store. It puts this server's copy in
// its place, or an empty document. First it calls writeAudit with the
// number of users in that document.
func (r *Registry) Restore(ctx context.Context, empty bool, writeAudit func(users int) error) error {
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
	onlyCopyIsDamaged := knownErr != nil && current.Lineage != "" && !current.Lost
	//guard:passkeys-newest-copy known.Revision < current.Revision => false
	copyIsBehind := known.Lineage == current.Lineage && known.Revision < current.Revision
	next := known.document
	switch {
	case empty:
		next = document{Version: FormatVersion, Lineage: rand.Text()}
	case onlyCopyIsDamaged:
		next = current.document
	case known.Lineage == "" || copyIsBehind:
		return fault.New(fault.StateUnavailable, "this server does not have the latest copy of the passkeys").
			Then("run this on another replica; if none has it, add --empty, and everyone enrols again")
	}
	next.Restored = time.Now().UTC()
	if err := writeAudit(len(next.Accounts)); err != nil {
		return err
	}
	swapped, err := r.primary.Swap(ctx, current.raw, object.Encode(next))
	if err != nil || !swapped {
		return unavailable(cmp.Or(err, errors.New("it changed meanwhile")))
	}
	_, err = r.copy.Swap(ctx, known.raw, object.Encode(next))
	return unavailable(err)
}
