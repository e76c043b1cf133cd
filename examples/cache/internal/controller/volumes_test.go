package controller

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func pvcOf(phase corev1.PersistentVolumeClaimPhase, request, capacity string) (pvc corev1.PersistentVolumeClaim) {
	pvc.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(request)}
	pvc.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(capacity)}
	pvc.Status.Phase = phase
	return pvc
}

func TestOnlyBoundPVCsThatAskForLessAreGrown(t *testing.T) {
	for _, test := range []struct {
		phase   corev1.PersistentVolumeClaimPhase
		request string
		want    bool
	}{
		{corev1.ClaimBound, "1Gi", true},
		{corev1.ClaimBound, "2048Mi", false},
		{corev1.ClaimBound, "10Gi", false},
		{corev1.ClaimPending, "1Gi", false},
	} {
		if got := shouldGrow(pvcOf(test.phase, test.request, "1Gi"), resource.MustParse("2Gi")); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestAResizeEndsWithTheCapacityAndNotTheRequest(t *testing.T) {
	pvcs := []corev1.PersistentVolumeClaim{pvcOf(corev1.ClaimBound, "2Gi", "2Gi"), pvcOf(corev1.ClaimBound, "2Gi", "1Gi")}
	if !haveCapacity(pvcs[:1], resource.MustParse("2Gi")) {
		t.Error("a grown volume lacks the capacity")
	}
	if haveCapacity(pvcs, resource.MustParse("2Gi")) {
		t.Error("a volume that has yet to grow has the capacity")
	}
}
