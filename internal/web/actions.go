package web

import (
	"context"
	"encoding/json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// A form is all that the script may send.
type form struct {
	// These hidden fields say what the page showed, so that the form acts on nothing else.
	Viewer  string `json:"viewer"`
	PlanID  string `json:"plan"`
	TaskID  string `json:"task"`
	Subject string `json:"subject"`

	// The person types these.
	Typed  string `json:"typed"`
	Reason string `json:"reason"`
	Name   string `json:"name"`

	// Code is the secret in a passkey link. Answer is the passkey's signed answer to a challenge.
	Code   string          `json:"code"`
	Answer json.RawMessage `json:"answer"`
}

func (f form) task() service.TaskForm { return service.TaskForm{TaskID: f.TaskID, Subject: f.Subject} }

// done is the reply to an action that succeeded. Next is where the browser goes, if it is not to stay on its page.
type done struct {
	Next string `json:"next,omitempty"`
}

// An actionFunc carries out a form, and returns the reply.
type actionFunc func(context.Context, *visit, form) (any, error)

// actions returns every action by its name. One that takes a passkey is two requests: NAME/begin
// returns the challenge, and NAME takes the signed answer.
func (p *Page) actions() map[string]actionFunc {
	return map[string]actionFunc{
		"sign-in/begin": p.beginSignIn,
		"sign-in":       p.signIn,
		"sign-out":      p.signOut,
		"approve/begin": p.beginApproval,
		"approve":       p.approve,
		"refuse":        p.refuse,
		"open-link":     p.openLink,
		"prove/begin":   p.beginProof,
		"prove":         p.prove,
		"enrol/begin":   p.beginEnrolment,
		"enrol":         p.enrol,
	}
}

func (p *Page) beginSignIn(ctx context.Context, v *visit, _ form) (any, error) {
	return p.service.BeginSignIn(ctx, v.browser)
}

func (p *Page) signIn(ctx context.Context, v *visit, f form) (any, error) {
	session, err := p.service.SignIn(ctx, v.browser, f.Answer)
	if err == nil {
		v.setCookie(sessionCookie, session, service.SessionLifetime)
	}
	return done{}, err
}

func (p *Page) signOut(ctx context.Context, v *visit, _ form) (any, error) {
	return done{}, p.service.SignOut(ctx, v.browser)
}

func (p *Page) beginApproval(ctx context.Context, v *visit, f form) (any, error) {
	return p.service.BeginApproval(ctx, v.browser, service.ApprovalForm{PlanID: f.PlanID, Subject: f.Subject, Typed: f.Typed})
}

func (p *Page) approve(ctx context.Context, v *visit, f form) (any, error) {
	return done{}, p.service.Approve(ctx, v.browser, f.PlanID, f.Answer)
}

func (p *Page) refuse(ctx context.Context, v *visit, f form) (any, error) {
	return done{}, p.service.RefusePlan(ctx, v.browser, f.PlanID, f.Reason)
}

func (p *Page) openLink(ctx context.Context, v *visit, f form) (any, error) {
	taskID, cookie, err := p.service.OpenLink(ctx, v.browser, secret.New(f.Code))
	if err != nil {
		return nil, err
	}
	v.setCookie(taskCookie+taskID, cookie, service.LinkLifetime)
	return done{Next: v.server.Path + service.LinkPath + "?task=" + taskID}, nil
}

func (p *Page) beginProof(ctx context.Context, v *visit, f form) (any, error) {
	return p.service.BeginProof(ctx, v.browser, f.task())
}

func (p *Page) prove(ctx context.Context, v *visit, f form) (any, error) {
	return done{}, p.service.Prove(ctx, v.browser, f.task(), f.Answer)
}

func (p *Page) beginEnrolment(ctx context.Context, v *visit, f form) (any, error) {
	return p.service.BeginEnrolment(ctx, v.browser, f.task())
}

func (p *Page) enrol(ctx context.Context, v *visit, f form) (any, error) {
	session, err := p.service.Enrol(ctx, v.browser, f.task(), f.Name, f.Answer)
	if err == nil {
		v.setCookie(sessionCookie, session, service.SessionLifetime)
	}
	return done{}, err
}
