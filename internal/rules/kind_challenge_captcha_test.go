package rules

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

func TestAJavaScriptChallengeDoesNotReplaceACaptcha(t *testing.T) {
	t.Parallel()
	var script, captcha waap.ChallengeRule
	script.Spec.JS = &waap.Marker{}
	captcha.Spec.Captcha = &waap.Marker{}
	if readChallengeRule(script).Replaces(readChallengeRule(captcha)) {
		t.Error("a JavaScript challenge is taken to do all that a CAPTCHA does")
	}
	if !readChallengeRule(captcha).Replaces(readChallengeRule(script)) {
		t.Error("a CAPTCHA is not taken to do all that a JavaScript challenge does")
	}
}
