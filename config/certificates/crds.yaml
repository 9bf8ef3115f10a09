# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.2.0
  name: certificates.cert-manager.io
spec:
  group: cert-manager.io
  names:
    categories:
      - cert-manager
    kind: Certificate
    listKind: CertificateList
    plural: certificates
    shortNames:
      - cert
      - certs
    singular: certificate
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.conditions[?(@.type=="Ready")].status
          name: Ready
          type: string
        - jsonPath: .spec.secretName
          name: Secret
          type: string
        - jsonPath: .spec.issuerRef.name
          name: Issuer
          priority: 1
          type: string
        - jsonPath: .status.conditions[?(@.type=="Ready")].message
          name: Status
          priority: 1
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1
      schema:
        openAPIV3Schema:
          description: Asks for a key and a certificate in a Secret, renewed before they expire.
          properties:
            spec:
              description: Every field is stored. The Ready condition names any that cainjector cannot fulfil.
              properties:
                issuerRef:
                  description: What signs. An Issuer in this namespace, unless kind is ClusterIssuer.
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                    - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                secretName:
                  description: The Secret to write, in this namespace.
                  type: string
              required:
                - secretName
                - issuerRef
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              properties:
                conditions:
                  items:
                    properties:
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.2.0
  name: clusterissuers.cert-manager.io
spec:
  group: cert-manager.io
  names:
    categories:
      - cert-manager
    kind: ClusterIssuer
    listKind: ClusterIssuerList
    plural: clusterissuers
    shortNames:
      - ciss
    singular: clusterissuer
  scope: Cluster
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.conditions[?(@.type=="Ready")].status
          name: Ready
          type: string
        - jsonPath: .status.conditions[?(@.type=="Ready")].message
          name: Status
          priority: 1
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1
      schema:
        openAPIV3Schema:
          description: Signs Certificates in any namespace.
          properties:
            spec:
              description: Every field is stored. The Ready condition names any that cainjector cannot fulfil.
              properties:
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  properties:
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key, in the controller's --cluster-resource-namespace.
                      type: string
                  required:
                    - secretName
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                selfSigned:
                  description: Each certificate is signed with its own key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              properties:
                conditions:
                  items:
                    properties:
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.2.0
  name: issuers.cert-manager.io
spec:
  group: cert-manager.io
  names:
    categories:
      - cert-manager
    kind: Issuer
    listKind: IssuerList
    plural: issuers
    shortNames:
      - iss
    singular: issuer
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.conditions[?(@.type=="Ready")].status
          name: Ready
          type: string
        - jsonPath: .status.conditions[?(@.type=="Ready")].message
          name: Status
          priority: 1
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1
      schema:
        openAPIV3Schema:
          description: Signs the Certificates of its own namespace.
          properties:
            spec:
              description: Every field is stored. The Ready condition names any that cainjector cannot fulfil.
              properties:
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  properties:
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key, in this namespace.
                      type: string
                  required:
                    - secretName
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                selfSigned:
                  description: Each certificate is signed with its own key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              properties:
                conditions:
                  items:
                    properties:
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
