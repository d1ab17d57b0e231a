package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/notes"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// LinkLife is how long a link from [Service.PasskeyLink] can be used.
	LinkLife = 10 * time.Minute
	// LinkPath is where such a link leads. Its code is in the fragment, which no log sees.
	LinkPath = PagePath + "/passkey"
	// MaxKeyName is the most characters in the name of a passkey.
	MaxKeyName = 40
)

// A Keyring is a user's passkeys.
type Keyring struct {
	User string    `json:"user"`
	Keys []KeyInfo `json:"passkeys"`
	// Link is set by [Service.PasskeyLink].
	Link string `json:"link,omitempty"`
}

// KeyInfo is what a person knows a passkey by.
type KeyInfo struct {
	ID    string    `json:"id"`
	Name  string    `json:"name,omitempty"`
	Added time.Time `json:"added"`
	Used  time.Time `json:"used,omitzero"`
}

// A KeyChange asks to add a passkey, or to remove one.
type KeyChange struct {
	Remove bool `json:"remove,omitempty"`
	// Key is the id or name of the one to remove. A user who has only one need not say.
	Key string `json:"key,omitempty"`
}

// An errand is a change to their passkeys that a user has asked for with their token.
type errand struct {
	Account passkey.Account `json:"account"`
	Remove  *KeyInfo        `json:"remove,omitempty"`
	// Shown is the id of the passkey that they have since proven.
	Shown string    `json:"shown,omitempty"`
	Until time.Time `json:"until"`
}

// An errand is a link until a browser opens it, and from then on is that browser's.
const links, errands notes.Kind[errand] = "link", "errand"

// Passkeys lists the caller's own.
func (s *Service) Passkeys(ctx context.Context, c Caller) (Keyring, error) {
	return s.withKeyring(ctx, c, func(context.Context, Caller, *Keyring) error { return nil })
}

// PasskeyLink proves the caller by their token, and returns a link, good for one use, at
// which they can make the change. No tool leads here.
func (s *Service) PasskeyLink(ctx context.Context, c Caller, change KeyChange) (Keyring, error) {
	return s.withKeyring(ctx, c, func(ctx context.Context, c Caller, ring *Keyring) (err error) {
		e := errand{Account: passkey.AccountOf(c.user), Until: time.Now().Add(LinkLife)}
		if change.Remove {
			if e.Remove, err = ring.find(change.Key); err != nil {
				return err
			}
		}
		origin, err := s.origin()
		if err != nil {
			return err
		}
		code, err := issue(ctx, s, links, e, e.Until)
		if err != nil {
			return err
		}
		ring.Link = origin.String() + LinkPath + "#" + code.Reveal()
		return s.audit.Write(c.sign(audit.Line{Event: audit.PasskeyLink}))
	})
}

func (s *Service) withKeyring(ctx context.Context, c Caller, do func(context.Context, Caller, *Keyring) error) (Keyring, error) {
	return visit(ctx, s, c, func(ctx context.Context) (Keyring, error) {
		c, err := s.Identify(ctx, c)
		if err == nil { // asking again is no loop, so each call is made to differ
			err = s.quota.Admit(ctx, c.user.Key(), "passkey", object.Encode(rand.Text()))
		}
		if err != nil {
			return Keyring{}, err
		}
		accounts, err := s.approvals.Passkeys.Accounts(ctx)
		if err != nil {
			return Keyring{}, err
		}
		ring := Keyring{User: c.user.Label()}
		for _, k := range accounts[c.user.Key()].Keys {
			ring.Keys = append(ring.Keys, KeyInfo{k.ID, k.Name, k.Added, k.Used})
		}
		err = do(ctx, c, &ring)
		return ring, err
	})
}

func (r Keyring) find(typed string) (*KeyInfo, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	found := slices.DeleteFunc(slices.Clone(r.Keys), func(k KeyInfo) bool {
		return !strings.HasPrefix(k.ID, typed) && strings.ToLower(k.Name) != typed
	})
	switch {
	case r.Keys == nil:
		return nil, fault.New(fault.NotFound, "%s has no passkey here", r.User).Then("there is nothing to remove")
	case len(found) != 1:
		return nil, fault.Invalid("that does not name one passkey").Then("give its id: %s", strings.Join(prose.Each(r.Keys, func(k KeyInfo) string { return k.ID }), " or "))
	}
	return &found[0], nil
}

// ErrNoErrand is the answer to a link that cannot be used.
var ErrNoErrand = fault.New(fault.NotFound, "this link was used already, or is too old").Then("run `f5xc-waap-mcp passkey add` or `passkey remove` for a new one")

// OpenLink spends a link's code, and returns a [Browser.Errand].
func (s *Service) OpenLink(ctx context.Context, b Browser, code secret.Token) (secret.Token, error) {
	return visit(ctx, s, b.From, func(ctx context.Context) (secret.Token, error) {
		//guard:link-once links.Take => links.Get
		e, err := links.Take(ctx, s.approvals.Notes, noteID(code))
		if err != nil || e == nil {
			return secret.Token{}, cmp.Or[error](err, ErrNoErrand)
		}
		return issue(ctx, s, errands, *e, e.Until)
	})
}

// An ErrandView is how far a browser is with its errand.
type ErrandView struct {
	User string
	// Remove is nil if a passkey is to be added.
	Remove *KeyInfo
	// Keys is how many the user has. MustProve is set until they have shown one of them.
	Keys      int
	MustProve bool
}

// errandOf returns a browser's errand, with the keys that its user has now.
func (s *Service) errandOf(ctx context.Context, b Browser) (errand, error) {
	e, err := errands.Get(ctx, s.approvals.Notes, noteID(b.Errand))
	if err != nil || e == nil {
		return errand{}, cmp.Or[error](err, ErrNoErrand)
	}
	accounts, err := s.approvals.Passkeys.Accounts(ctx)
	e.Account.Keys = accounts[e.Account.User].Keys
	return *e, err
}

func (e errand) mustProve() bool {
	return e.Remove != nil || (e.Account.Enrolled() && !e.Account.Has(e.Shown))
}

func (b Browser) errandPurpose() string { return "change passkeys " + noteID(b.Errand) }

// Errand says what a browser came to do.
func (s *Service) Errand(ctx context.Context, b Browser) (ErrandView, error) {
	return visit(ctx, s, b.From, func(ctx context.Context) (ErrandView, error) {
		e, err := s.errandOf(ctx, b)
		return ErrandView{User: e.Account.Label, Remove: e.Remove, Keys: len(e.Account.Keys), MustProve: e.mustProve()}, err
	})
}

// onErrand runs one step of a browser's errand.
func onErrand[T any](ctx context.Context, s *Service, b Browser, step func(context.Context, passkey.Site, errand) (T, error)) (T, error) {
	return visit(ctx, s, b.From, func(ctx context.Context) (none T, _ error) {
		e, err := s.errandOf(ctx, b)
		if err != nil {
			return none, err
		}
		site, err := s.site()
		if err != nil {
			return none, err
		}
		return step(ctx, site, e)
	})
}

// BeginProof returns a challenge for a passkey that the errand's user has.
func (s *Service) BeginProof(ctx context.Context, b Browser) (json.RawMessage, error) {
	return onErrand(ctx, s, b, func(ctx context.Context, site passkey.Site, e errand) (json.RawMessage, error) {
		return site.Challenge(ctx, e.Account, b.errandPurpose())
	})
}

// Prove checks the answer to that. It completes a removal, or lets an addition go on.
func (s *Service) Prove(ctx context.Context, b Browser, answer []byte) (removed bool, err error) {
	return onErrand(ctx, s, b, func(ctx context.Context, site passkey.Site, e errand) (bool, error) {
		proof, err := site.Verify(ctx, e.Account, answer)
		if err != nil {
			return false, err
		}
		//guard:signed-for-this-errand proof.Purpose() != b.errandPurpose() => false
		if proof.Purpose() != b.errandPurpose() {
			return false, passkey.ErrUnproven
		}
		if e.Remove == nil {
			e.Shown = proof.Key()
			return false, errands.Put(ctx, s.approvals.Notes, noteID(b.Errand), e, e.Until)
		}
		return true, site.Remove(ctx, proof, e.Remove.ID, func() error { return s.finishErrand(ctx, b, e, audit.PasskeyRemoved, e.Remove.ID) })
	})
}

// BeginEnrolment returns what a browser needs to make a passkey.
func (s *Service) BeginEnrolment(ctx context.Context, b Browser) (json.RawMessage, error) {
	return onErrand(ctx, s, b, func(ctx context.Context, site passkey.Site, e errand) (json.RawMessage, error) {
		if e.mustProve() {
			return nil, passkey.ErrUnproven
		}
		if s.options.Simulated { // the device keeps it, beside the real ones
			e.Account.Label += " (demo)"
		}
		return site.BeginCreation(ctx, e.Account)
	})
}

// Enrol checks the new passkey, adds it, and returns a [Browser.Session].
func (s *Service) Enrol(ctx context.Context, b Browser, name string, answer []byte) (secret.Token, error) {
	return onErrand(ctx, s, b, func(ctx context.Context, site passkey.Site, e errand) (none secret.Token, _ error) {
		key, err := site.FinishCreation(ctx, e.Account, answer)
		if err == nil {
			key.Name, err = oneLine("the name", name, MaxKeyName)
		}
		if err == nil {
			err = site.Add(ctx, e.Account, key, e.Shown, func() error { return s.finishErrand(ctx, b, e, audit.PasskeyAdded, key.ID) })
		}
		if err != nil {
			return none, err
		}
		return issue(ctx, s, sessions, session{e.Account.User, key.ID}, time.Now().Add(SessionLife))
	})
}

// finishErrand spends an errand, and audits the change that is about to be stored.
func (s *Service) finishErrand(ctx context.Context, b Browser, e errand, event audit.Event, key string) error {
	if taken, err := errands.Take(ctx, s.approvals.Notes, noteID(b.Errand)); err != nil || taken == nil {
		return cmp.Or[error](err, ErrNoErrand)
	}
	line := pageLine(b.From, e.Account)
	line.Event, line.Passkey, line.Outcome = event, key, "by_user"
	return s.audit.Commit(line)
}

// RevokePasskeys removes all passkeys of the user with this e-mail address, and returns
// how many. It is for the operator, whose proof is the access to the store: no door
// on the network leads here.
func (s *Service) RevokePasskeys(ctx context.Context, email string) (int, error) {
	return visit(ctx, s, Caller{}, func(ctx context.Context) (count int, err error) {
		err = s.approvals.Passkeys.Revoke(ctx, email, func(a passkey.Account) error {
			line := pageLine(Caller{}, a)
			for _, key := range a.Keys {
				line.Event, line.Passkey, line.Outcome = audit.PasskeyRemoved, key.ID, "by_operator"
				if err := s.audit.Commit(line); err != nil {
					return err
				}
				count++
			}
			return nil
		})
		return count, err
	})
}

// RestorePasskeys puts this server's copy, or with afresh nothing, in place of a store that
// was lost, and returns how many users have a passkey. It is for the operator too.
func (s *Service) RestorePasskeys(ctx context.Context, afresh bool) (int, error) {
	return visit(ctx, s, Caller{}, func(ctx context.Context) (count int, err error) {
		line := audit.Line{Event: audit.PasskeysRestored, Outcome: "from_copy"}
		if afresh {
			line.Outcome = "empty"
		}
		err = s.approvals.Passkeys.Restore(ctx, afresh, func(users int) error {
			count = users
			return s.audit.Commit(line)
		})
		return count, err
	})
}
