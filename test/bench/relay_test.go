//go:build peers

package bench

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/spindle-yarn/spindle/internal/wire/pb"
	. "github.com/spindle-yarn/spindle/test/harness"
)

// call is one RPC as a relay saw it: from the request's arrival until the reply's.
type call struct {
	span
	method         string
	request, reply []byte
}

// decode reads a request or a reply.
func decode[M proto.Message](t testing.TB, body []byte, message M) M {
	Must(t, protodelim.UnmarshalFrom(bytes.NewReader(body), message))
	return message
}

// relay stands before the daemons' ports, and times every call in the same way for either product.
type relay struct {
	mu    sync.Mutex
	calls []call
}

// forward passes the connections to one address on to another, until the benchmark ends.
func (r *relay) forward(t testing.TB, from, to string, pass func(client, daemon net.Conn)) {
	listener, err := net.Listen("tcp", from)
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				daemon, err := net.Dial("tcp", to)
				if err == nil {
					defer daemon.Close()
					pass(client, daemon)
				}
			}()
		}
	}()
}

// take returns the calls that have been answered since the last time, in the order in which they were made.
func (r *relay) take() []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = nil
	slices.SortFunc(calls, func(a, b call) int { return a.from.Compare(b.from) })
	return calls
}

// passFetch takes a connection to the shuffle service as one call, since the service closes it after its reply.
func (r *relay) passFetch(client, daemon net.Conn) {
	began := time.Now()
	go func() { _, _ = io.Copy(daemon, client) }()
	_, _ = io.Copy(client, daemon)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call{span: span{began, time.Now()}, method: "fetch"})
}

func (r *relay) passRPC(client, daemon net.Conn) {
	// The relay's lock guards the calls that have no reply yet.
	unanswered := map[int32]call{}
	go func() {
		defer client.Close()
		passFrames(client, daemon, func(frame []byte) { r.noteReply(unanswered, frame) })
	}()
	const greetingSize = 7
	if _, err := io.CopyN(daemon, client, greetingSize); err == nil {
		passFrames(daemon, client, func(frame []byte) { r.noteRequest(unanswered, frame) })
	}
}

// passFrames copies frames, each of which follows its length, until either side closes.
func passFrames(to io.Writer, from io.Reader, note func(frame []byte)) {
	for {
		length := make([]byte, 4)
		if _, err := io.ReadFull(from, length); err != nil {
			return
		}
		frame := make([]byte, binary.BigEndian.Uint32(length))
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		note(frame)
		if _, err := to.Write(append(length, frame...)); err != nil {
			return
		}
	}
}

// handshake stands for the method of a step of SASL, for which the caller waits as it does for a call.
const handshake = "handshake"

func (r *relay) noteRequest(unanswered map[int32]call, frame []byte) {
	made := call{span: span{from: time.Now()}, method: handshake}
	rest := bytes.NewBuffer(frame)
	var header pb.RpcRequestHeader
	var method pb.RequestHeader
	if protodelim.UnmarshalFrom(rest, &header) != nil {
		return
	}
	if header.GetCallId() >= 0 && protodelim.UnmarshalFrom(rest, &method) == nil {
		made.method = method.GetMethodName()
		made.request = rest.Bytes()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	unanswered[header.GetCallId()] = made
}

func (r *relay) noteReply(unanswered map[int32]call, frame []byte) {
	now := time.Now()
	rest := bytes.NewBuffer(frame)
	var header pb.RpcResponseHeader
	if protodelim.UnmarshalFrom(rest, &header) != nil {
		return
	}
	id := int32(header.GetCallId())
	r.mu.Lock()
	defer r.mu.Unlock()
	made, found := unanswered[id]
	if !found {
		return
	}
	delete(unanswered, id)
	made.to = now
	made.reply = rest.Bytes()
	if header.GetStatus() != pb.RpcResponseHeader_SUCCESS {
		made.method += " (refused)"
	}
	r.calls = append(r.calls, made)
}
