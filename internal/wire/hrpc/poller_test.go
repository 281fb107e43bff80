package hrpc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// longReplyLength is more than a socket takes in one write.
const longReplyLength = 8 << 20

// pollingServer counts its batches. Its "echo" leaves out the user, fails at "fail", and has a long reply to "long".
type pollingServer struct {
	*Server
	batches atomic.Int64
}

func newPollingServer() *pollingServer {
	server := &pollingServer{Server: newTestServer()}
	server.AroundBatch = func(answer func()) {
		server.batches.Add(1)
		answer()
	}
	echo := textHandler(func(_ context.Context, _ *Peer, request string) (string, error) {
		switch request {
		case "fail":
			return "", &Exception{Class: ClassServer, Message: "as asked"}
		case "long":
			return strings.Repeat("x", longReplyLength), nil
		default:
			return request, nil
		}
	})
	server.Services[testProtocol]["echo"] = MethodSpec{Handle: echo, Dispatch: Polled}
	server.Services[testProtocol]["inline"] = MethodSpec{Handle: echo, Dispatch: Inline}
	return server
}

// repeatUntilParked repeats a call until a poller has answered it.
func (s *pollingServer) repeatUntilParked(t *testing.T, call func()) {
	before := s.batches.Load()
	began := time.Now()
	for s.batches.Load() == before {
		if time.Since(began) > longWait {
			t.Fatal("the connection is never parked")
		}
		call()
	}
}

func TestAParkedConnectionTakesWhateverAnotherDoes(t *testing.T) {
	server := newPollingServer()
	client := newTestClient(t, serve(t, server.Server), Identity{User: "u"}, Timing{Call: longWait})
	wantEcho(t, client, "", "")
	conn := client.conn

	largeRequest := func() {
		large := strings.Repeat("y", 3*largeFrame)
		wantEcho(t, client, large, large)
	}
	longReply := func() { wantEcho(t, client, "long", strings.Repeat("x", longReplyLength)) }
	failure := func() {
		wantException(t, client.Call(t.Context(), "echo", &text{Value: "fail"}, &text{}), ClassServer, "as asked")
	}
	otherMethod := func() { wantException(t, callEmpty(t, client, "panic"), ClassServer, "oops") }
	ping := func() { conn.sendOrFail(t.Context(), requestHeader(pingCallID, client.id)) }
	burst := func() {
		var callers sync.WaitGroup
		for i := range 200 {
			request := fmt.Sprintf("%2000d", i)
			callers.Go(func() { wantEcho(t, client, request, request) })
		}
		callers.Wait()
	}
	for _, unusual := range []func(){largeRequest, longReply, failure, otherMethod, ping, burst} {
		server.repeatUntilParked(t, func() { wantEcho(t, client, "a", "a") })
		unusual()
	}
	wantEcho(t, client, "b", "b")
	if client.conn != conn {
		t.Error("the connection was lost")
	}
}

func TestAnInlineMethodIsNeverPolled(t *testing.T) {
	server := newPollingServer()
	client := newTestClient(t, serve(t, server.Server), Identity{}, Timing{})
	for range 20 {
		if err := callEmpty(t, client, "inline"); err != nil {
			t.Fatal(err)
		}
	}
	if server.batches.Load() > 0 {
		t.Error("the connection was parked")
	}
}

func TestAParkedConnectionTakesAFrameInTwoPieces(t *testing.T) {
	server := newPollingServer()
	socket := dialSocket(t, serve(t, server.Server))
	_, _ = io.WriteString(socket, simplePreamble+contextFrame())
	in := bufio.NewReader(socket)
	sendAndExpectOneReply := func(sent string) {
		_, _ = io.WriteString(socket, sent)
		wantReply(t, in, "v")
	}
	echo := echoFrame(&text{Value: "v"})
	for cut := 1; cut < len(echo); cut++ {
		server.repeatUntilParked(t, func() { sendAndExpectOneReply(echo) })
		sendAndExpectOneReply(echo + echo[:cut])
		sendAndExpectOneReply(echo[cut:])
	}
}

func TestParkedConnectionsStillCountAndLeaveNothingOpen(t *testing.T) {
	openDescriptors := func() int {
		files, _ := os.ReadDir("/proc/self/fd")
		return len(files)
	}
	server := newPollingServer()
	gone := make(chan bool, 10)
	server.MaxConnections = 2
	server.OnDisconnect = func(*Peer) { gone <- true }
	addr, stop := serveAt(t, server.Server, "127.0.0.1:0")
	withListener := openDescriptors()

	leaving := newTestClient(t, addr, Identity{}, Timing{})
	staying := newTestClient(t, addr, Identity{}, Timing{})
	server.repeatUntilParked(t, func() { wantEcho(t, leaving, "a", "a") })
	server.repeatUntilParked(t, func() { wantEcho(t, staying, "a", "a") })
	if err := callEmpty(t, newTestClient(t, addr, Identity{}, Timing{}), "echo"); err == nil {
		t.Error("a third connection is taken")
	}

	leaving.Close()
	<-gone
	stop()
	<-staying.conn.alive.Done()
	for began := time.Now(); openDescriptors() >= withListener; time.Sleep(time.Millisecond) {
		if time.Since(began) > longWait {
			t.Fatalf("%d descriptors are open, and %d were with the listener", openDescriptors(), withListener)
		}
	}
}

func TestACallThatWouldBlockLeavesTheBatch(t *testing.T) {
	server := newPollingServer()
	var isSlow atomic.Bool
	waiting := make(chan struct{})
	answered := make(chan struct{})
	server.Authorize = func(peer *Peer, _ string) error {
		switch {
		case peer.User != "slow" || !isSlow.Load():
			return nil
		case peer.Parked:
			return ErrWouldBlock
		}
		close(waiting)
		<-answered
		return nil
	}
	addr := serve(t, server.Server)
	slow := newTestClient(t, addr, Identity{User: "slow"}, Timing{Call: longWait})
	server.repeatUntilParked(t, func() { wantEcho(t, slow, "", "") })

	isSlow.Store(true)
	var slowCall sync.WaitGroup
	slowCall.Go(func() { wantEcho(t, slow, "late", "late") })
	<-waiting
	other := newTestClient(t, addr, Identity{User: "other"}, Timing{Call: longWait})
	server.repeatUntilParked(t, func() { wantEcho(t, other, "", "") })
	close(answered)
	slowCall.Wait()
}

func TestARestLastsAsLongAsAsked(t *testing.T) {
	const rest = 3 * time.Millisecond
	for _, timer := range []*restTimer{newRestTimer(), {}} {
		began := time.Now()
		timer.sleep(rest)
		timer.sleep(rest)
		if took := time.Since(began); took < 2*rest {
			t.Errorf("two rests of %v took %v", rest, took)
		}
		timer.close()
	}
}
