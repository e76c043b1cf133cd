package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cachev1 "example.com/cache/api/v1"
)

// observation is what exists of one Cache.
type observation struct {
	// set is nil if there is no StatefulSet.
	set     *appsv1.StatefulSet
	pvcs    []corev1.PersistentVolumeClaim
	members members
}

func (r *CacheReconciler) observe(ctx context.Context, cache *cachev1.Cache) (observation, error) {
	var seen observation
	set := &appsv1.StatefulSet{}
	if err := r.APIReader.Get(ctx, client.ObjectKeyFromObject(cache), set); err == nil {
		seen.set = set
	} else if client.IgnoreNotFound(err) != nil {
		return seen, fmt.Errorf("get StatefulSet: %w", err)
	}

	var pvcs corev1.PersistentVolumeClaimList
	if err := r.APIReader.List(ctx, &pvcs, belongingTo(cache)...); err != nil {
		return seen, fmt.Errorf("list PVCs: %w", err)
	}
	seen.pvcs = pvcs.Items

	var err error
	seen.members, err = r.listMembers(ctx, cache)
	return seen, err
}

func (r *CacheReconciler) listMembers(ctx context.Context, cache *cachev1.Cache) (members, error) {
	var pods corev1.PodList
	if err := r.APIReader.List(ctx, &pods, belongingTo(cache)...); err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	var all members
	for _, pod := range pods.Items {
		if ordinal, ok := ordinalOf(pod.Name); ok {
			all = append(all, member{pod: &pod, ordinal: ordinal, ready: r.isReady(ctx, &pod)})
		}
	}
	slices.SortFunc(all, func(a, b member) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return all, nil
}

func belongingTo(cache *cachev1.Cache) []client.ListOption {
	return []client.ListOption{client.InNamespace(cache.Namespace), client.MatchingLabels(labels(cache))}
}

// isReady says whether a member has caught up and is staying. A terminating pod keeps its Ready condition until its
// containers stop.
func (r *CacheReconciler) isReady(ctx context.Context, pod *corev1.Pod) bool {
	switch r.Flaw {
	case StaleReadiness:
		cached := &corev1.Pod{}
		err := r.Get(ctx, client.ObjectKeyFromObject(pod), cached)
		return err == nil && pod.DeletionTimestamp == nil && cached.DeletionTimestamp == nil && hasReadyCondition(cached)
	case TerminatingIsReady:
		return hasReadyCondition(pod)
	default:
		return pod.DeletionTimestamp == nil && hasReadyCondition(pod)
	}
}

func hasReadyCondition(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// ordinalOf reads the number that ends the name of a StatefulSet's pod or PVC.
func ordinalOf(name string) (int32, bool) {
	ordinal, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 32)
	return int32(ordinal), err == nil
}

// safeReplicas holds back a scale-down until the members that stay are ready, since those that go may have writes that
// they lack.
func (o observation) safeReplicas(wanted int32) int32 {
	if o.members.readyBelow(wanted) {
		return wanted
	}
	if o.set != nil {
		return max(wanted, *o.set.Spec.Replicas)
	}
	// In the middle of a resize, only the pods tell how large the StatefulSet was.
	for _, member := range o.members {
		if member.pod.DeletionTimestamp == nil {
			wanted = max(wanted, member.ordinal+1)
		}
	}
	return wanted
}
