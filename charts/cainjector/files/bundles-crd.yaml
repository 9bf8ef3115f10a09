# Made from scripts/crds by scripts/render-config.mjs. Change those, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.trust.cert-manager.io
spec:
  group: trust.cert-manager.io
  scope: Cluster
  names:
    kind: Bundle
    listKind: BundleList
    singular: bundle
    plural: bundles
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: ConfigMap Target
          type: string
          jsonPath: .spec.target.configMap.key
        - name: Secret Target
          type: string
          jsonPath: .spec.target.secret.key
        - name: Synced
          type: string
          jsonPath: .status.conditions[?(@.type=="Synced")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Synced")].reason
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Synced")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Gathers CA certificates, and keeps a copy of them in many namespaces.
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - sources
              properties:
                sources:
                  description: Where the certificates come from. Each is taken once.
                  type: array
                  minItems: 1
                  maxItems: 100
                  items:
                    type: object
                    properties:
                      configMap:
                        description: ConfigMaps in the trust namespace.
                        type: object
                        properties:
                          name:
                            description: The ConfigMap's name. Set this or selector.
                            type: string
                            minLength: 1
                            maxLength: 253
                          selector:
                            description: Takes every ConfigMap with these labels.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be there.
                                type: object
                                additionalProperties: { type: string }
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - key
                                    - operator
                                  properties:
                                    key:
                                      description: The label.
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                    values:
                                      description: For In and NotIn.
                                      type: array
                                      items: { type: string }
                            x-kubernetes-map-type: atomic
                          key:
                            description: The key that holds the certificates. Set this or includeAllKeys.
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                          includeAllKeys:
                            description: Takes the certificates under every key. A TLS Secret is refused.
                            type: boolean
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                          - rule: has(self.name) != has(self.selector)
                            message: set either name or selector
                          - rule: has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)
                            message: 'set either key or includeAllKeys: true'
                      secret:
                        description: Secrets in the trust namespace.
                        type: object
                        properties:
                          name:
                            description: The Secret's name. Set this or selector.
                            type: string
                            minLength: 1
                            maxLength: 253
                          selector:
                            description: Takes every Secret with these labels.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be there.
                                type: object
                                additionalProperties: { type: string }
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - key
                                    - operator
                                  properties:
                                    key:
                                      description: The label.
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                    values:
                                      description: For In and NotIn.
                                      type: array
                                      items: { type: string }
                            x-kubernetes-map-type: atomic
                          key:
                            description: The key that holds the certificates. Set this or includeAllKeys.
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                          includeAllKeys:
                            description: Takes the certificates under every key. A TLS Secret is refused.
                            type: boolean
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                          - rule: has(self.name) != has(self.selector)
                            message: set either name or selector
                          - rule: has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)
                            message: 'set either key or includeAllKeys: true'
                      inLine:
                        description: Certificates as PEM.
                        type: string
                        minLength: 1
                        maxLength: 1048576
                      useDefaultCAs:
                        description: Takes the public CAs that the controller was built with.
                        type: boolean
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                      - rule: '((has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.inLine) ? 1 : 0) + (has(self.useDefaultCAs) ? 1 : 0)) == 1'
                        message: set exactly one of configMap, secret, inLine and useDefaultCAs
                  x-kubernetes-validations:
                    - rule: self.filter(each, has(each.useDefaultCAs)).size() <= 1
                      message: set useDefaultCAs at most once
                    - rule: self.exists(each, !has(each.useDefaultCAs) || each.useDefaultCAs)
                      message: add a source that gives certificates
                target:
                  description: Where the copies go.
                  type: object
                  properties:
                    configMap:
                      description: Writes a ConfigMap with the Bundle's name in each namespace.
                      type: object
                      required:
                        - key
                      properties:
                        key:
                          description: The key that gets the certificates, as PEM.
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                        metadata:
                          description: Put on each copy.
                          type: object
                          properties:
                            annotations:
                              type: object
                              additionalProperties: { type: string }
                              x-kubernetes-validations:
                                - rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                                  message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                            labels:
                              type: object
                              additionalProperties: { type: string }
                              x-kubernetes-validations:
                                - rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                                  message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                    secret:
                      description: Writes a Secret with the Bundle's name in each namespace.
                      type: object
                      required:
                        - key
                      properties:
                        key:
                          description: The key that gets the certificates, as PEM.
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                        metadata:
                          description: Put on each copy.
                          type: object
                          properties:
                            annotations:
                              type: object
                              additionalProperties: { type: string }
                              x-kubernetes-validations:
                                - rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                                  message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                            labels:
                              type: object
                              additionalProperties: { type: string }
                              x-kubernetes-validations:
                                - rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                                  message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                    additionalFormats:
                      description: Further keys of each copy, with the same certificates.
                      type: object
                      properties:
                        jks:
                          description: A Java truststore.
                          type: object
                          required:
                            - key
                          properties:
                            key:
                              description: The key that gets it.
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                            password:
                              description: It protects nothing.
                              type: string
                              maxLength: 128
                              minLength: 1
                              default: changeit
                          x-kubernetes-map-type: atomic
                        pkcs12:
                          description: A PKCS#12 truststore.
                          type: object
                          required:
                            - key
                          properties:
                            key:
                              description: The key that gets it.
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                            password:
                              description: Without one, the file is neither encrypted nor signed.
                              type: string
                              maxLength: 128
                              default: ''
                            profile:
                              description: The ciphers for a password. LegacyRC2 by default.
                              type: string
                              enum:
                                - LegacyRC2
                                - LegacyDES
                                - Modern2023
                          x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                        - rule: has(self.jks) || has(self.pkcs12)
                          message: set jks, pkcs12, or both
                    namespaceSelector:
                      description: The namespaces that get a copy. All, by default.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be there.
                          type: object
                          additionalProperties: { type: string }
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          items:
                            type: object
                            required:
                              - key
                              - operator
                            properties:
                              key:
                                description: The label.
                                type: string
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                              values:
                                description: For In and NotIn.
                                type: array
                                items: { type: string }
                      x-kubernetes-map-type: atomic
                  x-kubernetes-validations:
                    - rule: has(self.configMap) || has(self.secret)
                      message: set configMap, secret, or both
                    - rule: '!(has(self.additionalFormats) && has(self.additionalFormats.jks) && has(self.additionalFormats) && has(self.additionalFormats.pkcs12) && self.additionalFormats.jks.key == self.additionalFormats.pkcs12.key) && !(has(self.configMap) && has(self.additionalFormats) && has(self.additionalFormats.jks) && self.configMap.key == self.additionalFormats.jks.key) && !(has(self.configMap) && has(self.additionalFormats) && has(self.additionalFormats.pkcs12) && self.configMap.key == self.additionalFormats.pkcs12.key) && !(has(self.secret) && has(self.additionalFormats) && has(self.additionalFormats.jks) && self.secret.key == self.additionalFormats.jks.key) && !(has(self.secret) && has(self.additionalFormats) && has(self.additionalFormats.pkcs12) && self.secret.key == self.additionalFormats.pkcs12.key)'
                      message: each format needs a key of its own
            status:
              type: object
              properties:
                conditions:
                  description: Synced says whether every copy holds the certificates of the sources.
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
                defaultCAVersion:
                  description: Names the set of public CAs, with useDefaultCAs.
                  type: string
                  minLength: 1
                  maxLength: 253
