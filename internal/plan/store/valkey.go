package store

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	valkeyTimeout = 2 * time.Second
	// quotaPause is how long quotas stay local after a failure, so that reads do
	// not each wait for a Valkey that is down.
	quotaPause = 5 * time.Second
)

// ValkeyOptions are the settings of a [Valkey].
type ValkeyOptions struct {
	URL, Password secret.Token
	Roots         *x509.CertPool
	// Scope keeps apart the tenants that share one Valkey.
	Scope string
	Log   *slog.Logger
}

// Valkey is the store, and the quota buckets, that replicas share.
type Valkey struct {
	client valkey.Client
	prefix string
	log    *slog.Logger
	// pausedUntil is in Unix nanoseconds.
	pausedUntil atomic.Int64

	// open ends with Close, and with it the work in the background.
	open       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// NewValkey returns a store even if Valkey is down, since reads go on without it.
func NewValkey(options ValkeyOptions) (*Valkey, error) {
	option, err := valkey.ParseURL(options.URL.Reveal())
	if err != nil {
		return nil, errors.New("its database number or query is not valid") // the library's error may quote the password
	}
	if option.Sentinel.MasterSet != "" {
		return nil, errors.New("it must name one primary, since Sentinel is not supported")
	}
	option.Password = cmp.Or(options.Password.Reveal(), option.Password)
	if option.TLSConfig != nil {
		option.TLSConfig.RootCAs = options.Roots
		option.TLSConfig.InsecureSkipVerify = false
	}
	option.Dialer.Timeout = valkeyTimeout
	option.ForceSingleClient = true
	option.DisableCache = true
	option.DisableRetry = true
	option.PipelineMultiplex = -1 // one connection
	client, err := valkey.NewClient(option)
	if client == nil {
		return nil, err
	}
	if err != nil {
		options.Log.Warn("Valkey cannot be reached; writes are refused until it can", "error", err)
	}
	open, stop := context.WithCancel(context.Background())
	return &Valkey{open: open, stop: stop, client: client, prefix: "f5xc-waap-mcp:" + options.Scope + ":", log: options.Log}, nil
}

// Close closes the connection.
func (v *Valkey) Close() error {
	v.stop()
	v.background.Wait()
	v.client.Close()
	return nil
}

// run runs a script, which makes each operation one atomic step. Scripts take
// the time from Valkey, so that the replicas' clocks need not agree.
func (v *Valkey) run(ctx context.Context, script string, keys []string, args ...any) valkey.ValkeyResult {
	ctx, cancel := context.WithTimeout(ctx, valkeyTimeout)
	defer cancel()
	const clock = "local t = redis.call('TIME'); local now = t[1] * 1000 + t[2] / 1000\n"
	var prefixed []string
	for _, key := range keys {
		prefixed = append(prefixed, v.prefix+key)
	}
	cmd := v.client.B().Eval().Script(clock + script).Numkeys(int64(len(keys))).Key(prefixed...).Arg()
	for _, arg := range args {
		cmd = cmd.Arg(fmt.Sprint(arg))
	}
	return v.client.Do(ctx, cmd.Build())
}

// load decodes the value that a script returned. It returns nil if there is no such value.
func load[T any](result valkey.ValkeyResult, decode func([]byte) (*T, error)) (*T, error) {
	data, err := bytesOf(result)
	if err != nil || data == nil {
		return nil, err
	}
	return decode(data)
}

var errPaused = errors.New("quotas are local for now")

// Draw implements quota.Buckets. A key holds the time at which its bucket will be full again.
// In the script, debt is the milliseconds until then, with this call counted. A bucket holds
// one minute's calls, so any debt beyond a minute is the time to wait.
func (v *Valkey) Draw(ctx context.Context, name string, perMinute int) (time.Duration, error) {
	if time.Now().UnixNano() < v.pausedUntil.Load() {
		return 0, errPaused
	}
	wait, err := v.run(context.WithoutCancel(ctx), `
		local debt = math.max(0, (redis.call('GET', KEYS[1]) or 0) - now) + 60000 / ARGV[1]
		if debt > 60000.5 then return math.ceil(debt - 60000) end
		redis.call('SET', KEYS[1], string.format('%.3f', now + debt), 'PX', 61000)
		return 0`,
		[]string{"quota:" + name}, perMinute).AsInt64()
	if err != nil {
		v.pausedUntil.Store(time.Now().Add(quotaPause).UnixNano())
		v.log.Warn("Valkey cannot be reached; quotas are counted on this replica alone", "error", err)
	}
	return time.Duration(wait) * time.Millisecond, err
}
