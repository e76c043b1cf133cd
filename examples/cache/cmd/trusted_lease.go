package main

import (
	"context"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrl "sigs.k8s.io/controller-runtime"
)

// renewDeadline is controller-runtime's default.
const renewDeadline = 10 * time.Second

// trustedLease is part of the flaw trusts-lease. Once it has been held, it reports every renewal as a success.
type trustedLease struct {
	resourcelock.Interface
	wasHeld bool
}

func newTrustedLease(config *rest.Config, options ctrl.Options) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, options.LeaderElectionNamespace,
		options.LeaderElectionID, resourcelock.ResourceLockConfig{Identity: host}, config, renewDeadline)
	return &trustedLease{Interface: lock}, err
}

func (l *trustedLease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if err := l.Interface.Update(ctx, record); err != nil && !l.wasHeld {
		return err
	}
	l.wasHeld = true
	return nil
}
