package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

// retryOrFail starts another attempt after one that has failed, or fails the application once it has used them all.
func (c *Cluster) retryOrFail(now time.Time, failed *attempt) {
	a := failed.app
	if a.spec.Unmanaged || a.failuresInWindow(now) >= a.spec.MaxAttempts {
		c.endApp(now, a, yarn.AppFailed, yarn.Failed, failureDiagnostics(failed))
		c.cleanUp(now, a)
		return
	}
	if a.spec.KeepContainers {
		// The old ApplicationMaster may not have acted on the completions that it never confirmed.
		a.completed = slices.Concat(a.unconfirmed, a.completed)
		a.unconfirmed = nil
	} else {
		c.killContainers(now, a)
	}
	c.startAttempt(now, a)
}

// countFailure counts a failed attempt against the application's maximum, unless the cluster was to blame.
// An application that asks for one attempt must never run twice, whoever is to blame.
func (a *app) countFailure(at *attempt) {
	if !clusterIsToBlame(at.exitStatus) || a.spec.MaxAttempts == 1 && !at.ranNothing() {
		a.failures = append(a.failures, at.finished)
	}
}

func clusterIsToBlame(exitStatus int32) bool {
	switch exitStatus {
	case yarn.ExitAborted, yarn.ExitDisksFailed, yarn.ExitPreempted, yarn.ExitKilledByResourceManager:
		return true
	}
	return false
}

// hostMayBeToBlame is true of an ApplicationMaster that exited with an error, or was never seen to exit.
func hostMayBeToBlame(exitStatus int32) bool { return exitStatus > 0 || exitStatus == yarn.ExitNone }

// failuresInWindow forgets the failures that are older than the attemptFailuresValidityInterval, and counts the rest.
func (a *app) failuresInWindow(now time.Time) int {
	window := a.spec.FailureWindow
	for window > 0 && len(a.failures) > 0 && now.Sub(a.failures[0]) > window {
		a.failures = a.failures[1:]
	}
	return len(a.failures)
}

func (a *app) failureSummary() string {
	switch {
	case a.spec.Unmanaged:
		return fmt.Sprintf("Unmanaged application %v failed", a.id)
	case a.spec.FailureWindow > 0:
		return fmt.Sprintf("Application %v failed %d times in previous %d milliseconds",
			a.id, len(a.failures), a.spec.FailureWindow.Milliseconds())
	}
	return fmt.Sprintf("Application %v failed %d times", a.id, len(a.failures))
}
