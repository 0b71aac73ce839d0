apiVersion: apps/v1
kind: Deployment
metadata: { name: turnpike }
spec:
  selector: { matchLabels: { app: turnpike } }
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  template:
    metadata: { labels: { app: turnpike } }
    spec:
      # 5 s to leave the endpoints, 30 s to drain, 60 s for a tool that had started, and 10 s to flush.
      terminationGracePeriodSeconds: 110
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: turnpike
          image: turnpike
          envFrom: [{ secretRef: { name: turnpike } }]
          ports: [{ name: grpc, containerPort: 50051 }, { name: metrics, containerPort: 9464 }]
          # These probes speak no TLS. With `tls` set, run `turnpike health` as an exec probe.
          readinessProbe: { grpc: { port: 50051 }, periodSeconds: 2 }
          livenessProbe: { grpc: { port: 50051 }, initialDelaySeconds: 20, timeoutSeconds: 5 }
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          resources: { requests: { cpu: 500m, memory: 512Mi }, limits: { memory: 2Gi } }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: config, mountPath: /etc/turnpike, readOnly: true }]
      volumes: [{ name: config, configMap: { name: turnpike } }]
