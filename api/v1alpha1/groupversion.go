// Package v1alpha1 holds the kinds of the widerow.dev API group.
//
// +kubebuilder:object:generate=true
// +groupName=widerow.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind here.
var GroupVersion = schema.GroupVersion{Group: "widerow.dev", Version: "v1alpha1"}

// AddToScheme registers every kind.
func AddToScheme(scheme *runtime.Scheme) error {
	addKnownTypes(scheme)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
