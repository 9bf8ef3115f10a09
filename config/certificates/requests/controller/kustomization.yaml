# The controller's part of CertificateRequests, with its admission webhook and no CRD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - webhook.yaml
patches:
  - target: { kind: Deployment, name: cainjector }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --enable-certificate-requests=true }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: "--webhook-listen-address=:10250" }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --webhook-service=$(POD_NAMESPACE)/cainjector-webhook }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --webhook-configuration-name=cainjector-webhook.cainjector-system }
      - { op: add, path: /spec/template/spec/containers/0/ports/-, value: { name: webhook, containerPort: 10250 } }
  - target: { kind: ClusterRole, name: cainjector-system:cainjector }
    patch: |
      - op: add
        path: /rules/-
        value: { apiGroups: [cert-manager.io], resources: [certificaterequests], verbs: [get, list, watch, create, delete] }
      - op: add
        path: /rules/-
        value: { apiGroups: [cert-manager.io], resources: [certificaterequests/status], verbs: [patch] }
      - op: add
        path: /rules/-
        value:
          apiGroups: [cert-manager.io]
          resources: [signers]
          resourceNames: [issuers.cert-manager.io/*, clusterissuers.cert-manager.io/*]
          verbs: [approve]
      - op: add
        path: /rules/-
        value: { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
