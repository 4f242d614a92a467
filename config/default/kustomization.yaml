apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: widerow-system
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
images:
- {name: localhost/widerow, newName: localhost/widerow, newTag: 0.1.0}
