apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: turnpike }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: turnpike } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: turnpike }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: turnpike }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } } }
    - { type: Resource, resource: { name: memory, target: { type: Utilization, averageUtilization: 80 } } }
  # Scaling down ends the turns that outlast the drain, so it is slow.
  behavior: { scaleDown: { stabilizationWindowSeconds: 600 } }
