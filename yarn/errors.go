package yarn

import (
	"errors"
	"fmt"
)

// The kinds of refusal that a cluster gives. Test for them with errors.Is.
var (
	ErrAppNotFound       = errors.New("application not found")
	ErrAttemptNotFound   = errors.New("application attempt not found")
	ErrContainerNotFound = errors.New("container not found")

	ErrInvalidAsk       = errors.New("invalid resource request")
	ErrInvalidLabel     = errors.New("invalid node label")
	ErrInvalidBlacklist = errors.New("invalid blacklist")
	ErrInvalidRelease   = errors.New("invalid container release")

	ErrNotRegistered        = errors.New("application master not registered")
	ErrInvalidMasterRequest = errors.New("invalid application master request")

	ErrInvalidContainer  = errors.New("invalid container")
	ErrUnknownAuxService = errors.New("unknown auxiliary service")
	ErrNodeNotReady      = errors.New("node manager not ready")

	ErrAccessDenied = errors.New("access denied")
	ErrInvalidToken = errors.New("invalid token")
	ErrNotEnabled   = errors.New("feature not enabled")
	// ErrRefused is any refusal that has no kind of its own.
	ErrRefused = errors.New("refused")
)

// Error is a refusal by a resource manager or a node manager.
type Error struct {
	// Kind is one of the Err variables.
	Kind    error
	Message string
}

// Errorf returns an *Error of the given kind.
func Errorf(kind error, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error { return e.Kind }
