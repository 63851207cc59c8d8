# Three secured nodes. docs/deploying.md has the steps before and after.
# UNTESTED: Kubernetes has not run this.

apiVersion: v1
kind: Service
metadata:
  name: rangekv
spec:
  clusterIP: None
  # A node cannot become ready until the others can reach it by name.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: rangekv}
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7500}
---
# For clients: only the nodes that are ready.
apiVersion: v1
kind: Service
metadata:
  name: rangekv-client
spec:
  selector: {app.kubernetes.io/name: rangekv}
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7500}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rangekv
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rangekv}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rangekv
spec:
  serviceName: rangekv
  replicas: 3
  # No node is ready without a quorum, so none may wait for another to be. Updates still go one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: rangekv}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rangekv}
    spec:
      automountServiceAccountToken: false
      # Service links would add variables that start with RANGEKV_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: rangekv}
      containers:
        - name: rangekv
          # Put the image that you built from deploy/Dockerfile here.
          image: example.invalid/rangekv
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: DOMAIN
              value: rangekv.$(NAMESPACE).svc.cluster.local
            - name: RANGEKV_ADVERTISE
              value: $(POD).$(DOMAIN):7400
            - name: RANGEKV_JOIN
              value: rangekv-0.$(DOMAIN):7400,rangekv-1.$(DOMAIN):7400,rangekv-2.$(DOMAIN):7400
            - name: RANGEKV_MEMORY
              value: 2GiB
            - name: RANGEKV_CERTS
              value: /certs
            # For commands that are run in the pod.
            - name: RANGEKV_CA
              value: /certs/ca.crt
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: http, containerPort: 7500}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          # Ready means caught up, so a rolling update never takes a second replica away.
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: certs, mountPath: /certs, readOnly: true}
      volumes:
        - name: certs
          secret: {secretName: rangekv-certs, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
