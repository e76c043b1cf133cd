// Package controller runs each Cache as a StatefulSet with a headless Service and a ConfigMap. It scales the members,
// grows their volumes, and restarts them one at a time.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	cachev1 "example.com/cache/api/v1"
)

const (
	finalizer = "cache.example.com/members"
	// pollInterval applies while work is under way. An informer that falls behind can miss an object's whole life.
	pollInterval = 10 * time.Second
)

// state is how far a reconcile got, and the reason of the Ready condition.
type state string

const (
	available   state = "Available"
	progressing state = "Progressing"
	resizing    state = "Resizing"
	failed      state = "ReconcileFailed"
	deleting    state = "Deleting"
)

// CacheReconciler reconciles Caches.
type CacheReconciler struct {
	client.Client
	// APIReader serves the reads that decide something. An informer may be behind, so informers only say when to look.
	APIReader client.Reader
	Recorder  events.EventRecorder
	Flaw      Flaw
}

// +kubebuilder:rbac:groups=cache.example.com,resources=caches,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=cache.example.com,resources=caches/status,verbs=patch
// +kubebuilder:rbac:groups=cache.example.com,resources=caches/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps;services,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=list;watch;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// SetupWithManager watches everything that a reconcile waits for.
func (r *CacheReconciler) SetupWithManager(manager ctrl.Manager) error {
	// Pods belong to the StatefulSet and PVCs to nobody, so only a label leads back to the Cache.
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		name, ok := object.GetLabels()[nameLabel]
		if !ok {
			return nil
		}
		return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
	})
	// The default back-off reaches 1,000 s, which would outlast the outage that caused it.
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, 10*time.Second)
	return ctrl.NewControllerManagedBy(manager).
		For(&cachev1.Cache{}).
		Owns(&appsv1.StatefulSet{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.Service{}).
		Watches(&corev1.Pod{}, byLabel).
		Watches(&corev1.PersistentVolumeClaim{}, byLabel).
		WithOptions(controller.Options{RateLimiter: backoff}).
		Complete(r)
}

// Reconcile takes one Cache a step towards its spec. It keeps no record of progress, so it may be cut short anywhere.
func (r *CacheReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	cache := &cachev1.Cache{}
	if err := r.APIReader.Get(ctx, request.NamespacedName, cache); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	state, err := r.reconcile(ctx, cache)
	switch {
	case err != nil && r.Flaw == DropsErrors:
		ctrl.LoggerFrom(ctx).Error(err, "Reconcile failed")
		return ctrl.Result{}, nil
	case err != nil || state == available:
		return ctrl.Result{}, err
	default:
		return ctrl.Result{RequeueAfter: pollInterval}, nil
	}
}

func (r *CacheReconciler) reconcile(ctx context.Context, cache *cachev1.Cache) (state, error) {
	seen, err := r.observe(ctx, cache)
	if err != nil {
		return failed, err
	}
	if cache.DeletionTimestamp != nil {
		return deleting, r.finalize(ctx, cache, seen)
	}
	if err := r.patchFinalizer(ctx, cache, controllerutil.AddFinalizer); err != nil {
		return failed, fmt.Errorf("add finalizer: %w", err)
	}

	var growErr error
	if r.Flaw != ResizeOnce {
		// A volume that cannot grow must not hold up the rest.
		growErr = r.growVolumes(ctx, cache, seen.pvcs)
	}
	state, err := r.converge(ctx, cache, seen)
	if err = errors.Join(growErr, err); err != nil {
		state = failed
	}
	return state, errors.Join(err, r.patchStatus(ctx, cache, seen.members, state))
}

func (r *CacheReconciler) converge(ctx context.Context, cache *cachev1.Cache, seen observation) (state, error) {
	if seen.set != nil && !metav1.IsControlledBy(seen.set, cache) {
		return failed, fmt.Errorf("StatefulSet %s belongs to someone else", seen.set.Name)
	}
	if err := r.apply(ctx, service(cache)); err != nil {
		return failed, fmt.Errorf("apply Service: %w", err)
	}
	configVersion, err := r.applyConfig(ctx, cache, seen.set)
	if err != nil {
		return failed, fmt.Errorf("apply ConfigMap: %w", err)
	}
	if seen.set != nil && (seen.set.DeletionTimestamp != nil || !templateSize(seen.set).Equal(cache.Spec.Storage)) {
		return resizing, r.orphanMembers(ctx, cache, seen)
	}

	replicas := seen.safeReplicas(cache.Spec.Replicas)
	applied := statefulSet(cache, replicas, configVersion)
	if err := r.apply(ctx, applied); err != nil {
		return failed, fmt.Errorf("apply StatefulSet: %w", err)
	}
	// Until the StatefulSet controller has caught up, updateRevision is that of an older template.
	if seen.set == nil || seen.set.Status.ObservedGeneration != *applied.Generation {
		return progressing, nil
	}
	if revision := seen.set.Status.UpdateRevision; seen.members.nextToRestart(replicas, revision) != nil {
		return progressing, r.restartNext(ctx, cache, replicas, revision)
	}
	if len(seen.members) != int(replicas) || !seen.members.readyBelow(replicas) {
		return progressing, nil
	}
	if err := r.deleteSurplusVolumes(ctx, seen.pvcs, replicas); err != nil {
		return failed, err
	}
	if !haveCapacity(seen.pvcs, cache.Spec.Storage) {
		return resizing, nil
	}
	return available, nil
}

// finalize deletes the StatefulSet, then the pods, then the PVCs. The garbage collector would miss the PVCs, and any
// pods that a resize has orphaned.
func (r *CacheReconciler) finalize(ctx context.Context, cache *cachev1.Cache, seen observation) error {
	switch {
	case seen.set != nil && metav1.IsControlledBy(seen.set, cache):
		return r.delete(ctx, seen.set)
	case len(seen.members) > 0:
		var errs []error
		for _, member := range seen.members {
			errs = append(errs, r.delete(ctx, member.pod))
		}
		return errors.Join(errs...)
	case len(seen.pvcs) > 0:
		return r.deleteSurplusVolumes(ctx, seen.pvcs, 0)
	default:
		return r.patchFinalizer(ctx, cache, controllerutil.RemoveFinalizer)
	}
}

func (r *CacheReconciler) patchFinalizer(
	ctx context.Context, cache *cachev1.Cache, change func(client.Object, string) bool,
) error {
	// A merge patch replaces the whole list, so without the lock it could drop another controller's finalizer.
	patch := client.MergeFromWithOptions(cache.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !change(cache, finalizer) {
		return nil
	}
	return r.Patch(ctx, cache, patch)
}

func (r *CacheReconciler) patchStatus(ctx context.Context, cache *cachev1.Cache, members members, state state) error {
	before := cache.DeepCopy()
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionFalse, Reason: string(state), ObservedGeneration: cache.Generation,
	}
	if state == available {
		ready.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&cache.Status.Conditions, ready)
	cache.Status.ObservedGeneration = cache.Generation
	cache.Status.ReadyReplicas = members.countReady()
	if equality.Semantic.DeepEqual(before.Status, cache.Status) {
		return nil
	}
	return r.Status().Patch(ctx, cache, client.MergeFrom(before))
}

// apply fills the object with the API server's answer.
func (r *CacheReconciler) apply(ctx context.Context, object runtime.ApplyConfiguration) error {
	return r.Apply(ctx, object, client.FieldOwner("cache-operator"), client.ForceOwnership)
}

// delete deletes the object only if it is still as it was read, so a call that lands late cannot hit its successor.
func (r *CacheReconciler) delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	unchanged := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	if err := client.IgnoreNotFound(r.Delete(ctx, object, append(options, unchanged)...)); err != nil {
		return fmt.Errorf("delete %s: %w", object.GetName(), err)
	}
	return nil
}
