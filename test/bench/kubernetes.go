package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/widerow/widerow/controllers"
)

// kubernetes is a real API server with the CRDs, and no kubelet.
type kubernetes struct {
	*bench
	client.Client
	kubeconfig string
	stop       func()
}

func (b *bench) startKubernetes(ctx context.Context) (*kubernetes, error) {
	assets, err := output(ctx, "hack/tool", "envtest")
	if err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard())
	environment := &envtest.Environment{
		BinaryAssetsDirectory: assets, UseExistingCluster: new(false), CRDDirectoryPaths: []string{"config/crd/bases"},
		ControlPlaneStartTimeout: startTimeout, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: startTimeout},
	}
	config, err := environment.Start()
	if err != nil {
		return nil, err
	}
	k := &kubernetes{bench: b, kubeconfig: filepath.Join(b.dir, "kubeconfig"), stop: func() { tidy(environment.Stop()) }}
	scheme, err := controllers.NewScheme()
	if err == nil {
		k.Client, err = client.New(config, client.Options{Scheme: scheme})
	}
	if err = errors.Join(err, os.WriteFile(k.kubeconfig, environment.KubeConfig, 0o600)); err != nil {
		k.stop()
	}
	return k, err
}

// standInForPods reports every Deployment of a namespace as rolled out, until stop is called.
func (k *kubernetes) standInForPods(ctx context.Context, namespace string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			var list appsv1.DeploymentList
			_ = k.List(ctx, &list, client.InNamespace(namespace)) // the next round tries again
			for _, d := range list.Items {
				if all := *d.Spec.Replicas; d.Status.ObservedGeneration != d.Generation {
					d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: all, UpdatedReplicas: all, ReadyReplicas: all, AvailableReplicas: all}
					_ = k.Status().Update(ctx, &d)
				}
			}
		}
	})
	return func() { cancel(); running.Wait() }
}
