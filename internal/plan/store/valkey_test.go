package store_test

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
)

func at(url string) store.ValkeyOptions {
	return store.ValkeyOptions{URL: secret.New(url), Scope: "acme", Log: slog.New(slog.DiscardHandler)}
}

func connect(t *testing.T, options store.ValkeyOptions) *store.Valkey {
	t.Helper()
	v, err := store.NewValkey(options)
	must(t, err)
	t.Cleanup(func() { must(t, v.Close()) })
	return v
}

func works(t *testing.T, v *store.Valkey) bool {
	t.Helper()
	return v.Add(t.Context(), newPlan("ann", time.Minute)) == nil
}

func TestReplicasShareQuotasAndTenantsDoNot(t *testing.T) {
	t.Parallel()
	options := at(valkeytest.Start(t).URL)
	a, b := connect(t, options), connect(t, options)
	options.Scope = "other"
	for i, tt := range []struct {
		v       *store.Valkey
		name    string
		refused bool
	}{{a, "ann", false}, {b, "ann", false}, {a, "ann", true}, {b, "ann", true}, {a, "bob", false}, {connect(t, options), "ann", false}} {
		// A refusal costs nothing, so the wait never passes one call's 30 s.
		if wait, err := tt.v.Draw(t.Context(), tt.name, 2); err != nil || (wait > 0) != tt.refused || wait > 30*time.Second+time.Millisecond {
			t.Errorf("call %d: wait %v, %v", i, wait, err)
		}
	}
}

func TestALockOutlastsItsLeaseUntilItsHolderDies(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	options := at(valkeytest.Start(t).URL)
	holder, other := connect(t, options), connect(t, options)
	tryLock(t, holder, "shop")
	time.Sleep(plan.LockLease + time.Second)
	if tryLock(t, other, "shop") != nil {
		t.Fatal("the lease ran out while its holder lived")
	}
	must(t, holder.Close())
	eventually(t, "the lock is free", func() bool { return tryLock(t, other, "shop") != nil })
}

func TestAHolderLearnsThatItsLockWasTaken(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	holder, other := connect(t, at(server.URL)), connect(t, at(server.URL))
	lock := tryLock(t, holder, "shop")
	eventually(t, "another has the lock", func() bool {
		server.Restart()
		_, _ = other.State(t.Context(), newID()) // finds the old connection dead
		return tryLock(t, other, "shop") != nil
	})
	eventually(t, "the holder knows", func() bool { return fault.Is(lock.Renew(t.Context()), fault.Conflict) })
}

func replica(t *testing.T, url, dir string) plan.Store {
	t.Helper()
	s, err := store.WithDir(connect(t, at(url)), dir)
	must(t, err)
	return s
}

//proves:valkey-restored trail: A Valkey that restarts empty loses no record
func TestEveryReplicaHasEveryRecordAfterValkeyRestartsEmpty(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	// As a release that kept records in Valkey alone left it.
	older, dir := newRecord(), t.TempDir()
	must(t, connect(t, at(server.URL)).PutRecord(t.Context(), older))
	a, b := replica(t, server.URL, dir), replica(t, server.URL, t.TempDir())
	eventually(t, "it is on the volume", func() bool {
		got, _ := withDir(t, dir).Record(t.Context(), older.PlanID)
		return got != nil
	})

	own, revised := newRecord(), newRecord()
	must(t, a.PutRecord(t.Context(), own))
	must(t, a.PutRecord(t.Context(), revised))
	revised.Revision++
	must(t, b.PutRecord(t.Context(), revised))
	server.Stop()
	server.Restart()
	for _, s := range []plan.Store{a, b} {
		for _, want := range []*plan.Record{older, own, revised} {
			eventually(t, "the last revision is back", func() bool {
				got, _ := s.Record(t.Context(), want.PlanID)
				return cmp.Equal(got, want)
			})
		}
	}
}

func TestNoRecordIsDroppedForRoom(t *testing.T) {
	t.Parallel()
	for _, s := range []plan.Store{store.NewMemory(), connect(t, at(valkeytest.Start(t).URL))} {
		first := newRecord()
		must(t, s.PutRecord(t.Context(), first))
		race(s, s, func(s plan.Store) {
			for range 505 { // by each of 20
				if err := s.PutRecord(t.Context(), newRecord()); err != nil {
					t.Error(err)
				}
			}
		})
		if got, err := s.Record(t.Context(), first.PlanID); got == nil {
			t.Errorf("%T: the oldest is gone: %v", s, err)
		}
	}
}

func TestWhileValkeyIsDownWritesStopAndQuotasAreLocal(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	early := connect(t, at(server.URL))
	server.Stop()
	late := connect(t, at(server.URL))
	for _, v := range []*store.Valkey{early, late} {
		ctx, p := t.Context(), newPlan("ann", time.Minute)
		_, load := v.Plan(ctx, p.ID)
		_, swap := v.SwapState(ctx, newState())
		_, lock := v.TryLock(ctx, "shop")
		_, record := v.Record(ctx, p.ID)
		for _, err := range []error{v.Add(ctx, p), load, swap, lock, record, v.PutRecord(ctx, newRecord()), v.DeleteRecord(ctx, p.ID)} {
			expect(t, err, fault.StateUnavailable)
		}
		keeper := quota.NewKeeper(quota.Limits{PerUser: 1, Global: 9}, v)
		must(t, keeper.Admit(ctx, "ann", "tool", nil))
		expect(t, keeper.Admit(ctx, "ann", "tool", nil), fault.RateLimited)
	}
	server.Restart()
	if !works(t, early) || !works(t, late) {
		t.Error("a replica did not reconnect")
	}
	if _, err := late.Draw(t.Context(), "ann", 1); err == nil {
		t.Error("reads would each have waited for the Valkey that was down")
	}
}

func TestThePasswordIsUsedAndNeverShown(t *testing.T) {
	t.Parallel()
	url := valkeytest.Start(t, "--requirepass", "hunter2").URL
	var log strings.Builder
	for _, tt := range []struct {
		inURL, apart string
		works        bool
	}{{":hunter2@", "", true}, {"", "hunter2", true}, {":hunter3@", "hunter2", true}, {":hunter3@", "", false}, {"", "", false}} {
		options := at(strings.Replace(url, "//", "//"+tt.inURL, 1))
		options.Password, options.Log = secret.New(tt.apart), slog.New(slog.NewTextHandler(&log, nil))
		if works(t, connect(t, options)) != tt.works {
			t.Errorf("%+v is wrong", tt)
		}
	}
	_, err := store.NewValkey(at(strings.Replace(url, "//", "//:hunter2@", 1) + "/%zz"))
	if err == nil || strings.Contains(err.Error()+log.String(), "hunter") {
		t.Errorf("got %v, and the log %s", err, &log)
	}
}

func TestTLSNeedsATrustedCertificate(t *testing.T) {
	t.Parallel()
	source := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	url := valkeytest.StartTLS(t, file("CERTIFICATE", source.Certificate().Raw), file("PRIVATE KEY", key)).URL

	if works(t, connect(t, at(url))) || works(t, connect(t, at(url+"?skip_verify=true"))) {
		t.Error("an unknown certificate was trusted")
	}
	options := at(url)
	options.Roots = x509.NewCertPool()
	options.Roots.AddCert(source.Certificate())
	if !works(t, connect(t, options)) {
		t.Error("the extra CA was not trusted")
	}
}
