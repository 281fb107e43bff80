// Package exception maps Go errors to the Java exceptions that Hadoop's peers expect, and back.
package exception

import (
	"errors"
	"strings"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/yarn"
)

var (
	// ErrStandby is Hadoop's StandbyException. Its text follows the name of a ResourceManager that is not active.
	ErrStandby = errors.New("is not active")
	// ErrTransition is Hadoop's ServiceFailedException: a transition to active or to standby has failed.
	ErrTransition = errors.New("the transition did not succeed")
	// ErrUnhealthy is Hadoop's HealthCheckFailedException.
	ErrUnhealthy = errors.New("the health check has failed")
)

const (
	yarnPackage = "org.apache.hadoop.yarn.exceptions."
	// classYarn is the class of any error that has no class of its own. It is not IOException, because Java's
	// clients would try that again for a quarter of an hour.
	classYarn = yarnPackage + "YarnException"
	// stackTraceStart is where Java's stack trace begins, which Hadoop sends after the message.
	stackTraceStart = "\n\tat "
)

// classes pairs each kind of error with the classes that Hadoop throws for it. Encode takes the first of a kind.
var classes = []struct {
	kind  error
	class string
}{
	{yarn.ErrAppNotFound, yarnPackage + "ApplicationNotFoundException"},
	{yarn.ErrAttemptNotFound, yarnPackage + "ApplicationAttemptNotFoundException"},
	{yarn.ErrContainerNotFound, yarnPackage + "ContainerNotFoundException"},
	{yarn.ErrInvalidAsk, yarnPackage + "InvalidResourceRequestException"},
	{yarn.ErrInvalidLabel, yarnPackage + "InvalidLabelResourceRequestException"},
	{yarn.ErrInvalidBlacklist, yarnPackage + "InvalidResourceBlacklistRequestException"},
	{yarn.ErrInvalidRelease, yarnPackage + "InvalidContainerReleaseException"},
	{yarn.ErrNotRegistered, yarnPackage + "ApplicationMasterNotRegisteredException"},
	{yarn.ErrInvalidMasterRequest, yarnPackage + "InvalidApplicationMasterRequestException"},
	{yarn.ErrInvalidContainer, yarnPackage + "InvalidContainerException"},
	{yarn.ErrUnknownAuxService, yarnPackage + "InvalidAuxServiceException"},
	{yarn.ErrNodeNotReady, yarnPackage + "NMNotYetReadyException"},
	{yarn.ErrNotEnabled, yarnPackage + "YARNFeatureNotEnabledException"},
	{yarn.ErrNotEnabled, hrpc.ClassNoSuchProtocol},
	{yarn.ErrNotEnabled, hrpc.ClassNoSuchMethod},
	{yarn.ErrInvalidToken, "org.apache.hadoop.security.token.SecretManager$InvalidToken"},
	{yarn.ErrInvalidToken, hrpc.ClassSASL},
	{yarn.ErrAccessDenied, hrpc.ClassAccessControl},
	{yarn.ErrAccessDenied, hrpc.ClassAuthorization},
	{ErrStandby, hrpc.ClassStandby},
	{ErrTransition, "org.apache.hadoop.ha.ServiceFailedException"},
	{ErrUnhealthy, "org.apache.hadoop.ha.HealthCheckFailedException"},
}

// remote is a refusal whose exception says more than a *yarn.Error can: a class that has no kind, or a stack trace.
type remote struct {
	refusal *yarn.Error
	thrown  *hrpc.Exception
}

func (r *remote) Error() string { return r.refusal.Message }

func (r *remote) Unwrap() error { return r.refusal }

// Encode returns the exception that a server throws for err.
//
// An error that comes straight from a stub is thrown as the other server threw it, so that a proxy changes nothing.
// Once a daemon has wrapped it, it is the daemon's own, and gets the class of its kind.
func Encode(err error) *hrpc.Exception {
	switch err := err.(type) { //nolint:errorlint // Only an error that has not been wrapped is passed on.
	case *remote:
		return err.thrown
	case hrpc.Unanswered:
		if thrown, found := errors.AsType[*hrpc.Exception](err); found {
			return thrown
		}
	}
	// This is not among the classes, since a client tries it again and does not decode it.
	if errors.Is(err, acl.ErrUndecided) {
		return &hrpc.Exception{Class: hrpc.ClassRetriable, Message: err.Error()}
	}
	for _, pair := range classes {
		if errors.Is(err, pair.kind) {
			return &hrpc.Exception{Class: pair.class, Message: err.Error()}
		}
	}
	return &hrpc.Exception{Class: classYarn, Message: err.Error()}
}

// Decode turns what a server threw into an error in which errors.As finds a *yarn.Error. It returns other errors as
// they are, and so too the answer of a standby or of a busy server, which is no verdict on the call.
func Decode(err error) error {
	thrown, found := errors.AsType[*hrpc.Exception](err)
	if !found || thrown.Transient() {
		return err
	}
	message, _, _ := strings.Cut(thrown.Message, stackTraceStart)
	refusal := &yarn.Error{Kind: kindOf(thrown.Class), Message: message}
	if *Encode(refusal) == *thrown {
		return refusal
	}
	return &remote{refusal: refusal, thrown: thrown}
}

// Plain drops what Decode keeps for a proxy, so that a refusal is a *yarn.Error itself. The public API promises that.
func Plain(err error) error {
	if kept, isRemote := err.(*remote); isRemote { //nolint:errorlint // What has been wrapped must stay so.
		return kept.refusal
	}
	return err
}

func kindOf(class string) error {
	for _, pair := range classes {
		if pair.class == class {
			return pair.kind
		}
	}
	return yarn.ErrRefused
}
