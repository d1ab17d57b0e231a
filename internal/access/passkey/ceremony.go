package passkey

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/url"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const ceremonyLifetime = 5 * time.Minute

// A ceremony is a challenge that a browser has yet to answer.
type ceremony struct {
	Purpose string               `json:"purpose"`
	Session webauthn.SessionData `json:"session"`
}

// Anyone can ask for a challenge to sign in, so those are kept apart, where a flood of
// them displaces no other.
const (
	ceremonies       expiring.Kind[ceremony] = "ceremony"
	signInCeremonies expiring.Kind[ceremony] = "open-ceremony"
)

// A RelyingParty is a registry at the address where browsers reach it. The term is WebAuthn's.
type RelyingParty struct {
	*Registry
	webauthn *webauthn.WebAuthn
}

// At returns the registry at an address. Passkeys are bound to its host name.
func (r *Registry) At(address *url.URL, title string) (RelyingParty, error) {
	origin := url.URL{Scheme: address.Scheme, Host: address.Host}
	party, err := webauthn.New(&webauthn.Config{
		RPID: origin.Hostname(), RPDisplayName: title, RPOrigins: []string{origin.String()},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementRequired, RequireResidentKey: new(true),
			//guard:user-verification protocol.VerificationRequired => protocol.VerificationPreferred
			UserVerification: protocol.VerificationRequired,
		},
	})
	return RelyingParty{Registry: r, webauthn: party}, err
}

// A Proof says that a person has just unlocked an enrolled passkey for one purpose.
// Only [RelyingParty.Verify] makes one.
type Proof struct {
	account Account
	key     string
	purpose string
}

// Account is whose passkey it was.
func (p Proof) Account() Account { return p.account }

// Key is the passkey's id.
func (p Proof) Key() string { return p.key }

// Purpose is what they signed.
func (p Proof) Purpose() string { return p.purpose }

func rejected(cause error) error {
	return fault.New(fault.Unauthenticated, "the passkey was not accepted").
		Then("try again, with a passkey that is enrolled here and asks for your fingerprint, face or PIN").Because(cause)
}

// Challenge returns the options of navigator.credentials.get, for a passkey of signer, or of
// anyone if that is the zero account. The purpose is a part of the bytes that get signed.
func (rp RelyingParty) Challenge(ctx context.Context, signer Account, purpose string) (json.RawMessage, error) {
	challenge := webauthn.WithChallenge([]byte(rand.Text() + " " + purpose))
	var assertion *protocol.CredentialAssertion
	var session *webauthn.SessionData
	var err error
	if signer.User == "" {
		assertion, session, err = rp.webauthn.BeginDiscoverableLogin(challenge)
	} else {
		assertion, session, err = rp.webauthn.BeginLogin(webauthnUser{signer}, challenge)
	}
	if err != nil {
		return nil, rejected(err)
	}
	return rp.begin(ctx, kindFor(signer), ceremony{Purpose: purpose, Session: *session}, assertion.Response)
}

func kindFor(signer Account) expiring.Kind[ceremony] {
	if signer.User == "" {
		return signInCeremonies
	}
	return ceremonies
}

// begin stores a ceremony until it is answered, and returns the options for the browser as JSON.
func (rp RelyingParty) begin(ctx context.Context, kind expiring.Kind[ceremony], c ceremony, options any) (json.RawMessage, error) {
	if err := kind.Put(ctx, rp.challenges, c.Session.Challenge, c, time.Now().Add(ceremonyLifetime)); err != nil {
		return nil, err
	}
	return json.Marshal(options)
}

// finish takes a challenge out of the store, so that it cannot be answered twice, even wrongly.
func (rp RelyingParty) finish(ctx context.Context, kind expiring.Kind[ceremony], challenge string) (*ceremony, error) {
	//guard:challenge-once kind.Take => kind.Get
	c, err := kind.Take(ctx, rp.challenges, challenge)
	if err == nil && c == nil {
		err = rejected(errors.New("its challenge is unknown, used or too old"))
	}
	return c, err
}

// Verify checks a browser's answer to a [RelyingParty.Challenge] for the same account. Its caller
// must check the proof's purpose.
func (rp RelyingParty) Verify(ctx context.Context, signer Account, answer []byte) (Proof, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes(answer)
	if err != nil {
		return Proof{}, rejected(err)
	}
	c, err := rp.finish(ctx, kindFor(signer), parsed.Response.CollectedClientData.Challenge)
	if err != nil {
		return Proof{}, err
	}
	var proof Proof
	err = rp.update(ctx, func(accounts map[string]Account) error {
		account, credential, err := rp.validate(accounts, signer, c.Session, parsed)
		if err != nil {
			return rejected(err)
		}
		key := &account.Keys[account.index(keyID(credential))]
		key.SignCount = credential.Authenticator.SignCount
		key.Used = time.Now().UTC()
		proof = Proof{account: account, key: key.ID, purpose: c.Purpose}
		return nil
	}, nil)
	if err != nil {
		return Proof{}, err
	}
	return proof, nil
}

// validate checks a signature, and returns whose passkey made it.
func (rp RelyingParty) validate(accounts map[string]Account, signer Account, session webauthn.SessionData, parsed *protocol.ParsedCredentialAssertionData) (account Account, credential *webauthn.Credential, err error) {
	findByHandle := func(_, handle []byte) (webauthn.User, error) {
		for _, candidate := range accounts {
			user := webauthnUser{candidate}
			if bytes.Equal(user.WebAuthnID(), handle) {
				account = candidate
				return user, nil
			}
		}
		return nil, errors.New("its user has no passkey here")
	}
	if signer.User == "" {
		credential, err = rp.webauthn.ValidateDiscoverableLogin(findByHandle, session, parsed)
	} else {
		account = accounts[signer.User]
		credential, err = rp.webauthn.ValidateLogin(webauthnUser{account}, session, parsed)
	}
	//guard:cloned-passkey credential.Authenticator.CloneWarning => false
	if err == nil && credential.Authenticator.CloneWarning {
		err = errors.New("its counter went back, so it may have been copied")
	}
	return account, credential, err
}

// BeginCreation returns the options of navigator.credentials.create.
func (rp RelyingParty) BeginCreation(ctx context.Context, owner Account) (json.RawMessage, error) {
	// A device keeps one passkey for a user, and would overwrite the one that is enrolled.
	enrolled := webauthn.Credentials(webauthnUser{owner}.WebAuthnCredentials()).CredentialDescriptors()
	creation, session, err := rp.webauthn.BeginRegistration(webauthnUser{owner}, webauthn.WithExclusions(enrolled))
	if err != nil {
		return nil, err
	}
	return rp.begin(ctx, ceremonies, ceremony{Session: *session}, creation.Response)
}

// FinishCreation checks a browser's answer to [RelyingParty.BeginCreation], and returns the key
// for [Registry.Add].
func (rp RelyingParty) FinishCreation(ctx context.Context, owner Account, answer []byte) (Key, error) {
	parsed, err := protocol.ParseCredentialCreationResponseBytes(answer)
	if err != nil {
		return Key{}, rejected(err)
	}
	c, err := rp.finish(ctx, ceremonies, parsed.Response.CollectedClientData.Challenge)
	if err != nil {
		return Key{}, err
	}
	made, err := rp.webauthn.CreateCredential(webauthnUser{owner}, c.Session, parsed)
	if err != nil {
		return Key{}, rejected(err)
	}
	return Key{
		ID: keyID(made), Added: time.Now().UTC(), Credential: made.ID, PublicKey: made.PublicKey,
		Transports: made.Transport, Syncs: made.Flags.BackupEligible, SignCount: made.Authenticator.SignCount,
	}, nil
}
