# Made from scripts/crds by scripts/render-config.mjs. Change those, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificaterequests.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names:
    kind: CertificateRequest
    listKind: CertificateRequestList
    singular: certificaterequest
    plural: certificaterequests
    shortNames:
      - cr
      - crs
    categories:
      - cert-manager
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      selectableFields:
        - jsonPath: .spec.issuerRef.group
        - jsonPath: .spec.issuerRef.kind
        - jsonPath: .spec.issuerRef.name
      additionalPrinterColumns:
        - name: Approved
          type: string
          jsonPath: .status.conditions[?(@.type=="Approved")].status
        - name: Denied
          type: string
          jsonPath: .status.conditions[?(@.type=="Denied")].status
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Issuer
          type: string
          jsonPath: .spec.issuerRef.name
        - name: Requester
          type: string
          jsonPath: .spec.username
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Asks an issuer, once, to sign a certificate for a key that the requester keeps. It is signed when it is approved.
          type: object
          required:
            - spec
          properties:
            spec:
              description: What is asked for. It cannot be changed.
              type: object
              required:
                - request
                - issuerRef
              properties:
                request:
                  description: A certificate signing request (PKCS#10) in PEM, in base64. Its names go into the certificate.
                  type: string
                  allOf:
                    - format: byte
                issuerRef:
                  description: What signs the certificate.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      description: The issuer's name.
                      type: string
                      minLength: 1
                    kind:
                      description: Issuer, which is the default and is in this namespace; ClusterIssuer; or an external kind.
                      type: string
                    group:
                      description: The API group of an external issuer. The default is cert-manager.io.
                      type: string
                duration:
                  description: How long the certificate is to last, in h, m and s. The default is 2160h, which is 90 days.
                  type: string
                isCA:
                  description: Whether the certificate may sign others. This adds the usage cert sign.
                  type: boolean
                usages:
                  description: What the key may be used for. The default is digital signature and key encipherment.
                  type: array
                  items:
                    type: string
                    enum:
                      - signing
                      - digital signature
                      - content commitment
                      - key encipherment
                      - key agreement
                      - data encipherment
                      - cert sign
                      - crl sign
                      - encipher only
                      - decipher only
                      - any
                      - server auth
                      - client auth
                      - code signing
                      - email protection
                      - s/mime
                      - timestamping
                      - ipsec end system
                      - ipsec tunnel
                      - ipsec user
                      - ocsp signing
                      - microsoft sgc
                      - netscape sgc
                username:
                  description: Who created it. The admission webhook writes this, and the next three.
                  type: string
                uid:
                  description: That user's UID.
                  type: string
                groups:
                  description: That user's groups.
                  type: array
                  items: { type: string }
                  x-kubernetes-list-type: atomic
                extra:
                  description: What else the authenticator said of that user.
                  type: object
                  additionalProperties:
                    type: array
                    items: { type: string }
            status:
              description: What came of it.
              type: object
              properties:
                conditions:
                  description: Approved or Denied is final. Ready says whether it was signed, is pending, or has failed.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        description: What the condition is about, such as Ready.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause and the fix, for people.
                        type: string
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                        allOf:
                          - format: date-time
                        pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                      observedGeneration:
                        description: The metadata.generation that was judged.
                        type: integer
                        format: int64
                certificate:
                  description: The certificate and its intermediates, in PEM.
                  type: string
                  allOf:
                    - format: byte
                ca:
                  description: The issuer's roots in PEM, if it gives any.
                  type: string
                  allOf:
                    - format: byte
                failureTime:
                  description: When it failed or was denied.
                  type: string
                  allOf:
                    - format: date-time
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
          x-kubernetes-validations:
            - fieldPath: .spec.duration
              message: duration must be at most 2562047h, in the units h, m and s. For 90 days, write 2160h
              rule: has(self.status) || !has(self.spec.duration) || duration(self.spec.duration) == duration(self.spec.duration)
            - fieldPath: .spec.duration
              message: duration must be at most 2562047h, in the units h, m and s. For 90 days, write 2160h
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.duration) || duration(self.spec.duration) == duration(self.spec.duration)'
            - fieldPath: .status
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
              message: each number in the status must be a whole number, with no decimal point
