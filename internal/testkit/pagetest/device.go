// Package pagetest is a person at the approval page, without a browser: a device that
// holds a passkey, and a client that sends what the page's script does.
package pagetest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncbor"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Device is a software authenticator with one passkey.
type Device struct {
	// Unverified makes it sign at a touch, without a fingerprint or PIN.
	Unverified bool
	// Counter counts its signatures.
	Counter uint32
	// Handle is the id of the user that it was enrolled for.
	Handle string

	id  []byte
	key ed25519.PrivateKey
}

// NewDevice returns a device with a passkey that is enrolled nowhere.
func NewDevice() *Device { return NamedDevice(rand.Text()) }

// NamedDevice returns a device whose passkey follows from its name, for a test on passkeys
// that were enrolled earlier.
func NamedDevice(name string) *Device {
	seed := sha256.Sum256([]byte(name))
	return &Device{id: []byte(name), key: ed25519.NewKeyFromSeed(seed[:])}
}

var encode = base64.RawURLEncoding.EncodeToString

func (d *Device) data(site string, flags protocol.AuthenticatorFlags) []byte {
	if flags |= protocol.FlagUserPresent; !d.Unverified {
		flags |= protocol.FlagUserVerified
	}
	d.Counter++
	siteHash := sha256.Sum256([]byte(site))
	return binary.BigEndian.AppendUint32(append(siteHash[:], byte(flags)), d.Counter)
}

func clientData(kind, origin string, options gjson.Result) []byte {
	return object.Encode(map[string]string{"type": kind, "origin": origin, "challenge": options.Get("challenge").Str})
}

func (d *Device) credential(response map[string]string) map[string]any {
	return map[string]any{"id": encode(d.id), "rawId": encode(d.id), "type": "public-key", "response": response}
}

// Create is navigator.credentials.create.
func (d *Device) Create(origin string, options gjson.Result) any {
	const (
		keyType      = 1
		algorithm    = 3
		curve        = -1
		point        = -2
		octetPair    = 1
		edDSA        = -8
		ed25519Curve = 6
	)
	d.Handle = options.Get("user.id").Str
	public, _ := webauthncbor.Marshal(map[int]any{keyType: octetPair, algorithm: edDSA, curve: ed25519Curve, point: []byte(d.key.Public().(ed25519.PublicKey))})
	model := make([]byte, 16)
	data := slices.Concat(d.data(options.Get("rp.id").Str, protocol.FlagAttestedCredentialData), model, []byte{0, byte(len(d.id))}, d.id, public) //nolint:gosec // the id is short
	attestation, _ := webauthncbor.Marshal(map[string]any{"fmt": "none", "attStmt": map[string]any{}, "authData": data})
	return d.credential(map[string]string{"clientDataJSON": encode(clientData("webauthn.create", origin, options)), "attestationObject": encode(attestation)})
}

// Get is navigator.credentials.get.
func (d *Device) Get(origin string, options gjson.Result) any {
	client := clientData("webauthn.get", origin, options)
	data := d.data(options.Get("rpId").Str, 0)
	clientHash := sha256.Sum256(client)
	return d.credential(map[string]string{
		"clientDataJSON": encode(client), "authenticatorData": encode(data), "userHandle": d.Handle,
		"signature": encode(ed25519.Sign(d.key, slices.Concat(data, clientHash[:]))),
	})
}
