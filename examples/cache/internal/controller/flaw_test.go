package controller

import "testing"

func TestAMisspeltFlawIsRefused(t *testing.T) {
	for name, isKnown := range map[string]bool{"": true, "resize-once": true, "resize_once": false} {
		flaw, err := ParseFlaw(name)
		if (err == nil) != isKnown || isKnown && flaw != Flaw(name) {
			t.Errorf("ParseFlaw(%q) = %q, %v", name, flaw, err)
		}
	}
}
