package identity

import (
	"errors"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const maxTokenLength = 1024

var (
	errMissing = fault.New(fault.Unauthenticated, "no API token was sent").
			Then("send yours in the X-F5XC-API-Token header, or as a Bearer in the Authorization header")
	errUnexpanded = fault.New(fault.Unauthenticated, "the API token is the name of a variable that was not expanded").
			Then("set the variable where the MCP client starts, and check how that client writes variables")
	errQuoted = fault.New(fault.Unauthenticated, "the API token has quotes or brackets around it").
			Then("give the token alone")
	errMalformed = fault.New(fault.Unauthenticated, "the API token is too long, or holds spaces or unusual characters").
			Then("give the token alone, with no scheme before it")
	errRefused = fault.New(fault.Unauthenticated, "XC refused the API token").
			Then("create a new one in the XC console, under Administration > Credentials")
	errForbidden = fault.New(fault.IdentityUnavailable, "XC would not say whose token this is (403)").
			Then("give the user a role that may call whoami")
	errDisabled = fault.New(fault.Unauthenticated, "the XC user is disabled").
			Then("ask a tenant administrator")
	errService = fault.New(fault.Unauthenticated, "the token is a service credential, which names no person").
			Then("use a personal API token, or set F5XC_MCP_ALLOW_SERVICE_CREDENTIALS")
	errSenderBudget = fault.New(fault.AuthRateLimited, "XC has refused too many tokens from your address").
			Then("try again in a minute")
	errServerBudget = fault.New(fault.AuthRateLimited, "XC has refused too many tokens that were tried on this server").
			Then("try again in a minute")
)

// reasons are written to the audit trail. Users search for them, so they must not change.
var reasons = map[*fault.Error]string{
	errMissing:    "token_missing",
	errUnexpanded: "token_malformed", errQuoted: "token_malformed", errMalformed: "token_malformed",
	errRefused: "token_refused", errForbidden: "token_refused",
	errDisabled: "user_disabled", errService: "service_credential",
	errSenderBudget: "sender_budget", errServerBudget: "server_budget",
}

// Reason returns the audit trail's word for why a caller was not admitted, or "".
func Reason(err error) string {
	refusal, _ := errors.AsType[*fault.Error](err)
	return reasons[refusal]
}

// wellFormed refuses what cannot be a token without asking XC, and names the usual mistakes.
func wellFormed(token string) error {
	const quotes = "\"'`<“‘"
	unusual := func(r rune) bool { return r <= ' ' || r > '~' }
	bare := strings.TrimLeft(token, quotes)
	switch {
	case token == "":
		return errMissing
	case strings.IndexAny(bare, "$%{") == 0: // $VAR, ${VAR}, %VAR% or {{VAR}}
		return errUnexpanded
	case bare != token:
		return errQuoted
	case len(token) > maxTokenLength || strings.ContainsFunc(token, unusual):
		return errMalformed
	}
	return nil
}
