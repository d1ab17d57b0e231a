package service

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// A Caller is whoever sent a request. Only the service can say which user that is.
type Caller struct {
	token    secret.Token
	address  netip.Addr
	user     identity.User
	admitted bool
}

// Remote is a caller who came over the network, with a token of their own.
func Remote(token secret.Token, address netip.Addr) Caller {
	return Caller{token: token, address: address}
}

// Local is the person who started the process, whose token is in the settings.
func (s *Service) Local() Caller { return Caller{token: s.config.Token} }

// User is empty until [Service.Identify] has learnt it.
func (c Caller) User() identity.User { return c.user }

// Identify finds out who c is. Every call does that, so only a front end that must know
// sooner needs to. A user who is not admitted is returned beside the error.
func (s *Service) Identify(ctx context.Context, c Caller) (_ Caller, err error) {
	if !c.admitted {
		c.user, err = s.users.Resolve(ctx, c.token, c.address)
		c.admitted = err == nil
	}
	return c, err
}

// addTo adds to an audit line all that is known of the caller.
func (c Caller) addTo(line audit.Line) audit.Line {
	line.User = cmp.Or(c.user.Name, c.user.Label())
	line.Email = c.user.Email
	line.UserUUID = c.user.UUID
	if c.address.IsValid() {
		line.ClientAddress = c.address.String()
	}
	return line
}
