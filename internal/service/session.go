package service

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = time.Hour

// A Browser is whoever is at the page. All tabs of a browser share its cookies, so a cookie
// only grants permission. Each form itself names the plan or task that it acts on.
type Browser struct {
	// From gives their network address. Its token, if any, is ignored.
	From Caller
	// Session is the cookie from [Service.SignIn].
	Session secret.Token
	// Tasks has the cookies from [Service.OpenLink], by the task's id.
	Tasks map[string]secret.Token
	// ShownViewer is the [Viewer.ID] of the page that sent a form, and empty for a page load.
	ShownViewer string
}

// A session lets its holder read plans, and refuse them. It never approves.
type session struct {
	User    string `json:"user"`
	Passkey string `json:"passkey"`
}

const sessions expiring.Kind[session] = "session"

// entryID returns the key under which the entry for a cookie or a link's code is stored. It is
// a hash, so the store never holds the secret.
func entryID(code secret.Token) string { return object.Digest([]byte(code.Reveal())) }

// issue stores an entry, and returns a new random secret by which it can be found.
func issue[T any](ctx context.Context, s *Service, kind expiring.Kind[T], value T, until time.Time) (secret.Token, error) {
	code := secret.New(strings.ToLower(rand.Text()))
	return code, kind.Put(ctx, s.expiring, entryID(code), value, until)
}

func (s *Service) startSession(ctx context.Context, user, keyID string) (secret.Token, error) {
	return issue(ctx, s, sessions, session{User: user, Passkey: keyID}, time.Now().Add(SessionLifetime))
}

// ErrSignedOut is the answer to a browser that has not signed in with a passkey.
var ErrSignedOut = fault.New(fault.Unauthenticated, "you are not signed in").Then("reload the page, and sign in with your passkey")

var errOtherViewer = fault.New(fault.Conflict, "someone else has signed in on this browser since the page was loaded").Then("reload the page")

func viewerID(a passkey.Account) string { return object.Digest([]byte(a.User))[:16] }

// signedIn returns the account of a browser whose passkey is still enrolled.
func (s *Service) signedIn(ctx context.Context, b Browser) (passkey.Account, error) {
	current, err := sessions.Get(ctx, s.expiring, entryID(b.Session))
	if err != nil {
		return passkey.Account{}, err
	}
	if current == nil {
		return passkey.Account{}, ErrSignedOut
	}
	accounts, err := s.approvals.Passkeys.Accounts(ctx)
	if err != nil {
		return passkey.Account{}, err
	}
	account := accounts[current.User]
	//guard:session-ends-with-passkey !account.Has(current.Passkey) => false
	if !account.Has(current.Passkey) {
		return passkey.Account{}, ErrSignedOut
	}
	//guard:viewer-as-shown b.ShownViewer != "" => false
	if b.ShownViewer != "" && b.ShownViewer != viewerID(account) {
		return passkey.Account{}, errOtherViewer
	}
	return account, nil
}

// BeginSignIn returns a challenge for anyone's passkey.
func (s *Service) BeginSignIn(ctx context.Context, b Browser) (json.RawMessage, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (json.RawMessage, error) {
		party, err := s.relyingParty()
		if err != nil {
			return nil, err
		}
		return party.Challenge(ctx, passkey.Account{}, "sign in")
	})
}

// SignIn checks the answer to a sign-in challenge, and returns a [Browser.Session].
func (s *Service) SignIn(ctx context.Context, b Browser, answer []byte) (secret.Token, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (secret.Token, error) {
		// Only a sign-in makes a challenge for anyone's passkey, so its purpose need not be checked.
		proof, err := s.verify(ctx, passkey.Account{}, answer)
		if err != nil {
			return secret.Token{}, err
		}
		line := pageLine(b.From, proof.Account())
		line.Event = audit.SignedIn
		line.Passkey = proof.Key()
		if err := s.audit.Write(line); err != nil {
			return secret.Token{}, err
		}
		return s.startSession(ctx, proof.Account().User, proof.Key())
	})
}

// SignOut ends the browser's session, and the passkey tasks that it has not finished.
func (s *Service) SignOut(ctx context.Context, b Browser) error {
	return pageAction(ctx, s, b.From, func(ctx context.Context) error {
		_, failure := sessions.Take(ctx, s.expiring, entryID(b.Session))
		for _, cookie := range b.Tasks {
			_, err := openTasks.Take(ctx, s.expiring, entryID(cookie))
			failure = errors.Join(failure, err)
		}
		return failure
	})
}

func (s *Service) verify(ctx context.Context, by passkey.Account, answer []byte) (passkey.Proof, error) {
	party, err := s.relyingParty()
	if err != nil {
		return passkey.Proof{}, err
	}
	return party.Verify(ctx, by, answer)
}
