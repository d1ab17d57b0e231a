package browser_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

var (
	chromium    = flag.String("chromium", "chromium", "the browser's `program`")
	screenshots = flag.String("screenshots", "", "a `folder` for pictures of every screen, wide and narrow, light and dark")
)

// startBrowser starts the one browser that all tabs share.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath(*chromium)
	harness.Check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(func() { stop(); stopAllocator() })
	harness.Check(t, chromedp.Do(browser))
	return browser
}

// A tab is one person, with cookies and an authenticator of their own.
type tab struct {
	t             *testing.T
	ctx           context.Context
	authenticator webauthn.AuthenticatorID
}

func newTab(browser context.Context, t *testing.T) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	harness.Check(t, chromedp.Do(ctx))
	console, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || message.Source == "security" {
				t.Errorf("the console has: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-watched })

	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	harness.Check(t, err)
	_, err = chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{})
	harness.Check(t, err)
	added, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}})
	harness.Check(t, err)
	return &tab{t, ctx, added.AuthenticatorID}
}

// in returns the same person, in a subtest.
func (p *tab) in(t *testing.T) *tab { return &tab{t, p.ctx, p.authenticator} }

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	harness.Check(p.t, chromedp.Do(ctx, steps...))
}

func (p *tab) open(link string) {
	p.t.Helper()
	// By way of a blank page, and until it takes: the page may be reloading itself.
	for deadline := time.Now().Add(time.Minute); p.peek(`location.href == "about:blank" ? "blank" : (location.href = "about:blank")`) != "blank"; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatal("the tab does not leave its page")
		}
	}
	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`void setTimeout(() => location.href = %q)`, link)))
}

// peek evaluates a script, and returns "" if the page went away beneath it.
func (p *tab) peek(script string) string {
	ctx, cancel := context.WithTimeout(p.ctx, 10*time.Second)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string](script))
	return text
}

// see waits for a screen with this text on it, across any reloads, and returns its name.
func (p *tab) see(text string, screens ...string) string {
	p.t.Helper()
	var got string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		got = p.peek(`document.readyState == "complete" ? document.body.dataset.screen + ": " + document.body.innerText : ""`)
		for _, screen := range screens {
			if strings.HasPrefix(got, screen+": ") && strings.Contains(got, text) {
				return screen
			}
		}
	}
	p.t.Fatalf("want %v with %q, got %s", screens, text, got)
	return ""
}

// press works a control by the keyboard.
func (p *tab) press(selector string) {
	p.t.Helper()
	p.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent("\r"))
}

func (p *tab) fill(selector, text string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`document.querySelector(%q).select()`, selector)), chromedp.SendKeys(chromedp.CSS(selector), text))
}

// wantTyping checks that a field still has its text, and the keyboard.
func (p *tab) wantTyping(selector, text string) {
	p.t.Helper()
	if got := p.peek(fmt.Sprintf(`document.activeElement.matches(%q) ? document.activeElement.value : "no focus"`, selector)); got != text {
		p.t.Errorf("%s has %q, want %q", selector, got, text)
	}
}

func (p *tab) fingerprint(works bool) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: p.authenticator, IsUserVerified: works})
	harness.Check(p.t, err)
}

// look checks that the screen fits a phone, and takes its pictures if they are wanted.
func (p *tab) look(name string) {
	p.t.Helper()
	for _, width := range []int64{375, 1200} {
		p.do(chromedp.EmulateViewport(width, 700))
		if needs, err := chromedp.Run(p.ctx, chromedp.Evaluate[int64](`document.documentElement.scrollWidth`)); err != nil || needs > width {
			p.t.Errorf("%s is %d pixels wide in a window of %d (%v)", name, needs, width, err)
		}
		if *screenshots == "" {
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			harness.Check(p.t, err)
			harness.Check(p.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), p.picture(width), 0o644))
		}
	}
}

// picture returns a PNG of the page. The report of a fleet is too long for one, so only its top is taken.
func (p *tab) picture(width int64) []byte {
	p.t.Helper()
	const maxHeight = 8000
	height, err := chromedp.Run(p.ctx, chromedp.Evaluate[float64](`document.documentElement.scrollHeight`))
	harness.Check(p.t, err)
	clip := &page.Viewport{Width: float64(width), Height: min(height, maxHeight), Scale: 1}
	picture, err := chromedp.Call(p.ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{Clip: clip, CaptureBeyondViewport: new(true)})
	harness.Check(p.t, err)
	return picture.Data
}

func (p *tab) enrol(link string) {
	p.t.Helper()
	p.open(link)
	p.see("Create a passkey", "enrol")
	p.fill("#name", "Work laptop\r")
	p.see("Your passkey is ready", "added")
}

// review opens a plan, and signs in if need be.
func (p *tab) review(link string) {
	p.t.Helper()
	p.open(link)
	if p.see("", "sign-in", "review") == "sign-in" {
		p.press(".primary")
	}
	p.see("Your decision", "review")
}

// approve types the name, as a high-risk plan takes, and uses the passkey.
func (p *tab) approve() {
	p.t.Helper()
	name, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`document.querySelector("label code")?.textContent ?? ""`))
	harness.Check(p.t, err)
	if name != "" {
		p.fill("#typed", name)
	}
	p.press(".primary")
}

func (p *tab) refuse(reason string) {
	p.t.Helper()
	p.press(".refuse summary")
	p.fill("#reason", reason)
	p.press(".danger")
	p.see(reason, "refused")
}
