package controller

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// membersOf takes a word for each ordinal: "-" for no pod, or the revision, perhaps with "/" and a trouble.
func membersOf(words string) (all members) {
	for ordinal, word := range strings.Fields(words) {
		if word == "-" {
			continue
		}
		revision, trouble, _ := strings.Cut(word, "/")
		pod := &corev1.Pod{}
		pod.Name = fmt.Sprint("demo-", ordinal)
		pod.Labels = map[string]string{appsv1.StatefulSetRevisionLabel: revision}
		if trouble != "unscheduled" {
			pod.Spec.NodeName = "node"
		}
		switch trouble {
		case "terminating":
			pod.DeletionTimestamp = new(metav1.Now())
		case "ImagePullBackOff", "ContainerCreating":
			waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: trouble}}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: waiting}}
		}
		all = append(all, member{pod: pod, ordinal: int32(ordinal), ready: trouble == ""})
	}
	return all
}

func TestOnlyAMemberThatCanBeSparedIsRestarted(t *testing.T) {
	for _, test := range []struct{ name, pods, want string }{
		{"the highest ordinal goes first", "old old old", "demo-2"},
		{"then the next", "old old new", "demo-1"},
		{"all are up to date", "new new new", ""},
		{"the last has not caught up", "old old new/unready", ""},
		{"a pod is missing", "old - old", ""},
		{"the unready one goes before the healthy", "old/unready old old", "demo-0"},
		{"an unready one may still serve", "old/unready old/unready old", ""},
		{"an unscheduled one cannot", "old/unscheduled old/unready old", "demo-0"},
		{"nor can one without its image", "old/ImagePullBackOff old/ImagePullBackOff old", "demo-1"},
		{"one that was starting may have started", "old/ContainerCreating old/unready old", ""},
		{"a scale-down is under way", "old old old old", ""},
		{"a surplus pod does not make up for a missing one", "old - old old", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := ""
			if pod := membersOf(test.pods).nextToRestart(3, "new"); pod != nil {
				got = pod.Name
			}
			if got != test.want {
				t.Errorf("of %q, restarted %q, want %q", test.pods, got, test.want)
			}
		})
	}
}

func TestAScaleDownWaitsForTheMembersThatStay(t *testing.T) {
	for _, test := range []struct {
		pods                  string
		present, wanted, want int32
	}{
		{"new new new new/unready -", 5, 3, 3},
		{"new new/unready new new new", 5, 3, 5},
		{"- new new new new", 5, 3, 5},
		{"new new/unready new", 3, 5, 5},
	} {
		set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: &test.present}}
		seen := observation{set: set, members: membersOf(test.pods)}
		if got := seen.safeReplicas(test.wanted); got != test.want {
			t.Errorf("%+v: got %d replicas", test, got)
		}
	}
}

func TestAResizeDoesNotHurryAScaleDown(t *testing.T) {
	for pods, want := range map[string]int32{
		"":                            3,
		"new new new new new":         3,
		"new new/unready new new new": 5,
		"new new/unready new new/terminating new/terminating": 3,
	} {
		if got := (observation{members: membersOf(pods)}).safeReplicas(3); got != want {
			t.Errorf("with no StatefulSet and %q, got %d replicas, want %d", pods, got, want)
		}
	}
}

func TestATerminatingPodIsNotReady(t *testing.T) {
	pod := &corev1.Pod{}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	reconciler := &CacheReconciler{}
	if !reconciler.isReady(t.Context(), pod) {
		t.Error("a pod with the Ready condition is not ready")
	}
	pod.DeletionTimestamp = new(metav1.Now())
	if reconciler.isReady(t.Context(), pod) {
		t.Error("a terminating pod is ready")
	}
}
