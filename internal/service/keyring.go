package service

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Keyring is a user's passkeys.
type Keyring struct {
	User string    `json:"user"`
	Keys []KeyInfo `json:"passkeys"`
	// Link and Task are set by [Service.PasskeyLink].
	Link string      `json:"link,omitempty"`
	Task PasskeyTask `json:"-"`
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

// Passkeys lists the caller's own passkeys.
func (s *Service) Passkeys(ctx context.Context, c Caller) (Keyring, error) {
	return pageRequest(ctx, s, c, func(ctx context.Context) (Keyring, error) {
		_, ring, err := s.keyringOf(ctx, c)
		return ring, err
	})
}

// PasskeyLink identifies the caller by their token, and returns a link, good for one use,
// at which they can make the change. No tool calls it, so an assistant cannot get a link.
func (s *Service) PasskeyLink(ctx context.Context, c Caller, change KeyChange) (Keyring, error) {
	return pageRequest(ctx, s, c, func(ctx context.Context) (Keyring, error) {
		c, ring, err := s.keyringOf(ctx, c)
		if err != nil {
			return Keyring{}, err
		}
		task := PasskeyTask{
			ID: strings.ToLower(rand.Text()), Account: passkey.AccountOf(c.user),
			Enrolled: len(ring.Keys) > 0, Until: time.Now().Add(LinkLifetime),
		}
		if change.Remove {
			task.Remove, err = ring.find(change.Key)
			if err != nil {
				return Keyring{}, err
			}
		}
		address, err := s.serverURL()
		if err != nil {
			return Keyring{}, err
		}
		code, err := issue(ctx, s, taskLinks, task, task.Until)
		if err != nil {
			return Keyring{}, err
		}
		ring.Task = task
		ring.Link = address.String() + LinkPath + "#" + code.Reveal()
		return ring, s.audit.Write(c.addTo(audit.Line{Event: audit.PasskeyLink}))
	})
}

// keyringOf identifies a caller, charges their quota, and returns their passkeys.
func (s *Service) keyringOf(ctx context.Context, c Caller) (Caller, Keyring, error) {
	c, err := s.Identify(ctx, c)
	if err != nil {
		return c, Keyring{}, err
	}
	// The quota refuses identical calls as a loop. A person may ask again, so the arguments are random.
	if err := s.quota.Admit(ctx, c.user.Key(), "passkey", object.Encode(rand.Text())); err != nil {
		return c, Keyring{}, err
	}
	accounts, err := s.approvals.Passkeys.Accounts(ctx)
	ring := Keyring{User: c.user.Label()}
	for _, k := range accounts[c.user.Key()].Keys {
		ring.Keys = append(ring.Keys, KeyInfo{ID: k.ID, Name: k.Name, Added: k.Added, Used: k.Used})
	}
	return c, ring, err
}

// find returns the one passkey with this id, or else this name, or else an id that starts with typed.
func (r Keyring) find(typed string) (*KeyInfo, error) {
	if len(r.Keys) == 0 {
		return nil, fault.New(fault.NotFound, "%s has no passkey here", r.User).Then("there is nothing to remove")
	}
	typed = strings.ToLower(strings.Join(strings.Fields(typed), " "))
	for _, matches := range []func(KeyInfo) bool{
		func(k KeyInfo) bool { return k.ID == typed },
		func(k KeyInfo) bool { return k.Name != "" && strings.EqualFold(k.Name, typed) },
		func(k KeyInfo) bool { return strings.HasPrefix(k.ID, typed) },
	} {
		found := slices.DeleteFunc(slices.Clone(r.Keys), func(k KeyInfo) bool { return !matches(k) })
		if len(found) == 1 {
			return &found[0], nil
		}
		if len(found) > 1 {
			break
		}
	}
	ids := prose.Each(r.Keys, func(k KeyInfo) string { return k.ID })
	return nil, fault.Invalid("that does not name one passkey").Then("give its id: %s", strings.Join(ids, " or "))
}

// RevokePasskeys removes all passkeys of the user with this e-mail address, and returns
// how many. It is for the operator, who is trusted because they have access to the store.
// No network request can call it.
func (s *Service) RevokePasskeys(ctx context.Context, email string) (int, error) {
	return pageRequest(ctx, s, Caller{}, func(ctx context.Context) (count int, err error) {
		err = s.approvals.Passkeys.Revoke(ctx, email, func(a passkey.Account) error {
			line := pageLine(Caller{}, a)
			line.Event = audit.PasskeyRemoved
			line.Outcome = "by_operator"
			for _, key := range a.Keys {
				line.Passkey = key.ID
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

// RestorePasskeys replaces a store that was lost with this server's copy, or with an empty
// one, and returns how many users have a passkey. It is for the operator too.
func (s *Service) RestorePasskeys(ctx context.Context, empty bool) (int, error) {
	return pageRequest(ctx, s, Caller{}, func(ctx context.Context) (count int, err error) {
		line := audit.Line{Event: audit.PasskeysRestored, Outcome: "from_copy"}
		if empty {
			line.Outcome = "empty"
		}
		err = s.approvals.Passkeys.Restore(ctx, empty, func(users int) error {
			count = users
			return s.audit.Commit(line)
		})
		return count, err
	})
}
