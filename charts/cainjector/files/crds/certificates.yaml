apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names:
    kind: Certificate
    listKind: CertificateList
    singular: certificate
    plural: certificates
    shortNames: [cert, certs]
    categories: [cert-manager]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Secret, type: string, jsonPath: .spec.secretName }
        - { name: Issuer, type: string, priority: 1, jsonPath: .spec.issuerRef.name }
        - { name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Asks for a key and a certificate in a Secret, renewed before they expire.
          type: object
          required: [spec]
          properties:
            spec:
              description: Every field is stored. The Ready condition names any that cainjector cannot fulfil.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [secretName, issuerRef]
              properties:
                secretName:
                  description: The Secret to write, in this namespace.
                  type: string
                issuerRef:
                  description: What signs. An Issuer in this namespace, unless kind is ClusterIssuer.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [name]
                  properties:
                    name: { type: string }
                    kind: { type: string }
                    group: { type: string }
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
