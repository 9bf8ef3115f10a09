# Made from scripts/crds by scripts/render-config.mjs. Change those, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: issuers.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names:
    kind: Issuer
    listKind: IssuerList
    singular: issuer
    plural: issuers
    shortNames:
      - iss
    categories:
      - cert-manager
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Signs the Certificates of its own namespace. The Secrets that it names are there too.
          type: object
          required:
            - spec
          properties:
            spec:
              description: 'How to sign: set one type. The Ready condition names any field that cainjector cannot fulfil.'
              type: object
              properties:
                selfSigned:
                  description: Each certificate is signed with its own key.
                  type: object
                  properties:
                    crlDistributionPoints:
                      description: The URLs of revocation lists, to name in each certificate.
                      type: array
                      items: { type: string }
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  type: object
                  required:
                    - secretName
                  properties:
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key.
                      type: string
                    crlDistributionPoints:
                      description: The URLs of revocation lists, to name in each certificate.
                      type: array
                      items: { type: string }
                    ocspServers:
                      description: The URLs of OCSP responders, to name in each certificate.
                      type: array
                      items: { type: string }
                    issuingCertificateURLs:
                      description: The URLs of the CA's certificate, to name in each certificate.
                      type: array
                      items: { type: string }
                vault:
                  description: Certificates are signed by Vault's PKI engine.
                  type: object
                  required:
                    - server
                    - path
                    - auth
                  properties:
                    server:
                      description: Vault's URL.
                      type: string
                    path:
                      description: The path that signs, such as pki/sign/web.
                      type: string
                    namespace:
                      description: The Vault namespace.
                      type: string
                    serverName:
                      description: The name to expect in Vault's certificate, if it is not the URL's host.
                      type: string
                    caBundle:
                      description: "The CAs that the server's certificate is verified with: PEM, in base64."
                      type: string
                      allOf:
                        - format: byte
                    caBundleSecretRef:
                      description: Like caBundle, from a Secret.
                      type: object
                      required:
                        - name
                      properties:
                        name: { type: string }
                        key: { type: string }
                    clientCertSecretRef:
                      description: A client certificate, for a Vault that requires mutual TLS.
                      type: object
                      required:
                        - name
                      properties:
                        name: { type: string }
                        key: { type: string }
                    clientKeySecretRef:
                      description: The key of that client certificate.
                      type: object
                      required:
                        - name
                      properties:
                        name: { type: string }
                        key: { type: string }
                    auth:
                      description: How to log in.
                      type: object
                      properties:
                        tokenSecretRef:
                          description: With a token from a Secret.
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                            key: { type: string }
                        appRole:
                          description: With an AppRole.
                          type: object
                          required:
                            - path
                            - roleId
                            - secretRef
                          properties:
                            path: { type: string }
                            roleId: { type: string }
                            secretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                        kubernetes:
                          description: With a ServiceAccount's token.
                          type: object
                          required:
                            - role
                          properties:
                            role: { type: string }
                            mountPath: { type: string }
                            secretRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                key: { type: string }
                            serviceAccountRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                audiences:
                                  type: array
                                  items: { type: string }
                        clientCertificate:
                          description: With a client certificate.
                          type: object
                          properties:
                            name: { type: string }
                            mountPath: { type: string }
                            secretName: { type: string }
                        aws:
                          description: With an AWS IAM identity.
                          type: object
                          required:
                            - role
                          properties:
                            role: { type: string }
                            mountPath: { type: string }
                            region: { type: string }
                            iamRoleArn: { type: string }
                            vaultHeaderValue: { type: string }
                            serviceAccountRef:
                              type: object
                              required:
                                - name
                              properties:
                                name: { type: string }
                                audiences:
                                  type: array
                                  items: { type: string }
                acme:
                  description: Certificates are ordered from an ACME server, such as Let's Encrypt. This needs cert-manager.
                  type: object
                  required:
                    - server
                    - privateKeySecretRef
                  properties:
                    server:
                      description: The URL of the ACME server's directory.
                      type: string
                    privateKeySecretRef:
                      description: Where the account's key is kept.
                      type: object
                      required:
                        - name
                      properties:
                        name: { type: string }
                        key: { type: string }
                    disableAccountKeyGeneration:
                      description: Whether that key must exist already.
                      type: boolean
                    email:
                      description: The account's contact address.
                      type: string
                    externalAccountBinding:
                      description: Ties the account to one that you already have with the CA.
                      type: object
                      required:
                        - keyID
                        - keySecretRef
                      properties:
                        keyID: { type: string }
                        keySecretRef:
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                            key: { type: string }
                        keyAlgorithm:
                          type: string
                          enum:
                            - HS256
                            - HS384
                            - HS512
                    caBundle:
                      description: "The CAs that the server's certificate is verified with: PEM, in base64."
                      type: string
                      allOf:
                        - format: byte
                    skipTLSVerify:
                      description: 'Whether to accept any certificate from the server. That is unsafe: use caBundle.'
                      type: boolean
                    preferredChain:
                      description: Picks one of the server's chains by its root's common name.
                      type: string
                      maxLength: 64
                    profile:
                      description: Which of the server's certificate profiles to order.
                      type: string
                    enableDurationFeature:
                      description: Whether to ask the server for each Certificate's duration.
                      type: boolean
                    solvers:
                      description: The ways to prove control of a name, over HTTP or DNS.
                      type: array
                      maxItems: 50000
                      items:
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
                venafi:
                  description: Certificates are signed by Venafi. This needs cert-manager.
                  type: object
                  required:
                    - zone
                  properties:
                    zone:
                      description: The policy zone that requests go to.
                      type: string
                    tpp:
                      description: A server that you host.
                      type: object
                      required:
                        - url
                        - credentialsRef
                      properties:
                        url: { type: string }
                        credentialsRef:
                          description: The Secret to log in with.
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                        caBundle:
                          description: "The CAs that the server's certificate is verified with: PEM, in base64."
                          type: string
                          allOf:
                            - format: byte
                        caBundleSecretRef:
                          description: Like caBundle, from a Secret.
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                            key: { type: string }
                    cloud:
                      description: The hosted service.
                      type: object
                      required:
                        - apiTokenSecretRef
                      properties:
                        url: { type: string }
                        apiTokenSecretRef:
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                            key: { type: string }
                    ngts:
                      description: Palo Alto Networks' hosted service.
                      type: object
                      required:
                        - tsgID
                        - credentialsRef
                      properties:
                        tsgID: { type: string }
                        url: { type: string }
                        tokenEndpoint: { type: string }
                        credentialsRef:
                          description: The Secret to log in with.
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
            status:
              description: Whether the issuer works.
              type: object
              properties:
                conditions:
                  description: Ready says whether it can sign.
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
                acme:
                  description: The ACME account, as cert-manager registered it.
                  type: object
                  properties:
                    uri: { type: string }
                    lastRegisteredEmail: { type: string }
                    lastPrivateKeyHash: { type: string }
          x-kubernetes-validations:
            - fieldPath: .spec
              message: an issuer has one type. Set exactly one of selfSigned, ca, vault, acme and venafi
              rule: has(self.status) || [has(self.spec.selfSigned), has(self.spec.ca), has(self.spec.vault), has(self.spec.acme), has(self.spec.venafi)].exists_one(x, x)
            - fieldPath: .spec
              message: an issuer has one type. Set exactly one of selfSigned, ca, vault, acme and venafi
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || [has(self.spec.selfSigned), has(self.spec.ca), has(self.spec.vault), has(self.spec.acme), has(self.spec.venafi)].exists_one(x, x)'
            - fieldPath: .spec.venafi
              message: a Venafi issuer has one server. Set just one of tpp, cloud and ngts
              rule: has(self.status) || !has(self.spec.venafi) || [has(self.spec.venafi.tpp), has(self.spec.venafi.cloud), has(self.spec.venafi.ngts)].exists_one(x, x)
            - fieldPath: .spec.venafi
              message: a Venafi issuer has one server. Set just one of tpp, cloud and ngts
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.venafi) || [has(self.spec.venafi.tpp), has(self.spec.venafi.cloud), has(self.spec.venafi.ngts)].exists_one(x, x)'
            - fieldPath: .spec.acme.solvers
              message: each waitInsteadOfSelfCheck must be at most 2562047h, in the units h, m and s, such as 90s
              rule: has(self.status) || !has(self.spec.acme) || !has(self.spec.acme.solvers) || self.spec.acme.solvers.all(s, !has(s.waitInsteadOfSelfCheck) || duration(s.waitInsteadOfSelfCheck) == duration(s.waitInsteadOfSelfCheck))
            - fieldPath: .spec.acme.solvers
              message: each waitInsteadOfSelfCheck must be at most 2562047h, in the units h, m and s, such as 90s
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.acme) || !has(self.spec.acme.solvers) || self.spec.acme.solvers.all(s, !has(s.waitInsteadOfSelfCheck) || duration(s.waitInsteadOfSelfCheck) == duration(s.waitInsteadOfSelfCheck))'
            - fieldPath: .spec.acme
              message: each number in a solver must be a whole number, with no decimal point
              rule: has(self.status) || !has(self.spec.acme) || !(self.spec.acme != self.spec.acme)
            - fieldPath: .spec.acme
              message: each number in a solver must be a whole number, with no decimal point
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.acme) || !(self.spec.acme != self.spec.acme)'
            - fieldPath: .status
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
              message: each number in the status must be a whole number, with no decimal point
