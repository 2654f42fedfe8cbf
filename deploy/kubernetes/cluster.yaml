# A cluster for the Dask Kubernetes operator, which grows and shrinks with the work.
# Replace `image` with your own build; see docs/cluster.md.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: salientshape
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          image: &image salientshape:0.1.0
          args: [dask, scheduler, --no-dashboard]
          env:
            # The operator asks the API route how many workers to keep, and which to retire.
            - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
              value: '["distributed.http.health", "distributed.http.scheduler.api"]'
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe:
            httpGet: { path: /health, port: http-dashboard }
            periodSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext: &unprivileged
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: salientshape
        dask.org/component: scheduler
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 2
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: *image
          # Dask's own limit would not see the child process that does the image work.
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, "0", --no-dashboard]
          envFrom:
            - secretRef: { name: salientshape }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext: *unprivileged
---
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: salientshape
spec:
  cluster: salientshape
  minimum: 1  # A run checks its input and output on the workers that are there when it starts.
  maximum: 50
---
# Whoever reaches the scheduler or a worker can run any code there.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: salientshape
spec:
  podSelector: &cluster
    matchLabels: { dask.org/cluster-name: salientshape }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *cluster
        - podSelector:
            matchLabels: { salientshape/client: "true" }
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: dask-operator }
