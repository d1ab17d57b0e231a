// Package passkey knows which passkeys each XC user has, and checks that a person
// used one. Only a signature with user verification makes a [Proof], and a store that
// has lost anything is refused, never taken for empty.
package passkey

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Account is an XC user and their passkeys. It is part of the stored format.
type Account struct {
	// User is the [identity.User.Key].
	User  string `json:"user"`
	Label string `json:"label"`
	Email string `json:"email,omitempty"`
	UUID  string `json:"user_uuid,omitempty"`
	// Vouched is about when XC last accepted a token of theirs.
	Vouched time.Time `json:"vouched,omitzero"`
	Keys    []Key     `json:"keys"`
}

// A Key is the public half of one passkey. It is part of the stored format.
type Key struct {
	// ID is short, for people.
	ID    string    `json:"id"`
	Name  string    `json:"name,omitempty"`
	Added time.Time `json:"added"`
	Used  time.Time `json:"used,omitzero"`

	Credential []byte                            `json:"credential"`
	PublicKey  []byte                            `json:"public_key"`
	Transports []protocol.AuthenticatorTransport `json:"transports,omitempty"`
	Syncs      bool                              `json:"syncs,omitempty"`
	SignCount  uint32                            `json:"sign_count,omitempty"`
}

// AccountOf returns a user whom XC has just named, without their keys.
func AccountOf(u identity.User) Account {
	return Account{User: u.Key(), Label: u.Label(), Email: u.Email, UUID: u.UUID, Vouched: time.Now().UTC()}
}

// Enrolled reports whether the user has a passkey.
func (a Account) Enrolled() bool { return len(a.Keys) > 0 }

// Has reports whether the key with this id is one of the user's.
func (a Account) Has(id string) bool { return a.index(id) >= 0 }

func (a Account) index(id string) int {
	return slices.IndexFunc(a.Keys, func(k Key) bool { return k.ID == id })
}

// keyID covers the public key, since an authenticator may call its credential anything.
func keyID(c *webauthn.Credential) string { return object.Digest(c.PublicKey)[:16] }

// holder is an account as the library sees it.
type holder struct{ Account }

func (h holder) WebAuthnID() []byte {
	handle := sha256.Sum256([]byte(h.User)) // at most 64 bytes, and no name
	return handle[:]
}

func (h holder) WebAuthnName() string { return h.Label }

func (h holder) WebAuthnDisplayName() string { return h.Label }

func (h holder) WebAuthnCredentials() []webauthn.Credential {
	credentials := make([]webauthn.Credential, len(h.Keys))
	for i, k := range h.Keys {
		credentials[i] = webauthn.Credential{
			ID: k.Credential, PublicKey: k.PublicKey, Transport: k.Transports,
			Flags: webauthn.CredentialFlags{BackupEligible: k.Syncs}, Authenticator: webauthn.Authenticator{SignCount: k.SignCount},
		}
	}
	return credentials
}
