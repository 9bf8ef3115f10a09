# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cainjector
  namespace: cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: cainjector
      app.kubernetes.io/instance: cainjector
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: cainjector
        app.kubernetes.io/name: cainjector
        app.kubernetes.io/version: 0.3.0
    spec:
      serviceAccountName: cainjector
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: cainjector
          image: cainjector:0.3.0
          imagePullPolicy: IfNotPresent
          args:
            - --leader-election-namespace=$(POD_NAMESPACE)
            - --leader-election-id=cainjector
            - --health-probe-bind-address=:9403
            - --metrics-listen-address=:9402
          ports:
            - name: health
              containerPort: 9403
            - name: metrics
              containerPort: 9402
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 192Mi
            requests:
              cpu: 10m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
      nodeSelector:
        kubernetes.io/os: linux
