// Package webhook refuses the Caches that the controller could not run.
package webhook

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	cachev1 "example.com/cache/api/v1"
)

const (
	// longestName leaves room for the revision hash, with which a StatefulSet's name must fit in a label.
	longestName = 52
	// mostLeaving is how many members one edit may take away.
	mostLeaving = 2
)

// Setup serves the webhook that config/install.yaml registers.
func Setup(manager ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(manager, &cachev1.Cache{}).WithValidator(validator{}).Complete()
}

type validator struct{}

func (validator) ValidateCreate(_ context.Context, cache *cachev1.Cache) (admission.Warnings, error) {
	if len(cache.Name) > longestName {
		return nil, fmt.Errorf("the name may have at most %d characters", longestName)
	}
	return nil, nil
}

func (validator) ValidateUpdate(_ context.Context, old, cache *cachev1.Cache) (admission.Warnings, error) {
	if old.Spec.Replicas-cache.Spec.Replicas > mostLeaving {
		return nil, fmt.Errorf("at most %d members may leave at a time", mostLeaving)
	}
	return nil, nil
}

func (validator) ValidateDelete(context.Context, *cachev1.Cache) (admission.Warnings, error) {
	return nil, nil
}
