{{- include "cainjector.validate" . -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "cainjector.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "cainjector.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "cainjector.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "cainjector.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: cainjector
          image: {{ include "cainjector.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- range concat (include "cainjector.args" . | splitList "\n" | compact) .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: health
              containerPort: {{ .Values.healthPort }}
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- end }}
            {{- $requests := include "cainjector.certificateRequests" . | fromJson }}
            {{- if $requests.enabled }}
            - name: webhook
              containerPort: {{ $requests.webhookPort }}
            {{- end }}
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
          resources: {{- include "cainjector.resources" . | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if or .Values.sources.files .Values.metrics.tls.secretName }}
          volumeMounts:
            {{- range $alias, $_ := .Values.sources.files }}
            - name: file-{{ $alias }}
              mountPath: /etc/cainjector/files/{{ $alias }}
              readOnly: true
            {{- end }}
            {{- if .Values.metrics.tls.secretName }}
            - name: metrics-tls
              mountPath: /etc/cainjector/metrics-tls
              readOnly: true
            {{- end }}
      volumes:
        {{- range $alias, $file := .Values.sources.files }}
        - name: file-{{ $alias }}
          {{- toYaml $file.volume | nindent 10 }}
        {{- end }}
        {{- with .Values.metrics.tls.secretName }}
        - name: metrics-tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicaCount) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "cainjector.selectorLabels" . | nindent 14 }}
      {{- end }}
