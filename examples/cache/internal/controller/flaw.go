package controller

import (
	"fmt"
	"slices"
)

// Flaw is a deliberate bug that takes bad luck to show. Where the code tests for one, the other branch is its fix.
type Flaw string

const (
	// ResizeOnce grows the PVCs only in the reconcile that deletes the StatefulSet.
	ResizeOnce Flaw = "resize-once"
	// RestartOnce marks the pods as outdated only in the reconcile that changes the ConfigMap.
	RestartOnce Flaw = "restart-once"
	// ConfigHash marks the pods with a hash of the config, which cannot tell a reverted change from none.
	ConfigHash Flaw = "config-hash"
	// StaleReadiness reads the pods' readiness from the informer's cache.
	StaleReadiness Flaw = "stale-readiness"
	// TerminatingIsReady goes by the Ready condition alone, which a terminating pod keeps for a while.
	TerminatingIsReady Flaw = "terminating-is-ready"
	// DropsErrors logs a failed reconcile and reports success, so nothing retries it.
	DropsErrors Flaw = "drops-errors"
	// TrustsLease takes a lease that it once had for its own, and restarts members in any order.
	TrustsLease Flaw = "trusts-lease"
)

var flaws = []Flaw{ResizeOnce, RestartOnce, ConfigHash, StaleReadiness, TerminatingIsReady, DropsErrors, TrustsLease}

// ParseFlaw returns the flaw of that name. The empty name means none.
func ParseFlaw(name string) (Flaw, error) {
	if name != "" && !slices.Contains(flaws, Flaw(name)) {
		return "", fmt.Errorf("unknown flaw %q: choose from %v", name, flaws)
	}
	return Flaw(name), nil
}
