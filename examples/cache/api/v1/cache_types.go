package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CacheSpec is what a user asks for.
type CacheSpec struct {
	// Replicas is the number of members. A write needs a majority of them.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	// +kubebuilder:validation:XValidation:rule="self % 2 == 1",message="replicas must be odd"
	Replicas int32 `json:"replicas"`

	// Storage is the size of each member's volume.
	// +kubebuilder:validation:XValidation:rule="type(self) == string",message="storage must be a string, such as 1Gi"
	// +kubebuilder:validation:XValidation:rule="!quantity(self).isLessThan(quantity(oldSelf))",message="storage may not shrink"
	Storage resource.Quantity `json:"storage"`

	// Image is what the members run.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// Config is read by each member when it starts, so a change restarts them all.
	// +optional
	Config string `json:"config,omitempty"`
}

// CacheStatus is what the operator last saw.
type CacheStatus struct {
	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ReadyReplicas is the number of members that are ready and not terminating.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas,omitempty"`

	// Conditions has Ready, which is true when every member is ready and matches the spec.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Cache is a replicated store with a volume for each member.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=".status.readyReplicas"
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CacheSpec `json:"spec"`
	// +optional
	Status CacheStatus `json:"status,omitzero"`
}

// CacheList is a list of Caches.
// +kubebuilder:object:root=true
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Cache `json:"items"`
}
