package passkey

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const maxKeys = 10

// A Registry is the passkeys of all users.
type Registry struct {
	primary Slot
	copy    Slot
	// challenges are those that browsers have yet to answer.
	challenges expiring.Store
	// lastRead is the last document that was read, without its accounts. It reveals that
	// both the primary and the copy were lost.
	lastRead atomic.Pointer[document]
}

// NewRegistry returns the registry in primary, which replicas may share. This server
// keeps a copy in own, by which it notices a loss.
func NewRegistry(primary, own Slot, challenges expiring.Store) *Registry {
	return &Registry{primary: primary, copy: own, challenges: challenges}
}

// Accounts returns the users who have a passkey, by their [identity.User.Key].
func (r *Registry) Accounts(ctx context.Context) (map[string]Account, error) {
	current, err := r.read(ctx)
	return current.Accounts, err
}

// NoteTokenAccepted records that XC has just accepted a token of a user, if they have a passkey. It also
// records their e-mail address, and whether XC has disabled them.
func (r *Registry) NoteTokenAccepted(ctx context.Context, u identity.User) error {
	accounts, err := r.Accounts(ctx)
	known := accounts[u.Key()]
	upToDate := time.Since(known.TokenAccepted) < time.Hour && known.Email == u.Email && !u.Disabled
	if err != nil || !known.Enrolled() || upToDate {
		return err
	}
	refresh := func(accounts map[string]Account) error {
		account := AccountOf(u)
		if u.Disabled {
			account.TokenAccepted = time.Time{}
		}
		account.Keys = accounts[u.Key()].Keys
		put(accounts, account)
		return nil
	}
	return r.update(ctx, refresh, nil) // this needs no audit line
}

// put stores an account, or drops it if it has no passkey left.
func put(accounts map[string]Account, a Account) {
	if a.Enrolled() {
		accounts[a.User] = a
	} else {
		delete(accounts, a.User)
	}
}

// ErrUnproven is the refusal to change the passkeys of a user who has not used one.
var ErrUnproven = fault.New(fault.Unauthenticated, "this user has a passkey, and it takes one to add or remove one").
	Then("confirm with a passkey that you have; for a lost one, ask the server's operator")

// Add gives a user the key that [RelyingParty.FinishCreation] returned. provenKey is the
// id of a key that they have just used, which a user who has any must give.
func (r *Registry) Add(ctx context.Context, to Account, key Key, provenKey string, writeAudit func() error) error {
	return r.update(ctx, func(accounts map[string]Account) error {
		current := accounts[to.User]
		//guard:passkey-to-add !current.Has(provenKey) => false
		if current.Enrolled() && !current.Has(provenKey) {
			return ErrUnproven
		}
		if len(current.Keys) >= maxKeys {
			return fault.Invalid("a user may have %d passkeys", maxKeys).Then("remove one first")
		}
		for _, other := range accounts {
			//guard:one-account-each other.User != to.User => false
			if other.User != to.User && to.Email != "" && strings.EqualFold(other.Email, to.Email) {
				return fault.New(fault.Conflict, "%s has a passkey under another XC user id", to.Label).
					Then("use the token with which it was enrolled, or ask the server's operator to revoke it")
			}
			//guard:passkey-one-owner other.Has(key.ID) => false && other.Has(key.ID)
			if other.Has(key.ID) {
				return fault.New(fault.Conflict, "this passkey is enrolled already").Then("make a new one")
			}
		}
		to.Keys = append(slices.Clone(current.Keys), key)
		put(accounts, to)
		return nil
	}, writeAudit)
}

// Remove takes a key from the user who gave the proof.
func (r *Registry) Remove(ctx context.Context, by Proof, id string, writeAudit func() error) error {
	return r.update(ctx, func(accounts map[string]Account) error {
		account := accounts[by.account.User]
		if !account.Has(by.key) {
			return ErrUnproven
		}
		i := account.index(id)
		if i < 0 {
			return fault.New(fault.NotFound, "this passkey was removed already").Then("there is nothing to do")
		}
		account.Keys = slices.Delete(account.Keys, i, i+1)
		put(accounts, account)
		return nil
	}, writeAudit)
}

// Revoke is the operator's removal of all passkeys of the user with this e-mail address
// or name. It calls writeAudit for each account that loses them.
func (r *Registry) Revoke(ctx context.Context, label string, writeAudit func(Account) error) error {
	var revoked []Account
	revoke := func(accounts map[string]Account) error {
		revoked = nil
		for user, account := range accounts {
			if strings.EqualFold(account.Label, strings.TrimSpace(label)) {
				revoked = append(revoked, account)
				delete(accounts, user)
			}
		}
		if revoked == nil {
			return fault.New(fault.NotFound, "no user with this e-mail address has a passkey").Then("check its spelling in the audit trail")
		}
		return nil
	}
	auditEach := func() error {
		for _, account := range revoked {
			if err := writeAudit(account); err != nil {
				return err
			}
		}
		return nil
	}
	return r.update(ctx, revoke, auditEach)
}
