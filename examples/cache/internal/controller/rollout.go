package controller

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cachev1 "example.com/cache/api/v1"
)

// freshFor is how long a list of pods can justify a restart. An older one may have missed a failure.
const freshFor = 2 * time.Second

type member struct {
	pod     *corev1.Pod
	ordinal int32
	ready   bool
}

// members are in the order of their ordinals.
type members []member

func (m members) countReady() (count int32) {
	for _, member := range m {
		if member.ready {
			count++
		}
	}
	return count
}

// readyBelow says whether every ordinal below the limit has a ready pod, apart from the exceptions.
func (m members) readyBelow(limit int32, except ...int32) bool {
	for ordinal := range limit {
		isReady := func(member member) bool { return member.ordinal == ordinal && member.ready }
		if !slices.Contains(except, ordinal) && !slices.ContainsFunc(m, isReady) {
			return false
		}
	}
	return true
}

// nextToRestart returns an outdated pod that the others can do without, or nil. The pod itself need not be ready, or a
// bad template could never be taken back.
func (m members) nextToRestart(replicas int32, revision string) *corev1.Pod {
	for _, member := range slices.Backward(m) {
		if member.ordinal >= replicas || member.pod.Labels[appsv1.StatefulSetRevisionLabel] == revision {
			continue
		}
		// A member that is being scaled away counts towards the quorum until it has gone.
		canSpare := len(m) == int(replicas) && m.readyBelow(replicas, member.ordinal)
		if canSpare || cannotStart(member.pod) {
			return member.pod
		}
	}
	return nil
}

// cannotStart says whether a pod lacks a node or its image. One that is merely unready may be serving all the same.
func cannotStart(pod *corev1.Pod) bool {
	lacksImage := func(status corev1.ContainerStatus) bool {
		waiting := status.State.Waiting
		return waiting != nil && (waiting.Reason == "ImagePullBackOff" || waiting.Reason == "InvalidImageName")
	}
	return pod.Spec.NodeName == "" || slices.ContainsFunc(pod.Status.ContainerStatuses, lacksImage)
}

// restartNext lists the pods afresh, so that no slow call comes between the evidence and the deletion.
func (r *CacheReconciler) restartNext(
	ctx context.Context, cache *cachev1.Cache, replicas int32, revision string,
) error {
	ctx, cancel := context.WithTimeout(ctx, freshFor)
	defer cancel()
	members, err := r.listMembers(ctx, cache)
	if err != nil {
		return err
	}
	if r.Flaw == TrustsLease {
		// Any order is safe for one leader. Two that go in the same order would happen to delete the same pod.
		rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	pod := members.nextToRestart(replicas, revision)
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	if err := r.delete(ctx, pod); err != nil {
		return err
	}
	r.Recorder.Eventf(cache, pod, corev1.EventTypeNormal, "Outdated", "Restart", "Restarted %s", pod.Name)
	return nil
}

// applyConfig writes the ConfigMap, and returns the version for the pod template. That is its resourceVersion, which
// never repeats: a container that restarts between a change and its revert has read the change.
func (r *CacheReconciler) applyConfig(
	ctx context.Context, cache *cachev1.Cache, set *appsv1.StatefulSet,
) (string, error) {
	before := &corev1.ConfigMap{}
	if r.Flaw == RestartOnce {
		if err := r.APIReader.Get(ctx, client.ObjectKeyFromObject(cache), before); client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	applied := configMap(cache)
	if err := r.apply(ctx, applied); err != nil {
		return "", err
	}
	switch {
	case r.Flaw == RestartOnce && set != nil && before.ResourceVersion == *applied.ResourceVersion:
		return set.Spec.Template.Annotations[configAnnotation], nil
	case r.Flaw == ConfigHash:
		return fmt.Sprintf("%x", sha256.Sum256([]byte(cache.Spec.Config))), nil
	default:
		return *applied.ResourceVersion, nil
	}
}
