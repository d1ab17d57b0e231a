// Package identity turns a token into the XC user whom it belongs to. The user,
// not the token, owns sessions, plans and quotas.
package identity

import (
	"cmp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// A User is the part of XC's whoami answer that says who is calling.
type User struct {
	// Tenant is the tenant's id, which differs from the name in its URL.
	Tenant   string `json:"tenant"`
	UUID     string `json:"user_uuid"`
	Email    string `json:"email"`
	Name     string `json:"name"`
	Type     string `json:"type"`
	Disabled bool   `json:"disabled"`
}

// Key is the same for every token of one user.
func (u User) Key() string { return u.Tenant + "/" + cmp.Or(u.UUID, u.Email, u.Name) }

// Label is how people know the user.
func (u User) Label() string { return cmp.Or(u.Email, u.Name, u.UUID) }

// Admit returns why u may not use the server, or nil.
func (u User) Admit(allowService bool) error {
	switch {
	case u.Tenant == "" || u.Label() == "":
		return fault.New(fault.IdentityUnavailable, "XC accepted the token but did not name its tenant and user").
			Then("run `f5xc-waap-mcp check` to see what whoami returns")
	//guard:disabled-user case u.Disabled: => case false:
	case u.Disabled:
		return errDisabled
	//guard:service-credential u.IsService() && !allowService => false
	case u.IsService() && !allowService:
		return errService
	}
	return nil
}

// IsService reports whether the token is a service credential. It goes by both the type and the
// address, since F5 documents neither.
func (u User) IsService() bool {
	const domain = "@volterracredentials.io"
	return strings.EqualFold(u.Type, "SERVICE") ||
		strings.HasSuffix(strings.ToLower(u.Email), domain) || strings.HasSuffix(strings.ToLower(u.Name), domain)
}
