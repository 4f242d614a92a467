package controllers

import (
	"bytes"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
)

// tryFirst returns the connection Secret to publish. That stays the one in force until the servers have been asked about
// a changed one, and while it fails for a reason other than an outage, so that a wrong password or certificate never reaches the pods.
func (b backends) tryFirst(ctx context.Context, backend *v1alpha1.Backend, next *corev1.Secret) (*corev1.Secret, error) {
	var inForce corev1.Secret
	if err := b.live.Get(ctx, client.ObjectKeyFromObject(next), &inForce); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	key := types.NamespacedName{Namespace: backend.Namespace, Name: backend.Name + "/next"}
	_, damaged := settingsOf(&inForce)
	if damaged == nil && metav1.IsControlledBy(&inForce, backend) && !maps.EqualFunc(inForce.Data, next.Data, bytes.Equal) {
		trial, err := b.pool.open(key, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: children.Revision(next.Data)}, Data: next.Data})
		if err != nil {
			return nil, err
		}
		working, err := b.pool.open(client.ObjectKeyFromObject(backend), &inForce)
		if err != nil {
			return nil, err
		}
		for _, err := range []error{
			holdBack(trial.cassandra.err(), working.cassandra.err(), !slices.Equal(trial.settings.Cassandra.Hosts, working.settings.Cassandra.Hosts)),
			holdBack(trial.kafka.err(), working.kafka.err(), !slices.Equal(trial.settings.Kafka.Brokers, working.settings.Kafka.Brokers)),
			holdBack(trial.registryErr(), working.registryErr(), trial.settings.Registry.URL != working.settings.Registry.URL),
			holdBack(trial.bucketErr(), working.bucketErr(), false), // pods gain nothing from a bucket that they cannot reach
		} {
			if err != nil {
				next.Data = inForce.Data
				return next, err
			}
		}
	}
	if trial := b.pool.last(key); trial != nil {
		b.pool.forget(key, trial)
	}
	return next, nil
}

// holdBack says why pods must not have a server's new settings yet, given its health under those and under the ones in force.
// A server that has moved may be down for the move.
func holdBack(tried, inForce error, moved bool) error {
	v := classify(converged{}, tried)
	reachable := !moved && (inForce == nil || classify(converged{}, inForce).reason == reasonConnecting)
	if v.reason == reasonConnecting || v.reason == reasonLoginRefused || tried != nil && reachable {
		return waiting(v.reason, "%s. Pods keep the earlier connection until then", v.message)
	}
	return nil
}
