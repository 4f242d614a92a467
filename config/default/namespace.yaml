apiVersion: v1
kind: Namespace
metadata:
  name: widerow-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
