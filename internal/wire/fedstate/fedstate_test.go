package fedstate

import (
	"bytes"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

func TestAMemberIsReadAsItWasWritten(t *testing.T) {
	member := Member{
		ID: "east", Scheduler: "a:1", Client: "a:2", Admin: "a:3", Web: "a:4",
		State: Lost, Started: time.UnixMilli(5), Heartbeat: time.UnixMilli(6), Capability: "{}",
	}
	got, err := DecodeMember(member.Encode())
	if err != nil || got != member {
		t.Errorf("got %+v, %v", got, err)
	}
	if Lost.String() != "SC_LOST" {
		t.Errorf("SC_LOST is written as %v", Lost)
	}
	if _, err := DecodeMember(nil); err == nil {
		t.Error("no bytes make a member")
	}
}

func TestAHomeHoldsNoSecret(t *testing.T) {
	submission := yarn.Submission{Queue: "etl"}
	submission.Master.Command = []string{"run --password secret"}
	submission.Master.Env = map[string]string{"KEY": "secret"}
	submission.Master.ViewACL = "bob"
	data := Home{App: yarn.AppID{Cluster: 7, Number: 1}, Cluster: "east", Submission: &submission}.Encode()
	home, err := DecodeHome(data)
	if err != nil || home.Cluster != "east" || home.Submission.Queue != "etl" ||
		home.Submission.Master.ViewACL != "bob" {
		t.Errorf("got %+v, %v", home, err)
	}
	if bytes.Contains(data, []byte("secret")) {
		t.Errorf("the record is %q", data)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(Policy{Queue: "*", Type: "a.B", Params: []byte("{}")}.Encode())
	f.Add(EncodeClusterID("east"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = DecodeMember(data)
		_, _ = DecodeHome(data)
		_, _ = DecodeClusterID(data)
		policy, err := DecodePolicy(data)
		again, _ := DecodePolicy(policy.Encode())
		if err == nil && (again.Type != policy.Type || !bytes.Equal(again.Params, policy.Params)) {
			t.Errorf("%+v became %+v", policy, again)
		}
	})
}
