package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/notes"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	// TokenHeader carries a remote caller's own XC API token, at every door.
	TokenHeader = "X-F5XC-API-Token" //nolint:gosec // a header's name
	// PagePath is where the approval page is, on whichever origin serves it.
	PagePath = "/approve"
	// SessionLife is how long a sign-in lasts.
	SessionLife = time.Hour
	// passkeyPoll is how soon a replica learns of a change to the passkeys, or of their loss.
	passkeyPoll = time.Second
)

// A Page is the door at which people use their passkeys.
type Page interface {
	// Origin returns where the page is served, from now on if it was not yet.
	Origin() (*url.URL, error)
	Close() error
}

// Attach gives the service its page, which it closes with itself.
func (s *Service) Attach(page Page) { s.page, s.closers = page, append(s.closers, page.Close) }

// ErrNoPage is the refusal of whatever needs the page, where there is none.
var ErrNoPage = fault.New(fault.ConfirmationRequired, "this takes a passkey, and the server has no approval page").
	Then("nothing was written; the server's operator must set F5XC_MCP_PUBLIC_URL")

func (s *Service) origin() (*url.URL, error) {
	if s.page == nil {
		return nil, ErrNoPage
	}
	return s.page.Origin()
}

// PlanPath is where the page shows a plan. The id is in the query, since a path's
// random-looking segments are masked on their way to the model.
func PlanPath(id string) string { return PagePath + "?plan=" + id }

func (s *Service) site() (passkey.Site, error) {
	origin, err := s.origin()
	if err != nil {
		return passkey.Site{}, err
	}
	return s.approvals.Passkeys.At(origin, "F5 XC WAAP approvals")
}

// openApprovals puts the passkeys in Valkey, if there is one, and else beside their copy.
func (s *Service) openApprovals(shared *store.Valkey) {
	var primary, own passkey.Slot = new(passkey.Memory), new(passkey.Memory)
	var kept notes.Store = new(notes.Memory)
	if dir := cmp.Or(s.config.StateDir, s.config.RollbackDir); dir != "" {
		primary, own = passkey.File(filepath.Join(dir, "passkeys", "passkeys.json")), passkey.File(filepath.Join(dir, "passkeys.copy.json"))
	}
	if shared != nil {
		primary, kept = shared.Passkeys(), shared
	}
	s.approvals = plan.Approvals{
		Store: s.store, Notes: kept, Passkeys: passkey.NewRegistry(primary, own, kept),
		Policy: plan.Policy{Second: s.config.SecondApproval, Approvers: s.config.Approvers},
	}
}

// watchPasskeys keeps a replica's copy current while nobody asks it anything, so that it
// too knows when Valkey has lost them.
func (s *Service) watchPasskeys() {
	if s.config.PublicURL == nil || s.config.ValkeyURL.Empty() {
		return
	}
	for tick, failing := time.Tick(passkeyPoll), false; s.calls.stopping.Err() == nil; {
		_, err := s.approvals.Passkeys.Accounts(s.calls.stopping)
		if err != nil && !failing && s.calls.stopping.Err() == nil {
			s.log.Warn("writes are refused", "error", err)
		}
		failing = err != nil
		select {
		case <-tick:
		case <-s.calls.stopping.Done():
		}
	}
}

// whoami asks XC, and notes the answer for an approver, who lapses without one.
func (s *Service) whoami(ctx context.Context, token secret.Token) (identity.User, error) {
	user, err := s.xc.Whoami(ctx, token)
	if err == nil && s.config.Approvers != nil {
		if err := s.approvals.Passkeys.Vouch(ctx, user); err != nil {
			s.log.Debug("a user's visit could not be noted", "error", err)
		}
	}
	return user, err
}

// visit runs one request of the page as [Service.call] runs a tool: a stop waits for it, a
// refusal is audited, and its error is a [*Failure].
func visit[T any](ctx context.Context, s *Service, from Caller, do func(context.Context) (T, error)) (value T, err error) {
	ctx, leave := s.calls.enter(ctx)
	defer leave()
	if ctx.Err() != nil {
		return value, newFailure(interruption(ctx))
	}
	if value, err = do(ctx); err == nil {
		return value, nil
	}
	if cause := fault.From(err).Cause; cause != nil {
		const maxCause = 500
		log := s.log.Warn
		if fault.Is(err, fault.Unauthenticated) {
			log = s.log.Debug // anyone can cause these
		}
		log("a request of the page failed", "code", fault.From(err).Code, "cause", sanitize.Text(cause.Error(), maxCause))
	}
	if fault.Is(err, fault.Unauthenticated) && !errors.Is(err, ErrSignedOut) {
		return value, s.Refuse(Refusal{Caller: from, Err: err, Reason: cmp.Or(identity.Reason(err), "passkey_refused")})
	}
	return value, newFailure(err)
}

// A Browser is whoever is at the page, by their cookies.
type Browser struct {
	// From gives their address. Its token, if any, counts for nothing.
	From Caller
	// Session is from [Service.SignIn], and Errand from [Service.OpenLink].
	Session, Errand secret.Token
}

// A session lets its holder read, and refuse. It never approves.
type session struct {
	User    string `json:"user"`
	Passkey string `json:"passkey"`
}

const sessions notes.Kind[session] = "session"

// noteID is the id of a note that a secret opens. The store never holds the secret.
func noteID(code secret.Token) string { return object.Digest([]byte(code.Reveal())) }

// issue keeps a note, and returns the secret that opens it.
func issue[T any](ctx context.Context, s *Service, kind notes.Kind[T], note T, until time.Time) (secret.Token, error) {
	code := secret.New(strings.ToLower(rand.Text()))
	return code, kind.Put(ctx, s.approvals.Notes, noteID(code), note, until)
}

// ErrSignedOut is the answer to a browser that has not signed in with a passkey.
var ErrSignedOut = fault.New(fault.Unauthenticated, "you are not signed in").Then("reload the page, and sign in with your passkey")

// signedIn returns the account of a browser whose passkey is still enrolled.
func (s *Service) signedIn(ctx context.Context, b Browser) (passkey.Account, error) {
	open, err := sessions.Get(ctx, s.approvals.Notes, noteID(b.Session))
	if err != nil || open == nil {
		return passkey.Account{}, cmp.Or[error](err, ErrSignedOut)
	}
	accounts, err := s.approvals.Passkeys.Accounts(ctx)
	//guard:session-ends-with-passkey !accounts[open.User].Has(open.Passkey) => false
	if err == nil && !accounts[open.User].Has(open.Passkey) {
		err = ErrSignedOut
	}
	return accounts[open.User], err
}

// BeginSignIn returns a challenge for anyone's passkey.
func (s *Service) BeginSignIn(ctx context.Context, b Browser) (json.RawMessage, error) {
	return visit(ctx, s, b.From, func(ctx context.Context) (json.RawMessage, error) {
		site, err := s.site()
		if err != nil {
			return nil, err
		}
		return site.Challenge(ctx, passkey.Account{}, "sign in")
	})
}

// SignIn checks the answer to that, and returns a [Browser.Session].
func (s *Service) SignIn(ctx context.Context, b Browser, answer []byte) (secret.Token, error) {
	return visit(ctx, s, b.From, func(ctx context.Context) (secret.Token, error) {
		proof, err := s.verify(ctx, passkey.Account{}, answer) // such a challenge has no other purpose
		if err != nil {
			return secret.Token{}, err
		}
		line := pageLine(b.From, proof.Account())
		line.Event, line.Passkey = audit.SignedIn, proof.Key()
		if err := s.audit.Write(line); err != nil {
			return secret.Token{}, err
		}
		return issue(ctx, s, sessions, session{proof.Account().User, proof.Key()}, time.Now().Add(SessionLife))
	})
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, b Browser) error {
	_, err := visit(ctx, s, b.From, func(ctx context.Context) (*session, error) {
		return sessions.Take(ctx, s.approvals.Notes, noteID(b.Session))
	})
	return err
}

func (s *Service) verify(ctx context.Context, by passkey.Account, answer []byte) (passkey.Proof, error) {
	site, err := s.site()
	if err != nil {
		return passkey.Proof{}, err
	}
	return site.Verify(ctx, by, answer)
}

// pageLine starts the audit line of something that a user did at the page.
func pageLine(from Caller, a passkey.Account) audit.Line {
	from.user = identity.User{Email: a.Email, UUID: a.UUID, Name: a.Label}
	return from.sign(audit.Line{RequestID: strings.ToLower(rand.Text())})
}
