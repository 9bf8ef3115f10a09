# Made from scripts/crds by scripts/render-config.mjs. Change those, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: challenges.acme.cert-manager.io
spec:
  group: acme.cert-manager.io
  scope: Namespaced
  names:
    kind: Challenge
    listKind: ChallengeList
    singular: challenge
    plural: challenges
    categories:
      - cert-manager
      - cert-manager-acme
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
        - name: State
          type: string
          jsonPath: .status.state
        - name: Domain
          type: string
          jsonPath: .spec.dnsName
        - name: Reason
          type: string
          jsonPath: .status.reason
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: An ACME challenge. cainjector makes none and acts on none. Knative does not start unless it can list them.
          type: object
          required:
            - spec
          properties:
            spec:
              description: The proof that an ACME server has asked for.
              type: object
              required:
                - url
                - authorizationURL
                - dnsName
                - type
                - token
                - key
                - solver
                - issuerRef
              properties:
                url:
                  description: The challenge's URL on the ACME server.
                  type: string
                authorizationURL:
                  description: The URL of the authorization that it belongs to.
                  type: string
                dnsName:
                  description: The name to prove control of, without a wildcard.
                  type: string
                wildcard:
                  description: Whether it is for the wildcard under that name.
                  type: boolean
                type:
                  description: How control is proven.
                  type: string
                  enum:
                    - HTTP-01
                    - DNS-01
                token:
                  description: The ACME server's token.
                  type: string
                key:
                  description: What is to be served over HTTP, or put into DNS.
                  type: string
                solver:
                  type: object
                  properties:
                    selector:
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: { type: string }
                        dnsNames:
                          type: array
                          items: { type: string }
                        dnsZones:
                          type: array
                          items: { type: string }
                    waitInsteadOfSelfCheck: { type: string }
                    http01:
                      type: object
                      properties:
                        ingress:
                          type: object
                          properties:
                            ingressClassName: { type: string }
                            class: { type: string }
                            name: { type: string }
                            serviceType: { type: string }
                            ingressTemplate:
                              type: object
                              properties:
                                metadata:
                                  type: object
                                  properties:
                                    labels:
                                      type: object
                                      additionalProperties: { type: string }
                                    annotations:
                                      type: object
                                      additionalProperties: { type: string }
                            podTemplate:
                              type: object
                              properties:
                                metadata:
                                  type: object
                                  properties:
                                    labels:
                                      type: object
                                      additionalProperties: { type: string }
                                    annotations:
                                      type: object
                                      additionalProperties: { type: string }
                                spec:
                                  type: object
                                  properties:
                                    priorityClassName: { type: string }
                                    serviceAccountName: { type: string }
                                    nodeSelector:
                                      type: object
                                      additionalProperties: { type: string }
                                    affinity:
                                      type: object
                                      properties:
                                        nodeAffinity:
                                          type: object
                                          properties:
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              type: object
                                              properties:
                                                nodeSelectorTerms:
                                                  type: array
                                                  items:
                                                    type: object
                                                    properties:
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                      matchFields:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  weight:
                                                    type: integer
                                                    format: int32
                                                    minimum: -2147483648
                                                    maximum: 2147483647
                                                  preference:
                                                    type: object
                                                    properties:
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                      matchFields:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                        podAffinity:
                                          type: object
                                          properties:
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  labelSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  namespaceSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  topologyKey: { type: string }
                                                  namespaces:
                                                    type: array
                                                    items: { type: string }
                                                  matchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                                  mismatchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  weight:
                                                    type: integer
                                                    format: int32
                                                    minimum: -2147483648
                                                    maximum: 2147483647
                                                  podAffinityTerm:
                                                    type: object
                                                    properties:
                                                      labelSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      namespaceSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      topologyKey: { type: string }
                                                      namespaces:
                                                        type: array
                                                        items: { type: string }
                                                      matchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                                      mismatchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                        podAntiAffinity:
                                          type: object
                                          properties:
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  labelSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  namespaceSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  topologyKey: { type: string }
                                                  namespaces:
                                                    type: array
                                                    items: { type: string }
                                                  matchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                                  mismatchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  weight:
                                                    type: integer
                                                    format: int32
                                                    minimum: -2147483648
                                                    maximum: 2147483647
                                                  podAffinityTerm:
                                                    type: object
                                                    properties:
                                                      labelSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      namespaceSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      topologyKey: { type: string }
                                                      namespaces:
                                                        type: array
                                                        items: { type: string }
                                                      matchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                                      mismatchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                    tolerations:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key: { type: string }
                                          operator: { type: string }
                                          value: { type: string }
                                          effect: { type: string }
                                          tolerationSeconds:
                                            type: integer
                                            format: int64
                                    imagePullSecrets:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name: { type: string }
                                    resources:
                                      type: object
                                      properties:
                                        requests:
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                        limits:
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                    securityContext:
                                      type: object
                                      properties:
                                        runAsUser:
                                          type: integer
                                          format: int64
                                        runAsGroup:
                                          type: integer
                                          format: int64
                                        fsGroup:
                                          type: integer
                                          format: int64
                                        runAsNonRoot: { type: boolean }
                                        supplementalGroups:
                                          type: array
                                          items:
                                            type: integer
                                            format: int64
                                        fsGroupChangePolicy: { type: string }
                                        seLinuxOptions:
                                          type: object
                                          properties:
                                            user: { type: string }
                                            role: { type: string }
                                            type: { type: string }
                                            level: { type: string }
                                        seccompProfile:
                                          type: object
                                          properties:
                                            type: { type: string }
                                            localhostProfile: { type: string }
                                        sysctls:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name: { type: string }
                                              value: { type: string }
                        gatewayHTTPRoute:
                          type: object
                          properties:
                            serviceType: { type: string }
                            labels:
                              type: object
                              additionalProperties: { type: string }
                            parentRefs:
                              type: array
                              items:
                                type: object
                                properties:
                                  group: { type: string }
                                  kind: { type: string }
                                  namespace: { type: string }
                                  name: { type: string }
                                  sectionName: { type: string }
                                  port:
                                    type: integer
                                    format: int32
                                    minimum: -2147483648
                                    maximum: 2147483647
                            podTemplate:
                              type: object
                              properties:
                                metadata:
                                  type: object
                                  properties:
                                    labels:
                                      type: object
                                      additionalProperties: { type: string }
                                    annotations:
                                      type: object
                                      additionalProperties: { type: string }
                                spec:
                                  type: object
                                  properties:
                                    priorityClassName: { type: string }
                                    serviceAccountName: { type: string }
                                    nodeSelector:
                                      type: object
                                      additionalProperties: { type: string }
                                    affinity:
                                      type: object
                                      properties:
                                        nodeAffinity:
                                          type: object
                                          properties:
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              type: object
                                              properties:
                                                nodeSelectorTerms:
                                                  type: array
                                                  items:
                                                    type: object
                                                    properties:
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                      matchFields:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  weight:
                                                    type: integer
                                                    format: int32
                                                    minimum: -2147483648
                                                    maximum: 2147483647
                                                  preference:
                                                    type: object
                                                    properties:
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                      matchFields:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                        podAffinity:
                                          type: object
                                          properties:
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  labelSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  namespaceSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  topologyKey: { type: string }
                                                  namespaces:
                                                    type: array
                                                    items: { type: string }
                                                  matchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                                  mismatchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  weight:
                                                    type: integer
                                                    format: int32
                                                    minimum: -2147483648
                                                    maximum: 2147483647
                                                  podAffinityTerm:
                                                    type: object
                                                    properties:
                                                      labelSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      namespaceSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      topologyKey: { type: string }
                                                      namespaces:
                                                        type: array
                                                        items: { type: string }
                                                      matchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                                      mismatchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                        podAntiAffinity:
                                          type: object
                                          properties:
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  labelSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  namespaceSelector:
                                                    type: object
                                                    properties:
                                                      matchLabels:
                                                        type: object
                                                        additionalProperties: { type: string }
                                                      matchExpressions:
                                                        type: array
                                                        items:
                                                          type: object
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              type: array
                                                              items: { type: string }
                                                  topologyKey: { type: string }
                                                  namespaces:
                                                    type: array
                                                    items: { type: string }
                                                  matchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                                  mismatchLabelKeys:
                                                    type: array
                                                    items: { type: string }
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  weight:
                                                    type: integer
                                                    format: int32
                                                    minimum: -2147483648
                                                    maximum: 2147483647
                                                  podAffinityTerm:
                                                    type: object
                                                    properties:
                                                      labelSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      namespaceSelector:
                                                        type: object
                                                        properties:
                                                          matchLabels:
                                                            type: object
                                                            additionalProperties: { type: string }
                                                          matchExpressions:
                                                            type: array
                                                            items:
                                                              type: object
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  type: array
                                                                  items: { type: string }
                                                      topologyKey: { type: string }
                                                      namespaces:
                                                        type: array
                                                        items: { type: string }
                                                      matchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                                      mismatchLabelKeys:
                                                        type: array
                                                        items: { type: string }
                                    tolerations:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key: { type: string }
                                          operator: { type: string }
                                          value: { type: string }
                                          effect: { type: string }
                                          tolerationSeconds:
                                            type: integer
                                            format: int64
                                    imagePullSecrets:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name: { type: string }
                                    resources:
                                      type: object
                                      properties:
                                        requests:
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                        limits:
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                    securityContext:
                                      type: object
                                      properties:
                                        runAsUser:
                                          type: integer
                                          format: int64
                                        runAsGroup:
                                          type: integer
                                          format: int64
                                        fsGroup:
                                          type: integer
                                          format: int64
                                        runAsNonRoot: { type: boolean }
                                        supplementalGroups:
                                          type: array
                                          items:
                                            type: integer
                                            format: int64
                                        fsGroupChangePolicy: { type: string }
                                        seLinuxOptions:
                                          type: object
                                          properties:
                                            user: { type: string }
                                            role: { type: string }
                                            type: { type: string }
                                            level: { type: string }
                                        seccompProfile:
                                          type: object
                                          properties:
                                            type: { type: string }
                                            localhostProfile: { type: string }
                                        sysctls:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name: { type: string }
                                              value: { type: string }
                    dns01:
                      type: object
                      properties:
                        cnameStrategy: { type: string }
                        acmeDNS:
                          type: object
                          properties:
                            host: { type: string }
                            accountSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        akamai:
                          type: object
                          properties:
                            serviceConsumerDomain: { type: string }
                            accessTokenSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            clientSecretSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            clientTokenSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        azureDNS:
                          type: object
                          properties:
                            clientID: { type: string }
                            subscriptionID: { type: string }
                            tenantID: { type: string }
                            resourceGroupName: { type: string }
                            hostedZoneName: { type: string }
                            environment: { type: string }
                            zoneType: { type: string }
                            clientSecretSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            managedIdentity:
                              type: object
                              properties:
                                clientID: { type: string }
                                resourceID: { type: string }
                                tenantID: { type: string }
                        cloudDNS:
                          type: object
                          properties:
                            project: { type: string }
                            hostedZoneName: { type: string }
                            serviceAccountSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        cloudflare:
                          type: object
                          properties:
                            email: { type: string }
                            apiKeySecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            apiTokenSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        digitalocean:
                          type: object
                          properties:
                            tokenSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        rfc2136:
                          type: object
                          properties:
                            nameserver: { type: string }
                            protocol: { type: string }
                            tsigAlgorithm: { type: string }
                            tsigKeyName: { type: string }
                            tsigSecretSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        route53:
                          type: object
                          properties:
                            accessKeyID: { type: string }
                            hostedZoneID: { type: string }
                            region: { type: string }
                            role: { type: string }
                            accessKeyIDSecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            secretAccessKeySecretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            auth:
                              type: object
                              properties:
                                kubernetes:
                                  type: object
                                  properties:
                                    serviceAccountRef:
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name: { type: string }
                                        audiences:
                                          type: array
                                          items: { type: string }
                        webhook:
                          type: object
                          properties:
                            groupName: { type: string }
                            solverName: { type: string }
                            config:
                              x-kubernetes-preserve-unknown-fields: true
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
            status:
              description: How far it has come.
              type: object
              properties:
                processing:
                  description: Whether it is being worked on.
                  type: boolean
                presented:
                  description: Whether the proof has been put in place.
                  type: boolean
                presentedAt:
                  description: When it was.
                  type: string
                  allOf:
                    - format: date-time
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                reason:
                  description: Why it is in its state, for people.
                  type: string
                state:
                  description: The ACME server's word for it.
                  type: string
                  enum:
                    - valid
                    - ready
                    - pending
                    - processing
                    - invalid
                    - expired
                    - errored
          x-kubernetes-validations:
            - fieldPath: .spec.solver
              message: waitInsteadOfSelfCheck must be at most 2562047h, in the units h, m and s, such as 90s
              rule: has(self.status) || !has(self.spec.solver.waitInsteadOfSelfCheck) || duration(self.spec.solver.waitInsteadOfSelfCheck) == duration(self.spec.solver.waitInsteadOfSelfCheck)
            - fieldPath: .spec.solver
              message: waitInsteadOfSelfCheck must be at most 2562047h, in the units h, m and s, such as 90s
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.solver.waitInsteadOfSelfCheck) || duration(self.spec.solver.waitInsteadOfSelfCheck) == duration(self.spec.solver.waitInsteadOfSelfCheck)'
            - fieldPath: .spec.solver
              message: each number in a solver must be a whole number, with no decimal point
              rule: has(self.status) || !(self.spec.solver != self.spec.solver)
            - fieldPath: .spec.solver
              message: each number in a solver must be a whole number, with no decimal point
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !(self.spec.solver != self.spec.solver)'
            - fieldPath: .status
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
              message: each number in the status must be a whole number, with no decimal point
