package webhook

import (
	"strings"
	"testing"

	cachev1 "example.com/cache/api/v1"
)

func TestANameMustFitInALabel(t *testing.T) {
	for length, isValid := range map[int]bool{52: true, 53: false} {
		cache := &cachev1.Cache{}
		cache.Name = strings.Repeat("a", length)
		if _, err := (validator{}).ValidateCreate(t.Context(), cache); (err == nil) != isValid {
			t.Errorf("a name of %d characters gave %v", length, err)
		}
	}
}

func TestMembersLeaveTwoAtATime(t *testing.T) {
	of := func(replicas int32) *cachev1.Cache {
		return &cachev1.Cache{Spec: cachev1.CacheSpec{Replicas: replicas}}
	}
	for replicas, isValid := range map[int32]bool{9: true, 3: true, 1: false} {
		if _, err := (validator{}).ValidateUpdate(t.Context(), of(5), of(replicas)); (err == nil) != isValid {
			t.Errorf("from 5 to %d gave %v", replicas, err)
		}
	}
}
