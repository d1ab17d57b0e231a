// Package passkey knows which passkeys each XC user has, and checks that a person used one.
// Only a signature with user verification (a fingerprint, face or PIN) makes a [Proof].
//
// All accounts are stored in one document. The primary document may be shared by replicas,
// and each server keeps a copy of its own. A primary that is empty or older than a copy has
// lost data. It is then refused, because taking it for empty would let a user who has a
// passkey confirm changes without it.
//
// A ceremony is WebAuthn's word for one exchange with a browser: a challenge and its answer.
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
	// TokenAccepted is when XC last accepted a token of theirs, to within an hour.
	TokenAccepted time.Time `json:"vouched,omitzero"`
	Keys          []Key     `json:"keys"`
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
	return Account{User: u.Key(), Label: u.Label(), Email: u.Email, UUID: u.UUID, TokenAccepted: time.Now().UTC()}
}

// Enrolled reports whether the user has a passkey.
func (a Account) Enrolled() bool { return len(a.Keys) > 0 }

// Has reports whether the key with this id is one of the user's.
func (a Account) Has(id string) bool { return a.index(id) >= 0 }

func (a Account) index(id string) int {
	return slices.IndexFunc(a.Keys, func(k Key) bool { return k.ID == id })
}

// keyID is a digest of the public key, since an authenticator can choose any credential id.
func keyID(c *webauthn.Credential) string { return object.Digest(c.PublicKey)[:16] }

// webauthnUser is an account as the library sees it.
type webauthnUser struct{ Account }

func (u webauthnUser) WebAuthnID() []byte {
	handle := sha256.Sum256([]byte(u.User)) // WebAuthn allows at most 64 bytes, which must not name the user
	return handle[:]
}

func (u webauthnUser) WebAuthnName() string { return u.Label }

func (u webauthnUser) WebAuthnDisplayName() string { return u.Label }

func (u webauthnUser) WebAuthnCredentials() []webauthn.Credential {
	credentials := make([]webauthn.Credential, len(u.Keys))
	for i, k := range u.Keys {
		credentials[i] = webauthn.Credential{
			ID: k.Credential, PublicKey: k.PublicKey, Transport: k.Transports,
			Flags: webauthn.CredentialFlags{BackupEligible: k.Syncs}, Authenticator: webauthn.Authenticator{SignCount: k.SignCount},
		}
	}
	return credentials
}
