apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterissuers.cert-manager.io
spec:
  group: cert-manager.io
  scope: Cluster
  names:
    kind: ClusterIssuer
    listKind: ClusterIssuerList
    singular: clusterissuer
    plural: clusterissuers
    shortNames: [ciss]
    categories: [cert-manager]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Signs Certificates in any namespace.
          type: object
          required: [spec]
          properties:
            spec:
              description: Every field is stored. The Ready condition names any that cainjector cannot fulfil.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                selfSigned:
                  description: Each certificate is signed with its own key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [secretName]
                  properties:
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key, in the controller's --cluster-resource-namespace.
                      type: string
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string }
