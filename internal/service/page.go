package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	// TokenHeader carries a remote caller's own XC API token, to /mcp and to the page alike.
	TokenHeader = "X-F5XC-API-Token" //nolint:gosec // a header's name
	// PagePath is where the approval page is, below the server's URL.
	PagePath = "/approve"
	// replicaPoll is how soon a replica learns what was done on another one's page.
	replicaPoll = time.Second
)

// A Page is the web page at which people approve plans and manage their passkeys.
type Page interface {
	// ServerURL returns the address that [PagePath] is below. It starts to serve the page,
	// if that has not begun yet.
	ServerURL() (*url.URL, error)
	Close() error
}

// Attach gives the service its page. Closing the service closes the page too.
func (s *Service) Attach(page Page) {
	s.page = page
	s.closers = append(s.closers, page.Close)
}

// ErrNoPage is the refusal of whatever needs the page, where there is none.
var ErrNoPage = fault.New(fault.ConfirmationRequired, "this takes a passkey, and the server has no approval page").
	Then("nothing was written; the server's operator must set F5XC_MCP_PUBLIC_URL")

func (s *Service) serverURL() (*url.URL, error) {
	if s.page == nil {
		return nil, ErrNoPage
	}
	return s.page.ServerURL()
}

// PlanPath is where the page shows a plan. The id is in the query, since a path's
// random-looking segments are masked on their way to the assistant.
func PlanPath(id string) string { return PagePath + "?plan=" + id }

// relyingParty returns WebAuthn's relying party, which makes and verifies passkey challenges
// for the page's address.
func (s *Service) relyingParty() (passkey.RelyingParty, error) {
	address, err := s.serverURL()
	if err != nil {
		return passkey.RelyingParty{}, err
	}
	return s.approvals.Passkeys.At(address, "F5 XC WAAP approvals")
}

// openApprovals sets up approvals and passkeys. The passkeys are in Valkey if there is one, or
// else in a file or in memory. The server also keeps a copy of its own, to notice their loss.
func (s *Service) openApprovals(shared *store.Valkey) {
	var primary passkey.Slot = new(passkey.Memory)
	var ownCopy passkey.Slot = new(passkey.Memory)
	s.expiring = new(expiring.Memory)
	if dir := cmp.Or(s.config.StateDir, s.config.RollbackDir); dir != "" {
		primary = passkey.File(filepath.Join(dir, "passkeys", "passkeys.json"))
		ownCopy = passkey.File(filepath.Join(dir, "passkeys.copy.json"))
	}
	if spare := s.config.SparePasskeys; spare != "" {
		ownCopy = passkey.WithSpare{Main: ownCopy, Spare: passkey.File(spare)}
	}
	if shared != nil {
		primary = shared.Passkeys()
		s.expiring = shared
	}
	s.approvals = plan.Approvals{
		Store:     s.store,
		Passkeys:  passkey.NewRegistry(primary, ownCopy, s.expiring),
		Policy:    plan.Policy{SecondApproval: s.config.SecondApproval, Approvers: s.config.Approvers},
		Observers: []func(before, after *plan.State){change.AuditStates(s.audit), s.requesters.forgetEnded},
	}
	s.openWebhook()
}

// everyReplicaPoll calls do again and again until the server stops, if other replicas serve
// the page too.
func (s *Service) everyReplicaPoll(do func(context.Context)) {
	if s.config.PublicURL == nil || s.config.ValkeyURL.Empty() {
		return
	}
	ctx := s.calls.stopping
	tick := time.Tick(replicaPoll)
	for ctx.Err() == nil {
		do(ctx)
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// watchPasskeys keeps an idle replica's copy of the passkeys current, so that it too notices
// when Valkey has lost them.
func (s *Service) watchPasskeys() {
	failing := false
	s.everyReplicaPoll(func(ctx context.Context) {
		_, err := s.approvals.Passkeys.Accounts(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("writes are refused", "error", err)
		}
		failing = err != nil
	})
}

// whoami asks XC whose token this is. It stores the answer, since an approver counts only
// while XC keeps accepting their token.
func (s *Service) whoami(ctx context.Context, token secret.Token) (identity.User, error) {
	user, err := s.xc.Whoami(ctx, token)
	if err == nil && s.config.Approvers != nil {
		if err := s.approvals.Passkeys.NoteTokenAccepted(ctx, user); err != nil {
			s.log.Debug("a user's visit could not be stored", "error", err)
		}
	}
	return user, err
}

// pageRequest runs one request of the page as [Service.Call] runs a tool: a shutdown waits
// for it, a failed sign-in is audited, and its error is a [*Failure].
func pageRequest[T any](ctx context.Context, s *Service, from Caller, do func(context.Context) (T, error)) (value T, err error) {
	ctx, leave := s.calls.enter(ctx)
	defer leave()
	if ctx.Err() != nil {
		return value, newFailure(interruption(ctx))
	}
	value, err = do(ctx)
	if err == nil {
		return value, nil
	}
	s.logPageFailure(fault.From(err))
	if fault.Is(err, fault.Unauthenticated) && !errors.Is(err, ErrSignedOut) {
		reason := cmp.Or(identity.Reason(err), "passkey_refused")
		return value, s.Refuse(Refusal{Caller: from, Err: err, Reason: reason})
	}
	return value, newFailure(err)
}

// pageAction is [pageRequest] for a request that has no result.
func pageAction(ctx context.Context, s *Service, from Caller, do func(context.Context) error) error {
	_, err := pageRequest(ctx, s, from, func(ctx context.Context) (struct{}, error) { return struct{}{}, do(ctx) })
	return err
}

func (s *Service) logPageFailure(failure *fault.Error) {
	const maxCause = 500
	if failure.Cause == nil {
		return
	}
	log := s.log.Warn
	if failure.Code == fault.Unauthenticated {
		log = s.log.Debug // anyone can cause these
	}
	log("a request of the page failed", "code", failure.Code, "cause", sanitize.Text(failure.Cause.Error(), maxCause))
}

// pageLine starts the audit line of something that a user did at the page.
func pageLine(from Caller, a passkey.Account) audit.Line {
	from.user = identity.User{Email: a.Email, UUID: a.UUID, Name: a.Label}
	return from.addTo(audit.Line{RequestID: strings.ToLower(rand.Text())})
}
