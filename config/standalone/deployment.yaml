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
            - --enable-certificate-issuer=true
            - --cluster-resource-namespace=$(POD_NAMESPACE)
            - --enable-certificate-requests=true
            - --approve-signer-names=issuers.cert-manager.io/*,clusterissuers.cert-manager.io/*
            - --webhook-listen-address=:10250
            - --webhook-service=$(POD_NAMESPACE)/cainjector-webhook
            - --webhook-configuration-name=cainjector-webhook.cainjector-system
            - --enable-ingress-certificates=true
            - --enable-bundles=true
            - --trust-namespace=$(POD_NAMESPACE)
            - --enable-monitor=true
            - --enable-restarts=true
            - --leader-election-namespace=$(POD_NAMESPACE)
            - --leader-election-id=cainjector
            - --health-probe-bind-address=:9403
            - --metrics-listen-address=:9402
          ports:
            - name: health
              containerPort: 9403
            - name: metrics
              containerPort: 9402
            - name: webhook
              containerPort: 10250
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
              memory: 224Mi
            requests:
              cpu: 10m
              memory: 112Mi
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
