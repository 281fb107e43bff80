package exception

import (
	"errors"
	"fmt"
	"testing"

	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/yarn"
)

func TestEveryKindOfErrorSurvivesTheWire(t *testing.T) {
	for _, pair := range classes {
		if pair.kind == ErrStandby { //nolint:errorlint // The table has the kinds themselves.
			continue
		}
		got := Decode(Encode(fmt.Errorf("context: %w", yarn.Errorf(pair.kind, "why"))))
		if !errors.Is(got, pair.kind) || got.Error() != "context: why" {
			t.Errorf("%v came back as %#v", pair.kind, got)
		}
	}
}

func TestAnErrorOfNoKindIsAYarnException(t *testing.T) {
	want := hrpc.Exception{Class: "org.apache.hadoop.yarn.exceptions.YarnException", Message: "disk full"}
	if got := Encode(errors.New("disk full")); *got != want {
		t.Errorf("got %#v", got)
	}
}

func TestAProxyThrowsWhatWasThrownButADaemonDoesNot(t *testing.T) {
	thrown := hrpc.Exception{Class: "java.io.IOException", Message: "gone\n\tat org.apache.Server.run"}
	err := Decode(&thrown)
	refusal, found := errors.AsType[*yarn.Error](err)
	if !found || !errors.Is(refusal, yarn.ErrRefused) || err.Error() != "gone" {
		t.Errorf("got %#v", err)
	}
	if got := Encode(err); *got != thrown {
		t.Errorf("passed on as %#v", got)
	}
	want := hrpc.Exception{Class: classYarn, Message: "renewing: gone"}
	if got := Encode(fmt.Errorf("renewing: %w", err)); *got != want {
		t.Errorf("once wrapped, thrown as %#v", got)
	}
}

func TestAStandbysAnswerIsNoVerdict(t *testing.T) {
	err := Decode(Encode(fmt.Errorf("ResourceManager rm1 %w", ErrStandby)))
	if _, verdict := errors.AsType[*yarn.Error](err); verdict || err.Error() != "ResourceManager rm1 is not active" {
		t.Errorf("got %#v", err)
	}
}
