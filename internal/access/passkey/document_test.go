package passkey_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func enrol(t *testing.T, r *passkey.Registry, name string) error {
	return r.Add(t.Context(), passkey.AccountOf(identity.User{Tenant: "acme", Email: name}), passkey.Key{ID: name}, "", nil)
}

func wantUsers(t *testing.T, r *passkey.Registry, want int) {
	t.Helper()
	if accounts, err := r.Accounts(t.Context()); err != nil || len(accounts) != want {
		t.Fatalf("got %v, %v; want %d users", accounts, err, want)
	}
}

func wantClosed(t *testing.T, registries ...*passkey.Registry) {
	t.Helper()
	for _, r := range registries {
		_, err := r.Accounts(t.Context())
		if !fault.Is(err, fault.StateUnavailable) || !fault.Is(enrol(t, r, "newcomer"), fault.StateUnavailable) {
			t.Fatalf("the store is open: %v", err)
		}
	}
}

// replicas returns a store's path, and a way to start another server on it.
func replicas(t *testing.T) (string, func() *passkey.Registry) {
	path := filepath.Join(t.TempDir(), "passkeys.json")
	return path, func() *passkey.Registry { return passkey.NewRegistry(passkey.File(path), new(passkey.Memory), nil) }
}

func unrecorded[T any](T) error { return nil }

//proves:passkeys-emptied confirmation: An emptied store of passkeys brings back neither the form nor open enrolment
//proves:passkeys-marked-lost confirmation: Nor on a replica that never saw the passkeys
func TestAnEmptiedStoreIsClosedUntilTheOperatorActs(t *testing.T) {
	path, start := replicas(t)
	old, fresh := start(), start()
	must(t, enrol(t, old, "a"))
	must(t, os.Remove(path))
	wantClosed(t, old, fresh)
	if fresh.Restore(t.Context(), false, unrecorded) == nil {
		t.Fatal("a replica without a copy restored it")
	}
	must(t, fresh.Restore(t.Context(), true, unrecorded))
	wantUsers(t, old, 0)
	if err := old.Restore(t.Context(), true, unrecorded); !fault.Is(err, fault.NoChange) {
		t.Errorf("emptying a whole store gave %v", err)
	}
}

//proves:passkeys-rolled-back confirmation: An older store does not bring back a removed passkey
//proves:passkeys-newest-copy confirmation: Nor does a replica's older copy
func TestARemovedPasskeyStaysRemoved(t *testing.T) {
	path, start := replicas(t)
	current, behind := start(), start()
	must(t, enrol(t, behind, "a"))
	must(t, enrol(t, behind, "b"))
	backup, err := os.ReadFile(path)
	must(t, err)
	must(t, current.Revoke(t.Context(), "a", unrecorded))
	must(t, os.WriteFile(path, backup, 0o600))
	wantClosed(t, current, behind)
	if behind.Restore(t.Context(), false, unrecorded) == nil {
		t.Fatal("the older copy was restored")
	}
	must(t, current.Restore(t.Context(), false, unrecorded))
	wantUsers(t, behind, 1)
}

func TestStoredVersions(t *testing.T) {
	const first = `{"format_version":1,"lineage":"L","revision":3,"accounts":{"acme/u1":{"user":"acme/u1","label":"a@example.com","email":"a@example.com",
		"user_uuid":"u1","vouched":"2026-12-01T10:00:00Z","keys":[{"id":"k1","name":"Laptop","added":"2026-11-01T10:00:00Z","used":"2026-11-02T10:00:00Z",
		"credential":"AQI=","public_key":"AwQ=","transports":["internal"],"syncs":true,"sign_count":7}]}}}`
	path, start := replicas(t)
	r := start()
	must(t, os.WriteFile(path, []byte(first), 0o600))
	accounts, err := r.Accounts(t.Context())
	const want = "{acme/u1 a@example.com a@example.com u1 2026-12-01 10:00:00 +0000 UTC " +
		"[{k1 Laptop 2026-11-01 10:00:00 +0000 UTC 2026-11-02 10:00:00 +0000 UTC [1 2] [3 4] [internal] true 7}]}"
	if got := fmt.Sprint(accounts["acme/u1"]); err != nil || got != want {
		t.Fatalf("version 1 opened as %s, %v", got, err)
	}
	for text, restorable := range map[string]bool{"": true, "{}": true, first[:90]: true, `{"format_version":2,"lineage":"L","revision":9}`: false} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		wantClosed(t, r, start())
		if err := r.Restore(t.Context(), false, unrecorded); (err == nil) != restorable {
			t.Errorf("restoring %q gave %v", text, err)
		}
	}
}

func TestProcessesThatShareAFolderLoseNoChange(t *testing.T) {
	dir := t.TempDir()
	start := func() *passkey.Registry {
		return passkey.NewRegistry(passkey.File(filepath.Join(dir, "a")), passkey.File(filepath.Join(dir, "b")), nil)
	}
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if err := enrol(t, start(), fmt.Sprint("user", i)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	wantUsers(t, start(), 8)
}

//proves:passkeys-remembered confirmation: Removing the whole state folder under a running server does not bring back the form
func TestALossOfTheCopyTooIsNoticedWhileTheServerRuns(t *testing.T) {
	dir := t.TempDir()
	start := func() *passkey.Registry {
		return passkey.NewRegistry(passkey.File(filepath.Join(dir, "book")), passkey.File(filepath.Join(dir, "copy")), nil)
	}
	running := start()
	must(t, enrol(t, running, "a"))
	must(t, os.RemoveAll(dir))
	wantClosed(t, running, start())
	must(t, start().Restore(t.Context(), true, unrecorded))
	wantUsers(t, running, 0)
}
