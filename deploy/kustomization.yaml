# First make a secret named turnpike with TURNPIKE_SECRET, VALKEY_URL and your providers' keys. Then: kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [kubernetes/deployment.yaml, kubernetes/service.yaml, kubernetes/scaling.yaml]
configMapGenerator:
  - { name: turnpike, files: [turnpike.yaml] }
images:
  - { name: turnpike, newTag: 0.1.0 }
