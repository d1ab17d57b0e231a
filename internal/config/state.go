package config

import (
	"cmp"
	"path/filepath"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// userStateDir returns where an operating system's convention puts this program's
// state, or "" if the environment names no home.
func userStateDir(goos string, getenv func(string) string) string {
	base := getenv("HOME")
	below := ".local/state"
	xdg := getenv("XDG_STATE_HOME")
	switch {
	case goos == "windows":
		base = getenv("LOCALAPPDATA")
		below = ""
	case goos == "darwin":
		below = "Library/Application Support"
	case filepath.IsAbs(xdg):
		base = xdg
		below = ""
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, below, "f5xc-waap-mcp")
}

// state sets the state folder. In write mode it also puts the audit file and the revert
// records in that folder, unless their own settings name another place.
func (p *parser) state(c *Config) {
	c.StateDir = cmp.Or(p.path(&p.StateDir), p.userStateDir)
	if c.StateDir != "" && c.StateDir == p.userStateDir && p.userConfigDir != "" {
		// The name tells apart the state folders of one user, who may set XDG_STATE_HOME.
		name := object.Digest([]byte(c.StateDir))[:16] + ".json"
		c.SparePasskeys = filepath.Join(p.userConfigDir, "f5xc-waap-mcp-passkeys", name)
	}
	if !c.Writes() || (c.AuditLog != "" && c.RollbackDir != "") {
		return
	}
	//guard:nowhere-durable c.StateDir == "" => false
	if c.StateDir == "" {
		p.refuse(&p.StateDir, "required in write mode when the user has no home folder: where to keep the audit file and the revert records")
		return
	}
	if c.AuditLog == "" {
		c.AuditLog = filepath.Join(c.StateDir, "audit", "audit.log")
		c.AuditEcho = true
	}
	//guard:records-on-disk filepath.Join(c.StateDir, "rollback") => ""
	c.RollbackDir = cmp.Or(c.RollbackDir, filepath.Join(c.StateDir, "rollback"))
}
