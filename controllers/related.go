package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/engine/workload"
)

// neighbours are the other workloads of a namespace.
type neighbours struct {
	inForce []workload.Definition
	// pending are as they are declared, and have nothing in force.
	pending []workload.Definition
}

// relate gives a definition the workloads that it needs, as they are in force. It also waits for an upstream
// that is only declared so far, or its workers would pass over what that one is about to emit.
func (w workloadsOf) relate(ctx context.Context, d workload.Definition) (workload.Definition, error) {
	if len(d.Dependencies.Workloads)+len(d.Dependencies.UpstreamOf) == 0 {
		return d, nil
	}
	others, err := w.neighbours(ctx, w.client, d)
	if err != nil {
		return d, err
	}
	topology := workload.NewTopology(w.Kinds, slices.Concat(others.inForce, others.pending, []workload.Definition{d}))
	related, err := topology.Relate(d)
	if err != nil {
		return d, err
	}
	for _, needed := range related.Related {
		if slices.ContainsFunc(others.pending, func(p workload.Definition) bool { return p.String() == needed.String() }) {
			// In a cycle, each could wait for the other.
			return d, mostSevere(topology.RefuseCycle(d), waiting(reasonWaitingForWorkload, "It needs %s, which is not running yet; see its status", needed))
		}
	}
	return related, nil
}

// claimOutputs refuses a definition that would close a cycle among those in force. Until release, no other
// workload of the namespace that emits is put in force, so that two halves of one cannot both pass.
func (w workloadsOf) claimOutputs(ctx context.Context, d workload.Definition, built workload.Workload) (release func(), err error) {
	if !workload.Emits(built) {
		return func() {}, nil
	}
	release = w.emitters.lock(d.Namespace)
	others, err := w.neighbours(ctx, w.live, d)
	if err == nil {
		err = workload.NewTopology(w.Kinds, append(others.inForce, d)).RefuseCycle(d)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// neighbours takes what is in force from a reader, and what is declared from the cache.
func (o *operator) neighbours(ctx context.Context, reader client.Reader, of workload.Definition) (found neighbours, _ error) {
	var configMaps corev1.ConfigMapList
	if err := reader.List(ctx, &configMaps, client.InNamespace(of.Namespace), client.HasLabels{children.LabelKeyspace}); err != nil {
		return found, err
	}
	streams, err := o.declaredStreams(ctx, of.Namespace)
	if err != nil {
		return found, err
	}
	for _, kind := range o.Kinds {
		resources, err := o.list(ctx, kind.Name, of.Namespace)
		if err != nil {
			return found, err
		}
		for _, resource := range resources {
			if resource.GetDeletionTimestamp() == nil && (kind.Short != of.Kind || resource.GetName() != of.Name) {
				found.add(ctx, kind, resource.(v1alpha1.Workload), configMaps.Items, streams)
			}
		}
	}
	return found, nil
}

func (n *neighbours) add(ctx context.Context, kind workload.Kind, resource v1alpha1.Workload, configMaps []corev1.ConfigMap, streams []workload.Stream) {
	name := names.Member(kind.Short, resource.GetName())
	if at := slices.IndexFunc(configMaps, func(c corev1.ConfigMap) bool { return c.Name == name }); at >= 0 {
		if inForce := publishedIn[workload.Definition](ctx, &configMaps[at], resource); inForce != nil {
			n.inForce = append(n.inForce, *inForce)
			return
		}
	}
	declared, err := kind.Define(resource, streams)
	if err != nil { // it can still be named, though what it emits to is unknown
		declared = kind.Identify(resource)
	}
	n.pending = append(n.pending, declared)
}

func (o *operator) declaredStreams(ctx context.Context, namespace string) (streams []workload.Stream, _ error) {
	resources, err := o.list(ctx, streamKind, namespace)
	for _, resource := range resources {
		if s, err := workload.NewStream(resource.(*v1alpha1.EventStream)); err == nil {
			streams = append(streams, s)
		}
	}
	return streams, err
}
