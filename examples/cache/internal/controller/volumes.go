package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cachev1 "example.com/cache/api/v1"
)

func templateSize(set *appsv1.StatefulSet) *resource.Quantity {
	return set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage()
}

// orphanMembers deletes the StatefulSet and leaves its pods running, because volumeClaimTemplates is immutable. A later
// reconcile makes a new one, which adopts them.
func (r *CacheReconciler) orphanMembers(ctx context.Context, cache *cachev1.Cache, seen observation) error {
	orphan := client.PropagationPolicy(metav1.DeletePropagationOrphan)
	if r.Flaw != ResizeOnce {
		return r.delete(ctx, seen.set, orphan)
	}
	// With only one chance to grow the PVCs, it waits until all of them can be grown.
	if seen.set.DeletionTimestamp != nil || len(seen.pvcs) < int(*seen.set.Spec.Replicas) ||
		slices.ContainsFunc(seen.pvcs, isUnbound) {
		return nil
	}
	if err := r.delete(ctx, seen.set, orphan); err != nil {
		return err
	}
	return r.growVolumes(ctx, cache, seen.pvcs)
}

func (r *CacheReconciler) growVolumes(
	ctx context.Context, cache *cachev1.Cache, pvcs []corev1.PersistentVolumeClaim,
) error {
	var errs []error
	for _, pvc := range pvcs {
		if !shouldGrow(pvc, cache.Spec.Storage) {
			continue
		}
		grown := pvc.DeepCopy()
		grown.Spec.Resources.Requests[corev1.ResourceStorage] = cache.Spec.Storage
		if err := r.Patch(ctx, grown, client.MergeFrom(&pvc)); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("grow %s: %w", pvc.Name, err))
		}
	}
	return errors.Join(errs...)
}

// shouldGrow passes over an unbound PVC, whose request the API server will not change.
func shouldGrow(pvc corev1.PersistentVolumeClaim, size resource.Quantity) bool {
	return !isUnbound(pvc) && pvc.DeletionTimestamp == nil && pvc.Spec.Resources.Requests.Storage().Cmp(size) < 0
}

func isUnbound(pvc corev1.PersistentVolumeClaim) bool {
	return pvc.Status.Phase != corev1.ClaimBound
}

func haveCapacity(pvcs []corev1.PersistentVolumeClaim, size resource.Quantity) bool {
	return !slices.ContainsFunc(pvcs, func(pvc corev1.PersistentVolumeClaim) bool {
		return pvc.Status.Capacity.Storage().Cmp(size) < 0
	})
}

// deleteSurplusVolumes frees the storage of members that were scaled away.
func (r *CacheReconciler) deleteSurplusVolumes(
	ctx context.Context, pvcs []corev1.PersistentVolumeClaim, replicas int32,
) error {
	var errs []error
	for _, pvc := range pvcs {
		if ordinal, _ := ordinalOf(pvc.Name); ordinal >= replicas {
			errs = append(errs, r.delete(ctx, &pvc))
		}
	}
	return errors.Join(errs...)
}
