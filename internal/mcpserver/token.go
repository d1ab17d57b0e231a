package mcpserver

import (
	"net/http"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

var errTwoTokens = fault.New(fault.Unauthenticated, "the request has two different tokens").
	Then("send one, in either %s or Authorization; a proxy must not add its own", TokenHeader)

// tokenOf returns the caller's XC API token, which is empty if there is none. It may be
// in [TokenHeader], or in Authorization after the scheme Bearer or APIToken. Any other
// scheme is taken to be meant for a proxy.
func tokenOf(header http.Header) (secret.Token, error) {
	tokens := slices.Clone(header.Values(TokenHeader))
	for _, value := range header.Values("Authorization") {
		scheme, token, _ := strings.Cut(value, " ")
		if strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "APIToken") {
			tokens = append(tokens, strings.TrimSpace(token))
		}
	}
	tokens = slices.DeleteFunc(tokens, func(token string) bool { return token == "" })
	tokens = slices.Compact(tokens)
	//guard:one-token len(tokens) > 1 => false
	if len(tokens) > 1 {
		return secret.Token{}, errTwoTokens
	}
	if len(tokens) == 0 {
		return secret.Token{}, nil
	}
	return secret.New(tokens[0]), nil
}
