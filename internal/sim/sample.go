package sim

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// The support IDs and the address that matter in the sample company's week.
const (
	// FalsePositiveID is a customer's POST to shop.example.com/checkout/address, blocked two
	// hours ago by signatures 200002147 and 200002476 in the parameter street; a third is
	// AutoSuppressed. 25 other clients trip the same there, and nothing anywhere else.
	FalsePositiveID = "7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4"
	// AttackID is an SQL injection from AttackerIP that shop blocked.
	AttackID = "e94b07d3-51c8-4a2f-b7d0-6a13c8f2e905"
	// WouldBlockID is a customer's POST to api.example.com/v1/notes, which the monitoring
	// firewall let through and would have blocked.
	WouldBlockID = "3a8d62f1-0c47-4e95-a1b3-d79e5f20c6a8"
	// PolicyBlockID is a request to shop that the service policy deny-bad-actors denied.
	PolicyBlockID = "b5e0913c-7d26-48fa-9c54-08a1e3b7f462"
	// AttackerIP is blocked by the WAF on shop and portal, and gets through on api and legacy.
	AttackerIP = "203.0.113.66"
)

const day = 24 * time.Hour

//go:embed sample/objects.json
var sampleObjects string

// SampleNamespaces returns the namespaces of the sample company that a server
// should be allowed. The company also has finance, to stand outside that list.
func SampleNamespaces() []string { return []string{"prod", "staging", "shared"} }

// Sample returns a small company, with a week of records that ends at now. The
// same now gives the same company.
func Sample(now time.Time) *Tenant {
	t := New()
	t.Set(Options{ListsIncludeShared: true})
	for _, form := range sampleForms(now) {
		a := addressOf(form)
		walk(form["spec"], func(path []string, doc Doc) {
			if to, ok := a.target(path, doc); ok {
				doc["tenant"] = TenantID
				doc["namespace"] = to.namespace
			}
		})
		var topLevel []string
		a.complete(a.kind.Schema(), topLevel, form["spec"])
		t.put(a, form)
	}
	t.SetOwner(catalog.Route, "prod", virtualHostPrefix+"portal", catalog.HTTPLoadBalancer, "portal")
	t.SetActivePolicies("prod", "deny-bad-actors")
	newWeek(now).writeTo(t)
	return t
}

func addressOf(form Doc) address {
	namespace, name, _ := strings.Cut(at[string](form, "at"), "/")
	return address{catalog.Kind(at[string](form, "kind")), namespace, name}
}

// sampleForms reads the company's objects and fills in their placeholders:
// ${days N} is a time N days from now, ${certificate NAME N} a certificate that
// expires then, and ${key} and ${secret} are made-up secrets in clear text.
func sampleForms(now time.Time) []Doc {
	inDays := func(text string) time.Time {
		n, err := strconv.Atoi(text)
		must(err)
		return now.Add(time.Duration(n) * day).UTC().Truncate(time.Second)
	}
	text := os.Expand(sampleObjects, func(placeholder string) string {
		switch words := strings.Fields(placeholder); words[0] {
		case "days":
			return inDays(words[1]).Format(time.RFC3339)
		case "certificate":
			return inlineURL(certificate(words[1], inDays(words[2])))
		case "key":
			return inlineURL(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("This is a simulation, not a key.")}))
		case "secret":
			return inlineURL([]byte("simulated-secret"))
		}
		panic(fmt.Sprintf("sim: unknown placeholder %q", placeholder))
	})
	var forms []Doc
	must(decode([]byte(text), &forms))
	return forms
}

func inlineURL(data []byte) string { return "string:///" + base64.StdEncoding.EncodeToString(data) }

// certificate returns a self-signed certificate in PEM. It is the same on every run, since Ed25519
// signs without randomness.
func certificate(name string, expiry time.Time) []byte {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: expiry.AddDate(-1, 0, 0), NotAfter: expiry,
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	must(err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
