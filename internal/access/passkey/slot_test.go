package passkey_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
)

func TestAMissingSpareIsMadeWithoutWaitingForAChange(t *testing.T) {
	t.Parallel()
	const document = "stored before there was a spare"
	slot := passkey.WithSpare{Main: new(passkey.Memory), Spare: new(passkey.Memory)}
	_, err := slot.Main.Swap(t.Context(), nil, []byte(document))
	must(t, err)
	_, err = slot.Load(t.Context())
	must(t, err)

	slot.Main = new(passkey.Memory)
	got, err := slot.Load(t.Context())
	must(t, err)
	if string(got) != document {
		t.Errorf("after the loss of the main slot, it holds %q", got)
	}
}
