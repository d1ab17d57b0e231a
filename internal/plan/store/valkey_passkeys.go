package store

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
)

// Passkeys is where the replicas keep the passkeys.
func (v *Valkey) Passkeys() passkey.Slot { return valkeySlot{valkey: v, key: []string{"passkeys"}} }

type valkeySlot struct {
	valkey *Valkey
	key    []string
}

func (s valkeySlot) Load(ctx context.Context) ([]byte, error) {
	return bytesOf(s.valkey.run(ctx, `return redis.call('GET', KEYS[1])`, s.key))
}

func (s valkeySlot) Swap(ctx context.Context, previous, next []byte) (bool, error) {
	return s.valkey.run(ctx, `
		if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
		redis.call('SET', KEYS[1], ARGV[2])
		return 1`, s.key, string(previous), string(next)).AsBool()
}
