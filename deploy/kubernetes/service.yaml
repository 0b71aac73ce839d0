# Headless, so that clients and proxies see every replica and can balance by call.
apiVersion: v1
kind: Service
metadata: { name: turnpike }
spec:
  clusterIP: None
  selector: { app: turnpike }
  ports: [{ name: grpc, port: 50051, appProtocol: kubernetes.io/h2c }]
