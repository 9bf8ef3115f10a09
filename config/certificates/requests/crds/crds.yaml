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
  name: certificaterequests.cert-manager.io
spec:
  group: cert-manager.io
  names:
    categories:
      - cert-manager
    kind: CertificateRequest
    listKind: CertificateRequestList
    plural: certificaterequests
    shortNames:
      - cr
      - crs
    singular: certificaterequest
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.conditions[?(@.type=="Approved")].status
          name: Approved
          type: string
        - jsonPath: .status.conditions[?(@.type=="Denied")].status
          name: Denied
          type: string
        - jsonPath: .status.conditions[?(@.type=="Ready")].status
          name: Ready
          type: string
        - jsonPath: .spec.issuerRef.name
          name: Issuer
          type: string
        - jsonPath: .spec.username
          name: Requester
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
          description: Asks an issuer, once, to sign a certificate for a key that the requester keeps. It is signed when it is approved.
          properties:
            spec:
              description: What is asked for. It cannot be changed.
              properties:
                duration:
                  description: How long the certificate is to last, in h, m and s. The default is 2160h, which is 90 days.
                  type: string
                extra:
                  additionalProperties:
                    items: { type: string }
                    type: array
                  description: What else the authenticator said of that user.
                  type: object
                groups:
                  description: That user's groups.
                  items: { type: string }
                  type: array
                  x-kubernetes-list-type: atomic
                isCA:
                  description: Whether the certificate may sign others. This adds the usage cert sign.
                  type: boolean
                issuerRef:
                  description: What signs the certificate.
                  properties:
                    group:
                      description: The API group of an external issuer. The default is cert-manager.io.
                      type: string
                    kind:
                      description: Issuer, which is the default and is in this namespace; ClusterIssuer; or an external kind.
                      type: string
                    name:
                      description: The issuer's name.
                      minLength: 1
                      type: string
                  required:
                    - name
                  type: object
                request:
                  allOf:
                    - format: byte
                  description: A certificate signing request (PKCS#10) in PEM, in base64. Its names go into the certificate.
                  type: string
                uid:
                  description: That user's UID.
                  type: string
                usages:
                  description: What the key may be used for. The default is digital signature and key encipherment.
                  items:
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
                    type: string
                  type: array
                username:
                  description: Who created it. The admission webhook writes this, and the next three.
                  type: string
              required:
                - request
                - issuerRef
              type: object
            status:
              description: What came of it.
              properties:
                ca:
                  allOf:
                    - format: byte
                  description: The issuer's roots in PEM, if it gives any.
                  type: string
                certificate:
                  allOf:
                    - format: byte
                  description: The certificate and its intermediates, in PEM.
                  type: string
                conditions:
                  description: Approved or Denied is final. Ready says whether it was signed, is pending, or has failed.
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
                failureTime:
                  allOf:
                    - format: date-time
                  description: When it failed or was denied.
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                  type: string
              type: object
          required:
            - spec
          type: object
          x-kubernetes-validations:
            - fieldPath: .spec.duration
              message: duration must be at most 2562047h, in the units h, m and s. For 90 days, write 2160h
              rule: has(self.status) || !has(self.spec.duration) || duration(self.spec.duration) == duration(self.spec.duration)
            - fieldPath: .spec.duration
              message: duration must be at most 2562047h, in the units h, m and s. For 90 days, write 2160h
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.duration) || duration(self.spec.duration) == duration(self.spec.duration)'
            - fieldPath: .status
              message: each number in the status must be a whole number, with no decimal point
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
      selectableFields:
        - jsonPath: .spec.issuerRef.group
        - jsonPath: .spec.issuerRef.kind
        - jsonPath: .spec.issuerRef.name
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
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
  name: challenges.acme.cert-manager.io
spec:
  group: acme.cert-manager.io
  names:
    categories:
      - cert-manager
      - cert-manager-acme
    kind: Challenge
    listKind: ChallengeList
    plural: challenges
    singular: challenge
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.state
          name: State
          type: string
        - jsonPath: .spec.dnsName
          name: Domain
          type: string
        - jsonPath: .status.reason
          name: Reason
          priority: 1
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
      name: v1
      schema:
        openAPIV3Schema:
          description: An ACME challenge. cainjector makes none and acts on none. Knative does not start unless it can list them.
          properties:
            spec:
              description: The proof that an ACME server has asked for.
              properties:
                authorizationURL:
                  description: The URL of the authorization that it belongs to.
                  type: string
                dnsName:
                  description: The name to prove control of, without a wildcard.
                  type: string
                issuerRef:
                  description: What signs the certificate.
                  properties:
                    group:
                      description: The API group of an external issuer. The default is cert-manager.io.
                      type: string
                    kind:
                      description: Issuer, which is the default and is in this namespace; ClusterIssuer; or an external kind.
                      type: string
                    name:
                      description: The issuer's name.
                      minLength: 1
                      type: string
                  required:
                    - name
                  type: object
                key:
                  description: What is to be served over HTTP, or put into DNS.
                  type: string
                solver:
                  properties:
                    dns01:
                      properties:
                        acmeDNS:
                          properties:
                            accountSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            host: { type: string }
                          type: object
                        akamai:
                          properties:
                            accessTokenSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            clientSecretSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            clientTokenSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            serviceConsumerDomain: { type: string }
                          type: object
                        azureDNS:
                          properties:
                            clientID: { type: string }
                            clientSecretSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            environment: { type: string }
                            hostedZoneName: { type: string }
                            managedIdentity:
                              properties:
                                clientID: { type: string }
                                resourceID: { type: string }
                                tenantID: { type: string }
                              type: object
                            resourceGroupName: { type: string }
                            subscriptionID: { type: string }
                            tenantID: { type: string }
                            zoneType: { type: string }
                          type: object
                        cloudDNS:
                          properties:
                            hostedZoneName: { type: string }
                            project: { type: string }
                            serviceAccountSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                          type: object
                        cloudflare:
                          properties:
                            apiKeySecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            apiTokenSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            email: { type: string }
                          type: object
                        cnameStrategy: { type: string }
                        digitalocean:
                          properties:
                            tokenSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                          type: object
                        rfc2136:
                          properties:
                            nameserver: { type: string }
                            protocol: { type: string }
                            tsigAlgorithm: { type: string }
                            tsigKeyName: { type: string }
                            tsigSecretSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                          type: object
                        route53:
                          properties:
                            accessKeyID: { type: string }
                            accessKeyIDSecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            auth:
                              properties:
                                kubernetes:
                                  properties:
                                    serviceAccountRef:
                                      properties:
                                        audiences:
                                          items: { type: string }
                                          type: array
                                        name: { type: string }
                                      required:
                                        - name
                                      type: object
                                  type: object
                              type: object
                            hostedZoneID: { type: string }
                            region: { type: string }
                            role: { type: string }
                            secretAccessKeySecretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                          type: object
                        webhook:
                          properties:
                            config:
                              x-kubernetes-preserve-unknown-fields: true
                            groupName: { type: string }
                            solverName: { type: string }
                          type: object
                      type: object
                    http01:
                      properties:
                        gatewayHTTPRoute:
                          properties:
                            labels:
                              additionalProperties: { type: string }
                              type: object
                            parentRefs:
                              items:
                                properties:
                                  group: { type: string }
                                  kind: { type: string }
                                  name: { type: string }
                                  namespace: { type: string }
                                  port:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                  sectionName: { type: string }
                                type: object
                              type: array
                            podTemplate:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties: { type: string }
                                      type: object
                                    labels:
                                      additionalProperties: { type: string }
                                      type: object
                                  type: object
                                spec:
                                  properties:
                                    affinity:
                                      properties:
                                        nodeAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  preference:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchFields:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    maximum: 2147483647
                                                    minimum: -2147483648
                                                    type: integer
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              properties:
                                                nodeSelectorTerms:
                                                  items:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchFields:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                    type: object
                                                  type: array
                                              type: object
                                          type: object
                                        podAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  podAffinityTerm:
                                                    properties:
                                                      labelSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      matchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      mismatchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      namespaceSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      namespaces:
                                                        items: { type: string }
                                                        type: array
                                                      topologyKey: { type: string }
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    maximum: 2147483647
                                                    minimum: -2147483648
                                                    type: integer
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  matchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  mismatchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  namespaceSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  namespaces:
                                                    items: { type: string }
                                                    type: array
                                                  topologyKey: { type: string }
                                                type: object
                                              type: array
                                          type: object
                                        podAntiAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  podAffinityTerm:
                                                    properties:
                                                      labelSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      matchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      mismatchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      namespaceSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      namespaces:
                                                        items: { type: string }
                                                        type: array
                                                      topologyKey: { type: string }
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    maximum: 2147483647
                                                    minimum: -2147483648
                                                    type: integer
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  matchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  mismatchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  namespaceSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  namespaces:
                                                    items: { type: string }
                                                    type: array
                                                  topologyKey: { type: string }
                                                type: object
                                              type: array
                                          type: object
                                      type: object
                                    imagePullSecrets:
                                      items:
                                        properties:
                                          name: { type: string }
                                        type: object
                                      type: array
                                    nodeSelector:
                                      additionalProperties: { type: string }
                                      type: object
                                    priorityClassName: { type: string }
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    securityContext:
                                      properties:
                                        fsGroup:
                                          format: int64
                                          type: integer
                                        fsGroupChangePolicy: { type: string }
                                        runAsGroup:
                                          format: int64
                                          type: integer
                                        runAsNonRoot: { type: boolean }
                                        runAsUser:
                                          format: int64
                                          type: integer
                                        seLinuxOptions:
                                          properties:
                                            level: { type: string }
                                            role: { type: string }
                                            type: { type: string }
                                            user: { type: string }
                                          type: object
                                        seccompProfile:
                                          properties:
                                            localhostProfile: { type: string }
                                            type: { type: string }
                                          type: object
                                        supplementalGroups:
                                          items:
                                            format: int64
                                            type: integer
                                          type: array
                                        sysctls:
                                          items:
                                            properties:
                                              name: { type: string }
                                              value: { type: string }
                                            type: object
                                          type: array
                                      type: object
                                    serviceAccountName: { type: string }
                                    tolerations:
                                      items:
                                        properties:
                                          effect: { type: string }
                                          key: { type: string }
                                          operator: { type: string }
                                          tolerationSeconds:
                                            format: int64
                                            type: integer
                                          value: { type: string }
                                        type: object
                                      type: array
                                  type: object
                              type: object
                            serviceType: { type: string }
                          type: object
                        ingress:
                          properties:
                            class: { type: string }
                            ingressClassName: { type: string }
                            ingressTemplate:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties: { type: string }
                                      type: object
                                    labels:
                                      additionalProperties: { type: string }
                                      type: object
                                  type: object
                              type: object
                            name: { type: string }
                            podTemplate:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties: { type: string }
                                      type: object
                                    labels:
                                      additionalProperties: { type: string }
                                      type: object
                                  type: object
                                spec:
                                  properties:
                                    affinity:
                                      properties:
                                        nodeAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  preference:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchFields:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    maximum: 2147483647
                                                    minimum: -2147483648
                                                    type: integer
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              properties:
                                                nodeSelectorTerms:
                                                  items:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchFields:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                    type: object
                                                  type: array
                                              type: object
                                          type: object
                                        podAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  podAffinityTerm:
                                                    properties:
                                                      labelSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      matchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      mismatchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      namespaceSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      namespaces:
                                                        items: { type: string }
                                                        type: array
                                                      topologyKey: { type: string }
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    maximum: 2147483647
                                                    minimum: -2147483648
                                                    type: integer
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  matchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  mismatchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  namespaceSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  namespaces:
                                                    items: { type: string }
                                                    type: array
                                                  topologyKey: { type: string }
                                                type: object
                                              type: array
                                          type: object
                                        podAntiAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  podAffinityTerm:
                                                    properties:
                                                      labelSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      matchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      mismatchLabelKeys:
                                                        items: { type: string }
                                                        type: array
                                                      namespaceSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key: { type: string }
                                                                operator: { type: string }
                                                                values:
                                                                  items: { type: string }
                                                                  type: array
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties: { type: string }
                                                            type: object
                                                        type: object
                                                      namespaces:
                                                        items: { type: string }
                                                        type: array
                                                      topologyKey: { type: string }
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    maximum: 2147483647
                                                    minimum: -2147483648
                                                    type: integer
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  matchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  mismatchLabelKeys:
                                                    items: { type: string }
                                                    type: array
                                                  namespaceSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key: { type: string }
                                                            operator: { type: string }
                                                            values:
                                                              items: { type: string }
                                                              type: array
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties: { type: string }
                                                        type: object
                                                    type: object
                                                  namespaces:
                                                    items: { type: string }
                                                    type: array
                                                  topologyKey: { type: string }
                                                type: object
                                              type: array
                                          type: object
                                      type: object
                                    imagePullSecrets:
                                      items:
                                        properties:
                                          name: { type: string }
                                        type: object
                                      type: array
                                    nodeSelector:
                                      additionalProperties: { type: string }
                                      type: object
                                    priorityClassName: { type: string }
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                              - { type: integer }
                                              - { type: string }
                                            pattern: ^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    securityContext:
                                      properties:
                                        fsGroup:
                                          format: int64
                                          type: integer
                                        fsGroupChangePolicy: { type: string }
                                        runAsGroup:
                                          format: int64
                                          type: integer
                                        runAsNonRoot: { type: boolean }
                                        runAsUser:
                                          format: int64
                                          type: integer
                                        seLinuxOptions:
                                          properties:
                                            level: { type: string }
                                            role: { type: string }
                                            type: { type: string }
                                            user: { type: string }
                                          type: object
                                        seccompProfile:
                                          properties:
                                            localhostProfile: { type: string }
                                            type: { type: string }
                                          type: object
                                        supplementalGroups:
                                          items:
                                            format: int64
                                            type: integer
                                          type: array
                                        sysctls:
                                          items:
                                            properties:
                                              name: { type: string }
                                              value: { type: string }
                                            type: object
                                          type: array
                                      type: object
                                    serviceAccountName: { type: string }
                                    tolerations:
                                      items:
                                        properties:
                                          effect: { type: string }
                                          key: { type: string }
                                          operator: { type: string }
                                          tolerationSeconds:
                                            format: int64
                                            type: integer
                                          value: { type: string }
                                        type: object
                                      type: array
                                  type: object
                              type: object
                            serviceType: { type: string }
                          type: object
                      type: object
                    selector:
                      properties:
                        dnsNames:
                          items: { type: string }
                          type: array
                        dnsZones:
                          items: { type: string }
                          type: array
                        matchLabels:
                          additionalProperties: { type: string }
                          type: object
                      type: object
                    waitInsteadOfSelfCheck: { type: string }
                  type: object
                token:
                  description: The ACME server's token.
                  type: string
                type:
                  description: How control is proven.
                  enum:
                    - HTTP-01
                    - DNS-01
                  type: string
                url:
                  description: The challenge's URL on the ACME server.
                  type: string
                wildcard:
                  description: Whether it is for the wildcard under that name.
                  type: boolean
              required:
                - url
                - authorizationURL
                - dnsName
                - type
                - token
                - key
                - solver
                - issuerRef
              type: object
            status:
              description: How far it has come.
              properties:
                presented:
                  description: Whether the proof has been put in place.
                  type: boolean
                presentedAt:
                  allOf:
                    - format: date-time
                  description: When it was.
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                  type: string
                processing:
                  description: Whether it is being worked on.
                  type: boolean
                reason:
                  description: Why it is in its state, for people.
                  type: string
                state:
                  description: The ACME server's word for it.
                  enum:
                    - valid
                    - ready
                    - pending
                    - processing
                    - invalid
                    - expired
                    - errored
                  type: string
              type: object
          required:
            - spec
          type: object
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
              message: each number in the status must be a whole number, with no decimal point
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
      selectableFields:
        - jsonPath: .spec.issuerRef.group
        - jsonPath: .spec.issuerRef.kind
        - jsonPath: .spec.issuerRef.name
      served: true
      storage: true
      subresources:
        status: {}
