package store

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

const (
	// mirrorPoll is how often a replica looks for the others' records, and whether Valkey
	// has lost its data.
	mirrorPoll = 200 * time.Millisecond
	// handOverTime is how long after putting a record a replica delays its exit, so that the
	// others can copy the record.
	handOverTime = 3 * mirrorPoll
)

// A mirror keeps the same revert records in a replica's folder and in Valkey. It pulls what
// the other replicas put, and pushes the folder's records back when Valkey has lost them.
// The change log is Valkey's list of record ids, in the order in which they were last put or deleted.
type mirror struct {
	valkey *Valkey
	files  *folder
	// heartbeatKey is where the replica counts its polls.
	heartbeatKey string
	// published is when the replica last put a record, in Unix nanoseconds.
	published atomic.Int64

	// pulling is a lock that can be waited for with a context. It is held during a pull, and
	// guards the fields below.
	pulling chan struct{}
	// logComplete is set once the change log is known to name every record in Valkey.
	logComplete bool
	// position is how far the change log has been pulled.
	position int64
}

// startMirror returns a mirror that works in the background until Valkey is closed.
func startMirror(v *Valkey, files *folder) *mirror {
	m := &mirror{valkey: v, files: files, heartbeatKey: "mirrored:" + rand.Text(), pulling: make(chan struct{}, 1)}
	v.background.Go(func() { m.run(v.open) })
	return m
}

// publish puts a record of this replica's where the others find it.
func (m *mirror) publish(ctx context.Context, r *plan.Record) error {
	err := m.valkey.PutRecord(ctx, r)
	m.published.Store(time.Now().UnixNano())
	return err
}

// run pulls at every poll, until ctx ends. It also pushes at the start, and after Valkey has
// been unreachable or has lost its data.
func (m *mirror) run(ctx context.Context) {
	tick := time.Tick(mirrorPoll)
	pushDue := true
	warned := false
	for beat := 1; ; beat++ {
		// The heartbeat comes first, so that a loss during a push is noticed too.
		lost, err := m.heartbeat(ctx, beat)
		pushDue = pushDue || lost || err != nil
		if err == nil {
			err = m.exchange(ctx, pushDue)
			pushDue = pushDue && err != nil
			if !warned {
				m.warn(ctx, err)
			}
			warned = err != nil
		}
		select {
		case <-tick:
		case <-ctx.Done():
			time.Sleep(handOverTime - time.Since(time.Unix(0, m.published.Load())))
			return
		}
	}
}

// exchange pulls before it pushes, so that a record that was deleted is not brought back.
func (m *mirror) exchange(ctx context.Context, push bool) error {
	err := m.pull(ctx)
	if err != nil || !push {
		return err
	}
	return m.push(ctx)
}

func (m *mirror) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		m.valkey.log.Warn("not every revert record could be copied between Valkey and the disk", "error", err)
	}
}

// heartbeat stores the number of this poll, and reports whether Valkey had lost that of the
// one before. It has then restarted, empty or from an older snapshot.
func (m *mirror) heartbeat(ctx context.Context, beat int) (lost bool, err error) {
	previous, err := m.valkey.run(ctx, `
		local previous = redis.call('GET', KEYS[1])
		redis.call('SET', KEYS[1], ARGV[1], 'EX', 3600)
		return tonumber(previous or -1)`, []string{m.heartbeatKey}, beat).AsInt64()
	return int(previous) != beat-1, err
}

// pull brings the folder up to date with the change log.
func (m *mirror) pull(ctx context.Context) error {
	select {
	case m.pulling <- struct{}{}:
		defer func() { <-m.pulling }()
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	if !m.logComplete {
		if err := m.valkey.completeChangeLog(ctx); err != nil {
			return err
		}
		m.logComplete = true
	}
	for {
		entries, err := m.valkey.changesAfter(ctx, m.position)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			if err := m.pullRecord(ctx, entry.planID); err != nil {
				return err
			}
			m.position = entry.position
		}
	}
}

func (m *mirror) pullRecord(ctx context.Context, planID string) error {
	revision, err := m.valkey.recordRevision(ctx, planID)
	switch {
	case err != nil:
		return err
	case revision == noRevision:
		return m.dropUnconfirmed(planID)
	case revision <= m.files.revision(planID):
		return nil
	}
	record, err := m.valkey.Record(ctx, planID)
	if fault.Is(err, fault.StateUnavailable) {
		return err
	}
	if record == nil {
		m.warn(ctx, err) // a damaged record would be no better next time
		return nil
	}
	//guard:records-reach-replicas m.files.put(record) => nil
	return m.files.put(record)
}

// dropUnconfirmed follows another replica's deletion, which is only ever of a record whose
// request changed nothing. A record of a change that was read back is kept whatever Valkey says.
func (m *mirror) dropUnconfirmed(planID string) error {
	record, _ := m.files.get(planID) // one that cannot be read is kept too
	confirmed := func(step plan.SentStep) bool { return !step.Pending }
	if record == nil || slices.ContainsFunc(record.Steps, confirmed) {
		return nil
	}
	return m.files.remove(planID)
}

// push gives Valkey the records that it lacks, or has in an earlier revision.
func (m *mirror) push(ctx context.Context) error {
	ids, err := m.files.planIDs()
	if err != nil {
		return err
	}
	//guard:valkey-restored range ids => range ids[:0]
	for _, id := range ids {
		if err := m.pushRecord(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) pushRecord(ctx context.Context, planID string) error {
	revision, err := m.valkey.recordRevision(ctx, planID)
	if err != nil {
		return err
	}
	if revision != noRevision && revision >= m.files.revision(planID) {
		return nil
	}
	record, err := m.files.get(planID)
	if record == nil {
		m.warn(ctx, err) // a damaged record would be no better next time
		return nil
	}
	return m.valkey.PutRecord(ctx, record)
}
