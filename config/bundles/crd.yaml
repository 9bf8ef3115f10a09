# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
  name: bundles.trust.cert-manager.io
spec:
  group: trust.cert-manager.io
  names:
    kind: Bundle
    listKind: BundleList
    plural: bundles
    singular: bundle
  scope: Cluster
  versions:
    - additionalPrinterColumns:
        - jsonPath: .spec.target.configMap.key
          name: ConfigMap Target
          type: string
        - jsonPath: .spec.target.secret.key
          name: Secret Target
          type: string
        - jsonPath: .status.conditions[?(@.type=="Synced")].status
          name: Synced
          type: string
        - jsonPath: .status.conditions[?(@.type=="Synced")].reason
          name: Reason
          type: string
        - jsonPath: .status.conditions[?(@.type=="Synced")].message
          name: Status
          priority: 1
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Gathers CA certificates, and keeps a copy of them in many namespaces.
          properties:
            spec:
              properties:
                sources:
                  description: Where the certificates come from. Each is taken once.
                  items:
                    properties:
                      configMap:
                        description: ConfigMaps in the trust namespace.
                        properties:
                          includeAllKeys:
                            description: Takes the certificates under every key. A TLS Secret is refused.
                            type: boolean
                          key:
                            description: The key that holds the certificates. Set this or includeAllKeys.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The ConfigMap's name. Set this or selector.
                            maxLength: 253
                            minLength: 1
                            type: string
                          selector:
                            description: Takes every ConfigMap with these labels.
                            properties:
                              matchExpressions:
                                description: Requirements that must all hold.
                                items:
                                  properties:
                                    key:
                                      description: The label.
                                      type: string
                                    operator:
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      type: string
                                    values:
                                      description: For In and NotIn.
                                      items: { type: string }
                                      type: array
                                  required:
                                    - key
                                    - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties: { type: string }
                                description: Labels that must all be there.
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                          - message: set either name or selector
                            rule: has(self.name) != has(self.selector)
                          - message: 'set either key or includeAllKeys: true'
                            rule: has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)
                      inLine:
                        description: Certificates as PEM.
                        maxLength: 1048576
                        minLength: 1
                        type: string
                      secret:
                        description: Secrets in the trust namespace.
                        properties:
                          includeAllKeys:
                            description: Takes the certificates under every key. A TLS Secret is refused.
                            type: boolean
                          key:
                            description: The key that holds the certificates. Set this or includeAllKeys.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The Secret's name. Set this or selector.
                            maxLength: 253
                            minLength: 1
                            type: string
                          selector:
                            description: Takes every Secret with these labels.
                            properties:
                              matchExpressions:
                                description: Requirements that must all hold.
                                items:
                                  properties:
                                    key:
                                      description: The label.
                                      type: string
                                    operator:
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      type: string
                                    values:
                                      description: For In and NotIn.
                                      items: { type: string }
                                      type: array
                                  required:
                                    - key
                                    - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties: { type: string }
                                description: Labels that must all be there.
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                          - message: set either name or selector
                            rule: has(self.name) != has(self.selector)
                          - message: 'set either key or includeAllKeys: true'
                            rule: has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)
                      useDefaultCAs:
                        description: Takes the public CAs that the controller was built with.
                        type: boolean
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                      - message: set exactly one of configMap, secret, inLine and useDefaultCAs
                        rule: '((has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.inLine) ? 1 : 0) + (has(self.useDefaultCAs) ? 1 : 0)) == 1'
                  maxItems: 100
                  minItems: 1
                  type: array
                  x-kubernetes-validations:
                    - message: set useDefaultCAs at most once
                      rule: self.filter(each, has(each.useDefaultCAs)).size() <= 1
                    - message: add a source that gives certificates
                      rule: self.exists(each, !has(each.useDefaultCAs) || each.useDefaultCAs)
                target:
                  description: Where the copies go.
                  properties:
                    additionalFormats:
                      description: Further keys of each copy, with the same certificates.
                      properties:
                        jks:
                          description: A Java truststore.
                          properties:
                            key:
                              description: The key that gets it.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            password:
                              default: changeit
                              description: It protects nothing.
                              maxLength: 128
                              minLength: 1
                              type: string
                          required:
                            - key
                          type: object
                          x-kubernetes-map-type: atomic
                        pkcs12:
                          description: A PKCS#12 truststore.
                          properties:
                            key:
                              description: The key that gets it.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            password:
                              default: ''
                              description: Without one, the file is neither encrypted nor signed.
                              maxLength: 128
                              type: string
                            profile:
                              description: The ciphers for a password. LegacyRC2 by default.
                              enum:
                                - LegacyRC2
                                - LegacyDES
                                - Modern2023
                              type: string
                          required:
                            - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                        - message: set jks, pkcs12, or both
                          rule: has(self.jks) || has(self.pkcs12)
                    configMap:
                      description: Writes a ConfigMap with the Bundle's name in each namespace.
                      properties:
                        key:
                          description: The key that gets the certificates, as PEM.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        metadata:
                          description: Put on each copy.
                          properties:
                            annotations:
                              additionalProperties: { type: string }
                              type: object
                              x-kubernetes-validations:
                                - message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                                  rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                            labels:
                              additionalProperties: { type: string }
                              type: object
                              x-kubernetes-validations:
                                - message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                                  rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                          type: object
                      required:
                        - key
                      type: object
                    namespaceSelector:
                      description: The namespaces that get a copy. All, by default.
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            properties:
                              key:
                                description: The label.
                                type: string
                              operator:
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                type: string
                              values:
                                description: For In and NotIn.
                                items: { type: string }
                                type: array
                            required:
                              - key
                              - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties: { type: string }
                          description: Labels that must all be there.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    secret:
                      description: Writes a Secret with the Bundle's name in each namespace.
                      properties:
                        key:
                          description: The key that gets the certificates, as PEM.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        metadata:
                          description: Put on each copy.
                          properties:
                            annotations:
                              additionalProperties: { type: string }
                              type: object
                              x-kubernetes-validations:
                                - message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                                  rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                            labels:
                              additionalProperties: { type: string }
                              type: object
                              x-kubernetes-validations:
                                - message: the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved
                                  rule: self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))
                          type: object
                      required:
                        - key
                      type: object
                  type: object
                  x-kubernetes-validations:
                    - message: set configMap, secret, or both
                      rule: has(self.configMap) || has(self.secret)
                    - message: each format needs a key of its own
                      rule: '!(has(self.additionalFormats) && has(self.additionalFormats.jks) && has(self.additionalFormats) && has(self.additionalFormats.pkcs12) && self.additionalFormats.jks.key == self.additionalFormats.pkcs12.key) && !(has(self.configMap) && has(self.additionalFormats) && has(self.additionalFormats.jks) && self.configMap.key == self.additionalFormats.jks.key) && !(has(self.configMap) && has(self.additionalFormats) && has(self.additionalFormats.pkcs12) && self.configMap.key == self.additionalFormats.pkcs12.key) && !(has(self.secret) && has(self.additionalFormats) && has(self.additionalFormats.jks) && self.secret.key == self.additionalFormats.jks.key) && !(has(self.secret) && has(self.additionalFormats) && has(self.additionalFormats.pkcs12) && self.secret.key == self.additionalFormats.pkcs12.key)'
              required:
                - sources
              type: object
            status:
              properties:
                conditions:
                  description: Synced says whether every copy holds the certificates of the sources.
                  items:
                    properties:
                      lastTransitionTime:
                        allOf:
                          - format: date-time
                        description: When status last changed.
                        pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                        type: string
                      message:
                        description: The cause and the fix, for people.
                        type: string
                      observedGeneration:
                        description: The metadata.generation that was judged.
                        format: int64
                        type: integer
                      reason:
                        description: The cause, in one word.
                        type: string
                      status:
                        description: Whether it holds.
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                        type: string
                      type:
                        description: What the condition is about, such as Ready.
                        type: string
                    required:
                      - type
                      - status
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                defaultCAVersion:
                  description: Names the set of public CAs, with useDefaultCAs.
                  maxLength: 253
                  minLength: 1
                  type: string
              type: object
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
