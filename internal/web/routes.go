package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// keyringPath is for the command line, and takes an XC token.
	keyringPath  = base + "/keyring"
	maxBodyBytes = 64 << 10
	// stateHeader lets the script ask, with HEAD, whether the page has changed.
	stateHeader = "Page-State"
)

// A form is all that the script may send.
type form struct {
	service.Ballot
	Reason string `json:"reason"`
	Name   string `json:"name"`
	Code   string `json:"code"`
	// Answer is the authenticator's.
	Answer json.RawMessage `json:"answer"`
}

// done ends an action. Next is where the browser goes, if it is not to reload.
type done struct {
	Next string `json:"next,omitempty"`
}

func (p *Page) route() {
	s := p.service
	p.routes.HandleFunc("GET "+base+"/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("name")) //nolint:gosec // assets holds only what is embedded
	})
	p.show(base, p.plans)
	p.show(base+"/{$}", p.plans)
	p.show(service.LinkPath, p.errand)

	for path, begin := range map[string]func(context.Context, service.Browser) (json.RawMessage, error){
		"/sign-in/begin": s.BeginSignIn, "/prove/begin": s.BeginProof, "/enrol/begin": s.BeginEnrolment,
	} {
		act(p, "POST "+base+path, func(ctx context.Context, x *exchange, _ form) (any, error) { return begin(ctx, x.browser) })
	}
	for path, action := range map[string]func(context.Context, *exchange, form) (any, error){
		"/sign-in": p.signIn, "/sign-out": p.signOut, "/approve/begin": p.beginApproval, "/approve": p.approve, "/refuse": p.refuse,
		"/open-link": p.openLink, "/prove": p.prove, "/enrol": p.enrol,
	} {
		act(p, "POST "+base+path, action)
	}
	act(p, "GET "+keyringPath, func(ctx context.Context, x *exchange, _ struct{}) (any, error) {
		return s.Passkeys(ctx, x.browser.From)
	})
	act(p, "POST "+keyringPath, func(ctx context.Context, x *exchange, change service.KeyChange) (any, error) {
		return s.PasskeyLink(ctx, x.browser.From, change)
	})
}

func (p *Page) signIn(ctx context.Context, x *exchange, f form) (any, error) {
	session, err := p.service.SignIn(ctx, x.browser, f.Answer)
	if err == nil {
		x.keep(sessionCookie, session, service.SessionLife)
	}
	return done{}, err
}

func (p *Page) signOut(ctx context.Context, x *exchange, _ form) (any, error) {
	return done{}, p.service.SignOut(ctx, x.browser)
}

func (p *Page) beginApproval(ctx context.Context, x *exchange, f form) (any, error) {
	return p.service.BeginApproval(ctx, x.browser, f.Ballot)
}

func (p *Page) approve(ctx context.Context, x *exchange, f form) (any, error) {
	return done{}, p.service.Approve(ctx, x.browser, f.PlanID, f.Answer)
}

func (p *Page) refuse(ctx context.Context, x *exchange, f form) (any, error) {
	return done{}, p.service.RefusePlan(ctx, x.browser, f.PlanID, f.Reason)
}

func (p *Page) openLink(ctx context.Context, x *exchange, f form) (any, error) {
	errand, err := p.service.OpenLink(ctx, x.browser, secret.New(f.Code))
	if err == nil {
		x.keep(errandCookie, errand, service.LinkLife)
	}
	return done{service.LinkPath}, err
}

func (p *Page) prove(ctx context.Context, x *exchange, f form) (any, error) {
	if removed, err := p.service.Prove(ctx, x.browser, f.Answer); err != nil || !removed {
		return done{}, err
	}
	return done{service.LinkPath + "?removed"}, nil
}

func (p *Page) enrol(ctx context.Context, x *exchange, f form) (any, error) {
	session, err := p.service.Enrol(ctx, x.browser, f.Name, f.Answer)
	if err == nil {
		x.keep(sessionCookie, session, service.SessionLife)
	}
	return done{base + "?added"}, err
}

func (p *Page) plans(ctx context.Context, x *exchange) (screen, error) {
	query := x.request.URL.Query()
	if id := query.Get("plan"); id != "" {
		// A link that was copied out of a sentence often brings its punctuation along.
		c, err := p.service.Case(ctx, x.browser, strings.ToLower(strings.Trim(id, " .,;:)>\"'`")))
		return caseScreen(c), err
	}
	o, err := p.service.Overview(ctx, x.browser)
	return overviewScreen(o, query.Has("added")), err
}

func (p *Page) errand(ctx context.Context, x *exchange) (screen, error) {
	e, err := p.service.Errand(ctx, x.browser)
	switch {
	case !fault.Is(err, fault.NotFound):
		return errandScreen(e), err
	case x.request.URL.Query().Has("removed"):
		return removedScreen(), nil
	}
	return noErrandScreen(), nil
}

// show serves a screen, or the one that its error calls for.
func (p *Page) show(path string, draw func(context.Context, *exchange) (screen, error)) {
	p.routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		s, err := draw(r.Context(), r.Context().Value(exchangeKey{}).(*exchange))
		status := http.StatusOK
		if errors.Is(err, service.ErrSignedOut) {
			s = signInScreen()
		} else if err != nil {
			s, status = failureScreen(err), statusOf(err)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set(stateHeader, s.digest())
		if w.WriteHeader(status); r.Method != http.MethodHead {
			_ = s.document(p.service.Simulated()).Render(w) // the browser has left
		}
	})
}

// A problem is an error as the script and the command line get it.
type problem struct {
	Code fault.Code `json:"code"`
	What string     `json:"what"`
	Next string     `json:"next"`
}

// act serves an action, which takes JSON and gives JSON.
func act[In any](p *Page, pattern string, action func(context.Context, *exchange, In) (any, error)) {
	p.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out any
		var err error
		if r.Method == http.MethodPost && json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&in) != nil {
			err = fault.Invalid("the request is malformed or too long").Then("reload the page")
		} else {
			out, err = action(r.Context(), r.Context().Value(exchangeKey{}).(*exchange), in)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			failure := fault.From(err)
			out = problem{failure.Code, failure.What, failure.Next}
			w.WriteHeader(statusOf(err))
		}
		_, _ = w.Write(object.Encode(out)) // the browser has left
	})
}

func statusOf(err error) int {
	switch fault.From(err).Code {
	case fault.InvalidArgument:
		return http.StatusBadRequest
	case fault.Unauthenticated, fault.IdentityUnavailable, fault.PlanUserMismatch:
		return http.StatusForbidden
	case fault.NotFound, fault.PlanUnknownOrExpired, fault.PlanStale, fault.Conflict:
		return http.StatusConflict
	case fault.RateLimited, fault.AuthRateLimited:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}
