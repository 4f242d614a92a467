# The operator starts its other pods from the image that IMAGE names, so `images` must reach that too.
images:
- {kind: Deployment, path: "spec/template/spec/containers[]/env[]/value"}
