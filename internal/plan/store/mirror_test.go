package store_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
)

// awaitOnDisk waits until a folder has the record, or has none if want is nil.
func awaitOnDisk(t *testing.T, dir, planID string, want *plan.Record) {
	t.Helper()
	disk := withDir(t, dir)
	eventually(t, "the folder has what the other replica put", func() bool {
		got, _ := disk.Record(t.Context(), planID)
		return cmp.Equal(got, want)
	})
}

//proves:records-reach-replicas trail: A record outlives both the replica that wrote it and Valkey's data
func TestARecordOutlivesItsReplicaAndValkeysData(t *testing.T) {
	t.Parallel()
	server, dir := valkeytest.Start(t), t.TempDir()
	first := newRecord()
	must(t, connect(t, at(server.URL)).PutRecord(t.Context(), first))
	staying := replica(t, server.URL, dir)
	awaitOnDisk(t, dir, first.PlanID, first) // so it has done all that it does at its start

	connection := connect(t, at(server.URL))
	leaving, err := store.WithDir(connection, t.TempDir())
	must(t, err)
	record := newRecord()
	must(t, leaving.PutRecord(t.Context(), record))
	record.Revision++
	record.Steps[0].Pending = false
	must(t, leaving.PutRecord(t.Context(), record))
	must(t, connection.Close())
	awaitOnDisk(t, dir, record.PlanID, record)

	server.Restart()
	for _, s := range []plan.Store{staying, replica(t, server.URL, t.TempDir())} {
		eventually(t, "every replica has the record", func() bool {
			got, _ := s.Record(t.Context(), record.PlanID)
			return cmp.Equal(got, record)
		})
	}
}

func TestADeletionReachesOnlyRecordsThatChangedNothing(t *testing.T) {
	t.Parallel()
	server, dir := valkeytest.Start(t), t.TempDir()
	writer := connect(t, at(server.URL))
	replica(t, server.URL, dir)
	confirmed, refused := newRecord(), newRecord()
	confirmed.Steps[0].Pending = false
	for _, record := range []*plan.Record{confirmed, refused} {
		must(t, writer.PutRecord(t.Context(), record))
		awaitOnDisk(t, dir, record.PlanID, record)
		must(t, writer.DeleteRecord(t.Context(), record.PlanID))
	}
	awaitOnDisk(t, dir, refused.PlanID, nil)
	awaitOnDisk(t, dir, confirmed.PlanID, confirmed)
}
