//go:build unix

package config

import "testing"

func TestTheStateFolderFollowsTheSystemsConvention(t *testing.T) {
	for _, c := range []struct{ goos, xdg, want string }{
		{"linux", "", "/home/ann/.local/state"},
		{"linux", "relative", "/home/ann/.local/state"},
		{"linux", "/state", "/state"},
		{"darwin", "", "/home/ann/Library/Application Support"},
		{"windows", "", "C:/Users/ann/AppData/Local"},
	} {
		env := map[string]string{"HOME": "/home/ann", "LOCALAPPDATA": "C:/Users/ann/AppData/Local", "XDG_STATE_HOME": c.xdg}
		if got := userStateDir(c.goos, func(name string) string { return env[name] }); got != c.want+"/f5xc-waap-mcp" {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
