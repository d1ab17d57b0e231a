package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

//go:embed assets
var assets embed.FS

const (
	// keyringPath is for the command line, and takes an XC token.
	keyringPath  = service.PagePath + "/keyring"
	maxBodyBytes = 64 << 10
	// stateHeader has the digest of a screen's state. The script sends the digest of the screen
	// that it shows, and gets an empty reply if the screen has not changed.
	stateHeader = "Page-State"
)

func (p *Page) addRoutes() {
	p.routes.Handle("GET /{$}", http.RedirectHandler(p.base, http.StatusFound))
	p.routes.HandleFunc("GET "+service.PagePath+"/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("name")) //nolint:gosec // assets holds only what is embedded
	})
	p.serveScreen(service.PagePath, p.plans)
	p.serveScreen(service.PagePath+"/{$}", p.plans)
	p.serveScreen(service.LinkPath, p.passkeyTask)

	for name, action := range p.actions() {
		serveJSON(p, "POST "+service.PagePath+"/"+name, func(ctx context.Context, v *visit, f form) (any, error) {
			v.browser.ShownViewer = f.Viewer
			return action(ctx, v, f)
		})
	}
	serveJSON(p, "GET "+keyringPath, func(ctx context.Context, v *visit, _ struct{}) (any, error) {
		return p.service.Passkeys(ctx, v.browser.From)
	})
	serveJSON(p, "POST "+keyringPath, func(ctx context.Context, v *visit, change service.KeyChange) (any, error) {
		return p.service.PasskeyLink(ctx, v.browser.From, change)
	})
}

// plans draws the plan that the address names, or else the list of plans.
func (p *Page) plans(ctx context.Context, v *visit) (screen, error) {
	// A link that was copied out of a sentence often brings its punctuation along.
	id := strings.ToLower(strings.Trim(v.request.URL.Query().Get("plan"), " .,;:)>\"'`"))
	if id != "" {
		maxAge := service.CheckNow
		if v.request.Header.Get(stateHeader) != "" { // the page is open already
			maxAge = service.CheckPeriodically
		}
		view, err := p.service.Plan(ctx, v.browser, id, maxAge)
		return p.planScreen(view), err
	}
	o, err := p.service.Overview(ctx, v.browser)
	return p.overviewScreen(o), err
}

func (p *Page) passkeyTask(ctx context.Context, v *visit) (screen, error) {
	task, err := p.service.PasskeyTask(ctx, v.browser, v.request.URL.Query().Get("task"))
	if fault.Is(err, fault.NotFound) {
		return noTaskScreen(err), nil
	}
	return p.taskScreen(task), err
}

// serveScreen serves what draw returns, or the screen that its error calls for.
func (p *Page) serveScreen(path string, draw func(context.Context, *visit) (screen, error)) {
	p.routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		s, err := draw(r.Context(), visitOf(r))
		status := http.StatusOK
		if errors.Is(err, service.ErrSignedOut) {
			s = p.signInScreen()
		} else if err != nil {
			s = failureScreen(err)
			status = statusOf(err)
		}
		w.Header().Set(stateHeader, s.digest())
		if r.Header.Get(stateHeader) == s.digest() {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_ = p.document(s).Render(w) // this fails only if the browser has left
	})
}

// A problem is an error as the script and the command line get it.
type problem struct {
	Code fault.Code `json:"code"`
	What string     `json:"what"`
	Next string     `json:"next"`
}

// serveJSON serves a request that takes JSON, if it is a POST, and gives JSON.
func serveJSON[In any](p *Page, pattern string, handle func(context.Context, *visit, In) (any, error)) {
	decodeAndHandle := func(w http.ResponseWriter, r *http.Request) (any, error) {
		var in In
		if r.Method == http.MethodPost {
			body := http.MaxBytesReader(w, r.Body, maxBodyBytes)
			if err := json.NewDecoder(body).Decode(&in); err != nil {
				return nil, fault.Invalid("the request is malformed or too long").Then("reload the page")
			}
		}
		return handle(r.Context(), visitOf(r), in)
	}
	p.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		reply, err := decodeAndHandle(w, r)
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			failure := fault.From(err)
			reply = problem{Code: failure.Code, What: failure.What, Next: failure.Next}
			w.WriteHeader(statusOf(err))
		}
		_, _ = w.Write(object.Encode(reply)) // this fails only if the browser has left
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
