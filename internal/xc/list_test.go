package xc_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var firewalls = xc.Selection{Kind: catalog.AppFirewall, Namespace: "prod", Specs: true}

func ignore(context.Context, xc.Object) error { return nil }

// writing is a tenant whose replies arrive as it writes them.
type writing func(w io.Writer)

func (write writing) RoundTrip(req *http.Request) (*http.Response, error) {
	r, w := io.Pipe()
	context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
	go func() {
		write(w)
		_ = w.Close()
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: r}, nil
}

// listOf writes n items of some size, with a pause after each.
func listOf(n, size int, pause time.Duration) writing {
	return func(w io.Writer) {
		item := `{"name":"a","namespace":"prod","get_spec":{"x":"` + strings.Repeat("x", size) + `"}},`
		fmt.Fprint(w, `{"items":[`)
		for range n {
			if _, err := io.WriteString(w, item); err != nil {
				return
			}
			time.Sleep(pause)
		}
		fmt.Fprint(w, `{"name":"foreign"}],"errors":null}`)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAListPastTheLimitOnRepliesIsReadInLittleMemory(t *testing.T) {
	const items, size = 700, 100_000
	c := settings()
	c.MaxResponseBytes = 64 << 20
	seen, before, grown := 0, liveHeap(), int64(0)
	err := xc.NewClient(c, listOf(items, size, 0), "test").Reader(token).Each(t.Context(), firewalls, func(context.Context, xc.Object) error {
		if seen++; seen == items-1 {
			grown = liveHeap() - before
		}
		return nil
	})
	if err != nil || seen != items || grown > 4<<20 {
		t.Errorf("%d items took %d bytes and gave %v", seen, grown, err)
	}
}

func TestAListIsLimitedByItsItemsAndItsSilences(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := func(tenant writing) *xc.Reader { return xc.NewClient(settings(), tenant, "test").Reader(token) }
		slow := func(context.Context, xc.Object) error { time.Sleep(time.Minute); return nil }
		if err := reader(listOf(9, 3000, 10*time.Second)).Each(t.Context(), firewalls, slow); err != nil {
			t.Errorf("a slow list and a slow reader gave %v", err)
		}
		expect(t, reader(listOf(9, 5000, 0)).Each(t.Context(), firewalls, ignore), fault.ResponseTooLarge, "4096 bytes")
		_, err := reader(listOf(9, 3000, 0)).List(t.Context(), firewalls)
		expect(t, err, fault.ResponseTooLarge, "4096 bytes")
		expect(t, reader(func(w io.Writer) {
			fmt.Fprint(w, `{"items":[`, strings.Repeat("{},", 2000))
			time.Sleep(time.Minute)
		}).Each(t.Context(), firewalls, ignore), fault.UpstreamTimeout, "in time")
		time.Sleep(time.Minute)
	})
}

func TestABrokenListIsNeverTakenForAWholeOne(t *testing.T) {
	for _, body := range []string{`{"items":[{"name":"a"}`, `{"items":[{"name":"a"}]`, `{"items":{}}`, `{"items":[7]}`, `{}{}`, `[]`, `{"message":"no"}`, `<html>`} {
		expect(t, (&stub{handle: reply(200, body)}).reader().Each(t.Context(), firewalls, ignore), fault.ResponseInvalid, "")
	}
}

func TestSpecsThatAListLacksAreReadOneByOne(t *testing.T) {
	for status, want := range map[int]fault.Code{404: "", 403: fault.UpstreamForbidden} {
		s := &stub{handle: func(w http.ResponseWriter, r *http.Request) {
			switch path.Base(r.URL.Path) {
			case "app_firewalls":
				fmt.Fprint(w, `{"items":[{"name":"a","namespace":"prod","get_spec":null},{"name":"b","namespace":"prod"},
					{"name":"c","namespace":"prod","get_spec":{"blocking":{}}}]}`)
			case "a":
				fmt.Fprint(w, `{"spec":{"blocking":{}}}`)
			default:
				w.WriteHeader(status)
			}
		}}
		got, err := s.reader().List(t.Context(), firewalls)
		if len(got) != 2 || s.requests.Load() != 3 || (err != nil) != (want != "") || (err != nil && !fault.Is(err, want)) {
			t.Fatalf("%d: got %v and %v in %d requests", status, got, err, s.requests.Load())
		}
		if spec, err := got[0].Spec(); err != nil || !strings.Contains(string(object.Encode(spec)), `"blocking"`) {
			t.Errorf("got %v, %v", spec, err)
		}
	}
}

func TestListsWaitTheirTurnAndMayListInsideIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 100
		client := xc.NewClient(settings(), listOf(1, 1, 0), "test")
		var open atomic.Int32
		var order []int
		var all sync.WaitGroup
		release := make(chan struct{})
		started := make(chan int, calls)
		for i := range calls {
			all.Go(func() {
				reader := client.Reader(token)
				err := reader.Each(t.Context(), firewalls, func(ctx context.Context, _ xc.Object) error {
					started <- i
					open.Add(1)
					<-release
					return reader.Scan(ctx, func() error { return reader.Each(ctx, firewalls, ignore) })
				})
				if err != nil {
					t.Error(err)
				}
			})
			time.Sleep(time.Second) // for its turn at the endpoint too
		}
		if open.Load() != 32 {
			t.Errorf("%d lists are open", open.Load())
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expect(t, client.Reader(token).Each(ctx, firewalls, ignore), fault.RateLimited, "waited")
		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		expect(t, client.Reader(token).Each(ctx, firewalls, ignore), fault.Cancelled, "")

		for range calls {
			release <- struct{}{}
			time.Sleep(time.Second)
			order = append(order, <-started)
		}
		if all.Wait(); !slices.IsSorted(order) {
			t.Errorf("they were served in the order %v", order)
		}
	})
}

func TestACallTakesOneScanSlotAndMayKeepIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := xc.NewClient(settings(), nil, "test")
		start := time.Now()
		var all sync.WaitGroup
		for i := range 12 {
			reader := client.Reader(token)
			call, end := context.WithCancel(t.Context())
			t.Cleanup(end)
			for range 3 {
				all.Go(func() {
					defer end()
					err := reader.Scan(call, func() error {
						reader.HoldScanSlot(call)
						if got, want := time.Since(start), time.Duration(i/4)*time.Second; got != want {
							t.Errorf("call %d began after %v, not %v", i, got, want)
						}
						return nil
					})
					if time.Sleep(time.Second); err != nil {
						t.Error(err)
					}
				})
			}
			synctest.Wait()
		}
		all.Wait()
	})
}

//proves:own-pages identity: What was read with one token is never shown to another
func TestWhatIsKeptIsBoundedInSizeAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := xc.NewClient(settings(), nil, "test")
		reader := client.Reader(token)
		for _, question := range []string{"a", "b", "c", "c"} {
			reader.Cache(question, question, 10<<20)
		}
		reader.Cache("huge", "huge", 1<<30)
		kept := func(r *xc.Reader) string {
			return fmt.Sprint([]any{r.Cached("a"), r.Cached("b"), r.Cached("c"), r.Cached("huge")})
		}
		const nothing = "[<nil> <nil> <nil> <nil>]"
		if got := kept(client.Reader(token)); got != "[<nil> b c <nil>]" {
			t.Errorf("the next call finds %s", got)
		}
		if got := kept(client.Reader(secret.New("another"))); got != nothing {
			t.Errorf("another user finds %s", got)
		}
		if time.Sleep(6 * time.Minute); kept(reader) != nothing {
			t.Errorf("later, %s is left", kept(reader))
		}
	})
}
