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
              description: The certificate that is wanted. The Ready condition names any field that cainjector cannot fulfil.
              properties:
                additionalOutputFormats:
                  description: Further encodings to put in the Secret.
                  items:
                    properties:
                      type:
                        description: 'DER adds key.der. CombinedPEM adds tls-combined.pem: key, then chain.'
                        enum:
                          - DER
                          - CombinedPEM
                        type: string
                    required:
                      - type
                    type: object
                  type: array
                commonName:
                  description: The subject's CN, of 64 bytes at most. TLS clients ignore it, and go by dnsNames.
                  type: string
                dnsNames:
                  description: The host names that the certificate is valid for, such as web.shop.svc.
                  items: { type: string }
                  type: array
                duration:
                  description: 'How long the certificate lasts: 1h or more. The largest unit is h. The default is 2160h.'
                  type: string
                emailAddresses:
                  description: The mailboxes that it is valid for.
                  items: { type: string }
                  type: array
                encodeUsagesInRequest:
                  description: Whether a signing request lists the usages. The default is true.
                  type: boolean
                ipAddresses:
                  description: The IPv4 and IPv6 addresses that it is valid for.
                  items: { type: string }
                  type: array
                isCA:
                  description: Whether the certificate may sign others.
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
                keystores:
                  description: Keystores to put in the Secret, as Java reads them.
                  properties:
                    jks:
                      description: Adds keystore.jks and truststore.jks.
                      properties:
                        alias:
                          description: The name of the key's entry.
                          type: string
                        create:
                          description: Whether to write it.
                          type: boolean
                        password:
                          description: Its password, which whoever can read this Certificate can see.
                          type: string
                        passwordSecretRef:
                          description: The Secret and key that hold its password. Set this or password.
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                      required:
                        - create
                      type: object
                    pkcs12:
                      description: Adds keystore.p12 and truststore.p12.
                      properties:
                        create:
                          description: Whether to write it.
                          type: boolean
                        password:
                          description: Its password, which whoever can read this Certificate can see.
                          type: string
                        passwordSecretRef:
                          description: The Secret and key that hold its password. Set this or password.
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                        profile:
                          description: The ciphers that protect it.
                          enum:
                            - LegacyRC2
                            - LegacyDES
                            - Modern2023
                            - Modern2026
                          type: string
                      required:
                        - create
                      type: object
                  type: object
                literalSubject:
                  description: The whole subject in order, such as "CN=web,O=Shop". It replaces commonName and subject.
                  type: string
                nameConstraints:
                  description: Limits the names that a CA may sign for.
                  properties:
                    critical:
                      description: Whether a client that does not know name constraints must refuse the certificate.
                      type: boolean
                    excluded:
                      description: Names that it may not sign for, even if they are permitted.
                      properties:
                        dnsDomains:
                          description: Domains, with everything under them.
                          items: { type: string }
                          type: array
                        emailAddresses:
                          description: Mailboxes, or their domains.
                          items: { type: string }
                          type: array
                        ipRanges:
                          description: Address ranges, such as 10.0.0.0/8.
                          items: { type: string }
                          type: array
                        uriDomains:
                          description: The hosts of URIs.
                          items: { type: string }
                          type: array
                      type: object
                    permitted:
                      description: The only names that it may sign for.
                      properties:
                        dnsDomains:
                          description: Domains, with everything under them.
                          items: { type: string }
                          type: array
                        emailAddresses:
                          description: Mailboxes, or their domains.
                          items: { type: string }
                          type: array
                        ipRanges:
                          description: Address ranges, such as 10.0.0.0/8.
                          items: { type: string }
                          type: array
                        uriDomains:
                          description: The hosts of URIs.
                          items: { type: string }
                          type: array
                      type: object
                  type: object
                otherNames:
                  description: Alternative names of other types, such as a user principal name.
                  items:
                    properties:
                      oid:
                        description: The type of name, as a dotted OID.
                        type: string
                      utf8Value:
                        description: The name.
                        type: string
                    type: object
                  type: array
                privateKey:
                  description: The key to make.
                  properties:
                    algorithm:
                      description: The default is RSA.
                      enum:
                        - RSA
                        - ECDSA
                        - Ed25519
                      type: string
                    encoding:
                      description: The format of tls.key. The default is PKCS1.
                      enum:
                        - PKCS1
                        - PKCS8
                      type: string
                    rotationPolicy:
                      description: Whether a renewal makes a new key. The default is Always.
                      enum:
                        - Always
                        - Never
                      type: string
                    size:
                      description: 'Bits: 2048 to 8192 for RSA; 256, 384 or 521 for ECDSA. The default is the smallest.'
                      format: int64
                      type: integer
                  type: object
                renewBefore:
                  description: 'How long before its end it is renewed: 5m or more. The default is a third of its lifetime.'
                  type: string
                renewBeforePercentage:
                  description: Like renewBefore, as a percentage of the lifetime. Set only one of the two.
                  format: int32
                  maximum: 2147483647
                  minimum: -2147483648
                  type: integer
                renewal:
                  description: Limits when the certificate is renewed.
                  properties:
                    policy:
                      description: With Disabled, the certificate is not renewed when it is due.
                      enum:
                        - RenewBefore
                        - Disabled
                      type: string
                    windows:
                      description: The times at which a renewal may happen.
                      items:
                        properties:
                          cron:
                            description: When the window opens, in the five fields of cron.
                            minLength: 1
                            type: string
                          timezone:
                            description: The IANA time zone of cron, such as Europe/Paris.
                            minLength: 1
                            type: string
                          windowDuration:
                            description: How long it stays open, in h, m and s.
                            pattern: ^([0-9.]+[hms])+$
                            type: string
                        required:
                          - cron
                          - windowDuration
                        type: object
                      type: array
                  type: object
                revisionHistoryLimit:
                  description: How many of its CertificateRequests are kept, where any are made.
                  format: int32
                  maximum: 2147483647
                  minimum: 1
                  type: integer
                secretName:
                  description: The Secret to write, in this namespace.
                  minLength: 1
                  type: string
                secretTemplate:
                  description: Metadata that is kept on the Secret.
                  properties:
                    annotations:
                      additionalProperties: { type: string }
                      description: Annotations for the Secret.
                      type: object
                    labels:
                      additionalProperties: { type: string }
                      description: Labels for the Secret.
                      type: object
                  type: object
                signatureAlgorithm:
                  description: How to sign. It must fit privateKey.algorithm.
                  enum:
                    - SHA256WithRSA
                    - ECDSAWithSHA256
                    - SHA384WithRSA
                    - ECDSAWithSHA384
                    - SHA512WithRSA
                    - ECDSAWithSHA512
                    - PureEd25519
                  type: string
                subject:
                  description: The subject's attributes other than CN.
                  properties:
                    countries:
                      description: C.
                      items: { type: string }
                      type: array
                    localities:
                      description: L.
                      items: { type: string }
                      type: array
                    organizationalUnits:
                      description: OU.
                      items: { type: string }
                      type: array
                    organizations:
                      description: O.
                      items: { type: string }
                      type: array
                    postalCodes:
                      description: POSTALCODE.
                      items: { type: string }
                      type: array
                    provinces:
                      description: ST.
                      items: { type: string }
                      type: array
                    serialNumber:
                      description: SERIALNUMBER. This is not the certificate's serial number.
                      type: string
                    streetAddresses:
                      description: STREET.
                      items: { type: string }
                      type: array
                  type: object
                uris:
                  description: The URIs that it is valid for, such as a SPIFFE ID.
                  items: { type: string }
                  type: array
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
              required:
                - secretName
                - issuerRef
              type: object
            status:
              description: What has been issued.
              properties:
                acme:
                  description: Written by cert-manager, for an ACME issuer.
                  properties:
                    ari:
                      description: The ACME server's advice on when to renew.
                      properties:
                        explanationURL:
                          description: A page on which the server says why.
                          type: string
                        lastChecked:
                          allOf:
                            - format: date-time
                          description: When the server was last asked.
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                          type: string
                        lastError:
                          description: Why asking it failed.
                          type: string
                        nextCheck:
                          allOf:
                            - format: date-time
                          description: When it is asked again.
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                          type: string
                        suggestedWindow:
                          description: When the server wants the renewal.
                          properties:
                            end:
                              allOf:
                                - format: date-time
                              pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                              type: string
                            start:
                              allOf:
                                - format: date-time
                              pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                              type: string
                          required:
                            - start
                            - end
                          type: object
                      type: object
                  type: object
                conditions:
                  description: Ready says whether the Secret is right, and Issuing whether it is being replaced.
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
                failedIssuanceAttempts:
                  description: How many times in a row issuing has failed.
                  format: int64
                  type: integer
                lastFailureTime:
                  allOf:
                    - format: date-time
                  description: When issuing last failed, unless it has succeeded since.
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                  type: string
                nextPrivateKeySecretName:
                  description: The Secret in which cert-manager keeps the next key while it issues.
                  type: string
                notAfter:
                  allOf:
                    - format: date-time
                  description: When it expires.
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                  type: string
                notBefore:
                  allOf:
                    - format: date-time
                  description: When the certificate in the Secret became valid.
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                  type: string
                renewalTime:
                  allOf:
                    - format: date-time
                  description: When it is due for renewal.
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                  type: string
                revision:
                  description: Goes up by one with each certificate that is issued.
                  format: int64
                  type: integer
              type: object
          required:
            - spec
          type: object
          x-kubernetes-validations:
            - fieldPath: .spec.duration
              message: duration must be between 1h and 2562047h, in the units h, m and s. For 90 days, write 2160h
              rule: has(self.status) || !has(self.spec.duration) || self.spec.duration.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') && duration(self.spec.duration) >= duration('1h')
            - fieldPath: .spec.duration
              message: duration must be between 1h and 2562047h, in the units h, m and s. For 90 days, write 2160h
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.duration) || self.spec.duration.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') && duration(self.spec.duration) >= duration('1h')"
            - fieldPath: .spec.renewBefore
              message: renewBefore must be between 5m and 2562047h, in the units h, m and s. For 15 days, write 360h
              rule: has(self.status) || !has(self.spec.renewBefore) || self.spec.renewBefore.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') && duration(self.spec.renewBefore) >= duration('5m')
            - fieldPath: .spec.renewBefore
              message: renewBefore must be between 5m and 2562047h, in the units h, m and s. For 15 days, write 360h
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.renewBefore) || self.spec.renewBefore.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') && duration(self.spec.renewBefore) >= duration('5m')"
            - fieldPath: .spec.renewBefore
              message: renewBefore must be shorter than duration, which is 2160h by default
              rule: "has(self.status) || !has(self.spec.renewBefore) || !self.spec.renewBefore.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') || has(self.spec.duration) && !self.spec.duration.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') || duration(self.spec.renewBefore) < duration(has(self.spec.duration) ? self.spec.duration : '2160h')"
            - fieldPath: .spec.renewBefore
              message: renewBefore must be shorter than duration, which is 2160h by default
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.renewBefore) || !self.spec.renewBefore.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') || has(self.spec.duration) && !self.spec.duration.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$') || duration(self.spec.renewBefore) < duration(has(self.spec.duration) ? self.spec.duration : '2160h')"
            - fieldPath: .spec.renewBeforePercentage
              message: renewBefore and renewBeforePercentage are both set. Remove one
              rule: has(self.status) || !has(self.spec.renewBefore) || !has(self.spec.renewBeforePercentage)
            - fieldPath: .spec.renewBeforePercentage
              message: renewBefore and renewBeforePercentage are both set. Remove one
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.renewBefore) || !has(self.spec.renewBeforePercentage)'
            - fieldPath: .spec.renewal.windows
              message: each windowDuration must be at most 2562047h, in the units h, m and s, such as 2h30m
              rule: has(self.status) || !has(self.spec.renewal) || !has(self.spec.renewal.windows) || self.spec.renewal.windows.all(w, duration(w.windowDuration) >= duration('0s'))
            - fieldPath: .spec.renewal.windows
              message: each windowDuration must be at most 2562047h, in the units h, m and s, such as 2h30m
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.renewal) || !has(self.spec.renewal.windows) || self.spec.renewal.windows.all(w, duration(w.windowDuration) >= duration('0s'))"
            - fieldPath: .spec.renewBeforePercentage
              message: renewBeforePercentage must be a whole number, with no decimal point
              rule: has(self.status) || !has(self.spec.renewBeforePercentage) || !(self.spec.renewBeforePercentage != self.spec.renewBeforePercentage)
            - fieldPath: .spec.renewBeforePercentage
              message: renewBeforePercentage must be a whole number, with no decimal point
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.renewBeforePercentage) || !(self.spec.renewBeforePercentage != self.spec.renewBeforePercentage)'
            - fieldPath: .spec.revisionHistoryLimit
              message: revisionHistoryLimit must be a whole number, with no decimal point
              rule: has(self.status) || !has(self.spec.revisionHistoryLimit) || !(self.spec.revisionHistoryLimit != self.spec.revisionHistoryLimit)
            - fieldPath: .spec.revisionHistoryLimit
              message: revisionHistoryLimit must be a whole number, with no decimal point
              rule: '!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.revisionHistoryLimit) || !(self.spec.revisionHistoryLimit != self.spec.revisionHistoryLimit)'
            - fieldPath: .spec.privateKey.size
              message: the size of an RSA key must be 2048 to 8192. Change size or algorithm
              rule: "has(self.status) || !has(self.spec.privateKey) || !has(self.spec.privateKey.size) || self.spec.privateKey.size <= 0 || (has(self.spec.privateKey.algorithm) ? self.spec.privateKey.algorithm : 'RSA') != 'RSA' || self.spec.privateKey.size >= 2048 && self.spec.privateKey.size <= 8192"
            - fieldPath: .spec.privateKey.size
              message: the size of an RSA key must be 2048 to 8192. Change size or algorithm
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.privateKey) || !has(self.spec.privateKey.size) || self.spec.privateKey.size <= 0 || (has(self.spec.privateKey.algorithm) ? self.spec.privateKey.algorithm : 'RSA') != 'RSA' || self.spec.privateKey.size >= 2048 && self.spec.privateKey.size <= 8192"
            - fieldPath: .spec.privateKey.size
              message: the size of an ECDSA key must be 256, 384 or 521. Change size or algorithm
              rule: "has(self.status) || !has(self.spec.privateKey) || !has(self.spec.privateKey.size) || self.spec.privateKey.size <= 0 || (has(self.spec.privateKey.algorithm) ? self.spec.privateKey.algorithm : 'RSA') != 'ECDSA' || self.spec.privateKey.size in [256, 384, 521]"
            - fieldPath: .spec.privateKey.size
              message: the size of an ECDSA key must be 256, 384 or 521. Change size or algorithm
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.privateKey) || !has(self.spec.privateKey.size) || self.spec.privateKey.size <= 0 || (has(self.spec.privateKey.algorithm) ? self.spec.privateKey.algorithm : 'RSA') != 'ECDSA' || self.spec.privateKey.size in [256, 384, 521]"
            - fieldPath: .spec.issuerRef.kind
              message: kind must be Issuer or ClusterIssuer. For an external issuer, set issuerRef.group too
              rule: has(self.status) || !has(self.spec.issuerRef.kind) || self.spec.issuerRef.kind in ['', 'Issuer', 'ClusterIssuer'] || has(self.spec.issuerRef.group) && !(self.spec.issuerRef.group in ['', 'cert-manager.io'])
            - fieldPath: .spec.issuerRef.kind
              message: kind must be Issuer or ClusterIssuer. For an external issuer, set issuerRef.group too
              rule: "!has(self.status) || !has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec || oldSelf.spec != oldSelf.spec && self.spec != self.spec || !has(self.spec.issuerRef.kind) || self.spec.issuerRef.kind in ['', 'Issuer', 'ClusterIssuer'] || has(self.spec.issuerRef.group) && !(self.spec.issuerRef.group in ['', 'cert-manager.io'])"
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
          description: Signs Certificates of any namespace. The Secrets that it names are in the cluster resource namespace.
          properties:
            spec:
              description: 'How to sign: set one type. The Ready condition names any field that cainjector cannot fulfil.'
              properties:
                acme:
                  description: Certificates are ordered from an ACME server, such as Let's Encrypt. This needs cert-manager.
                  properties:
                    caBundle:
                      allOf:
                        - format: byte
                      description: "The CAs that the server's certificate is verified with: PEM, in base64."
                      type: string
                    disableAccountKeyGeneration:
                      description: Whether that key must exist already.
                      type: boolean
                    email:
                      description: The account's contact address.
                      type: string
                    enableDurationFeature:
                      description: Whether to ask the server for each Certificate's duration.
                      type: boolean
                    externalAccountBinding:
                      description: Ties the account to one that you already have with the CA.
                      properties:
                        keyAlgorithm:
                          enum:
                            - HS256
                            - HS384
                            - HS512
                          type: string
                        keyID: { type: string }
                        keySecretRef:
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                      required:
                        - keyID
                        - keySecretRef
                      type: object
                    preferredChain:
                      description: Picks one of the server's chains by its root's common name.
                      maxLength: 64
                      type: string
                    privateKeySecretRef:
                      description: Where the account's key is kept.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    profile:
                      description: Which of the server's certificate profiles to order.
                      type: string
                    server:
                      description: The URL of the ACME server's directory.
                      type: string
                    skipTLSVerify:
                      description: 'Whether to accept any certificate from the server. That is unsafe: use caBundle.'
                      type: boolean
                    solvers:
                      description: The ways to prove control of a name, over HTTP or DNS.
                      items:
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
                      maxItems: 50000
                      type: array
                  required:
                    - server
                    - privateKeySecretRef
                  type: object
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  properties:
                    crlDistributionPoints:
                      description: The URLs of revocation lists, to name in each certificate.
                      items: { type: string }
                      type: array
                    issuingCertificateURLs:
                      description: The URLs of the CA's certificate, to name in each certificate.
                      items: { type: string }
                      type: array
                    ocspServers:
                      description: The URLs of OCSP responders, to name in each certificate.
                      items: { type: string }
                      type: array
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key.
                      type: string
                  required:
                    - secretName
                  type: object
                selfSigned:
                  description: Each certificate is signed with its own key.
                  properties:
                    crlDistributionPoints:
                      description: The URLs of revocation lists, to name in each certificate.
                      items: { type: string }
                      type: array
                  type: object
                vault:
                  description: Certificates are signed by Vault's PKI engine.
                  properties:
                    auth:
                      description: How to log in.
                      properties:
                        appRole:
                          description: With an AppRole.
                          properties:
                            path: { type: string }
                            roleId: { type: string }
                            secretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                          required:
                            - path
                            - roleId
                            - secretRef
                          type: object
                        aws:
                          description: With an AWS IAM identity.
                          properties:
                            iamRoleArn: { type: string }
                            mountPath: { type: string }
                            region: { type: string }
                            role: { type: string }
                            serviceAccountRef:
                              properties:
                                audiences:
                                  items: { type: string }
                                  type: array
                                name: { type: string }
                              required:
                                - name
                              type: object
                            vaultHeaderValue: { type: string }
                          required:
                            - role
                          type: object
                        clientCertificate:
                          description: With a client certificate.
                          properties:
                            mountPath: { type: string }
                            name: { type: string }
                            secretName: { type: string }
                          type: object
                        kubernetes:
                          description: With a ServiceAccount's token.
                          properties:
                            mountPath: { type: string }
                            role: { type: string }
                            secretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            serviceAccountRef:
                              properties:
                                audiences:
                                  items: { type: string }
                                  type: array
                                name: { type: string }
                              required:
                                - name
                              type: object
                          required:
                            - role
                          type: object
                        tokenSecretRef:
                          description: With a token from a Secret.
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                      type: object
                    caBundle:
                      allOf:
                        - format: byte
                      description: "The CAs that the server's certificate is verified with: PEM, in base64."
                      type: string
                    caBundleSecretRef:
                      description: Like caBundle, from a Secret.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    clientCertSecretRef:
                      description: A client certificate, for a Vault that requires mutual TLS.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    clientKeySecretRef:
                      description: The key of that client certificate.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    namespace:
                      description: The Vault namespace.
                      type: string
                    path:
                      description: The path that signs, such as pki/sign/web.
                      type: string
                    server:
                      description: Vault's URL.
                      type: string
                    serverName:
                      description: The name to expect in Vault's certificate, if it is not the URL's host.
                      type: string
                  required:
                    - server
                    - path
                    - auth
                  type: object
                venafi:
                  description: Certificates are signed by Venafi. This needs cert-manager.
                  properties:
                    cloud:
                      description: The hosted service.
                      properties:
                        apiTokenSecretRef:
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                        url: { type: string }
                      required:
                        - apiTokenSecretRef
                      type: object
                    ngts:
                      description: Palo Alto Networks' hosted service.
                      properties:
                        credentialsRef:
                          description: The Secret to log in with.
                          properties:
                            name: { type: string }
                          required:
                            - name
                          type: object
                        tokenEndpoint: { type: string }
                        tsgID: { type: string }
                        url: { type: string }
                      required:
                        - tsgID
                        - credentialsRef
                      type: object
                    tpp:
                      description: A server that you host.
                      properties:
                        caBundle:
                          allOf:
                            - format: byte
                          description: "The CAs that the server's certificate is verified with: PEM, in base64."
                          type: string
                        caBundleSecretRef:
                          description: Like caBundle, from a Secret.
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                        credentialsRef:
                          description: The Secret to log in with.
                          properties:
                            name: { type: string }
                          required:
                            - name
                          type: object
                        url: { type: string }
                      required:
                        - url
                        - credentialsRef
                      type: object
                    zone:
                      description: The policy zone that requests go to.
                      type: string
                  required:
                    - zone
                  type: object
              type: object
            status:
              description: Whether the issuer works.
              properties:
                acme:
                  description: The ACME account, as cert-manager registered it.
                  properties:
                    lastPrivateKeyHash: { type: string }
                    lastRegisteredEmail: { type: string }
                    uri: { type: string }
                  type: object
                conditions:
                  description: Ready says whether it can sign.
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
              type: object
          required:
            - spec
          type: object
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
              message: each number in the status must be a whole number, with no decimal point
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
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
          description: Signs the Certificates of its own namespace. The Secrets that it names are there too.
          properties:
            spec:
              description: 'How to sign: set one type. The Ready condition names any field that cainjector cannot fulfil.'
              properties:
                acme:
                  description: Certificates are ordered from an ACME server, such as Let's Encrypt. This needs cert-manager.
                  properties:
                    caBundle:
                      allOf:
                        - format: byte
                      description: "The CAs that the server's certificate is verified with: PEM, in base64."
                      type: string
                    disableAccountKeyGeneration:
                      description: Whether that key must exist already.
                      type: boolean
                    email:
                      description: The account's contact address.
                      type: string
                    enableDurationFeature:
                      description: Whether to ask the server for each Certificate's duration.
                      type: boolean
                    externalAccountBinding:
                      description: Ties the account to one that you already have with the CA.
                      properties:
                        keyAlgorithm:
                          enum:
                            - HS256
                            - HS384
                            - HS512
                          type: string
                        keyID: { type: string }
                        keySecretRef:
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                      required:
                        - keyID
                        - keySecretRef
                      type: object
                    preferredChain:
                      description: Picks one of the server's chains by its root's common name.
                      maxLength: 64
                      type: string
                    privateKeySecretRef:
                      description: Where the account's key is kept.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    profile:
                      description: Which of the server's certificate profiles to order.
                      type: string
                    server:
                      description: The URL of the ACME server's directory.
                      type: string
                    skipTLSVerify:
                      description: 'Whether to accept any certificate from the server. That is unsafe: use caBundle.'
                      type: boolean
                    solvers:
                      description: The ways to prove control of a name, over HTTP or DNS.
                      items:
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
                      maxItems: 50000
                      type: array
                  required:
                    - server
                    - privateKeySecretRef
                  type: object
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  properties:
                    crlDistributionPoints:
                      description: The URLs of revocation lists, to name in each certificate.
                      items: { type: string }
                      type: array
                    issuingCertificateURLs:
                      description: The URLs of the CA's certificate, to name in each certificate.
                      items: { type: string }
                      type: array
                    ocspServers:
                      description: The URLs of OCSP responders, to name in each certificate.
                      items: { type: string }
                      type: array
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key.
                      type: string
                  required:
                    - secretName
                  type: object
                selfSigned:
                  description: Each certificate is signed with its own key.
                  properties:
                    crlDistributionPoints:
                      description: The URLs of revocation lists, to name in each certificate.
                      items: { type: string }
                      type: array
                  type: object
                vault:
                  description: Certificates are signed by Vault's PKI engine.
                  properties:
                    auth:
                      description: How to log in.
                      properties:
                        appRole:
                          description: With an AppRole.
                          properties:
                            path: { type: string }
                            roleId: { type: string }
                            secretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                          required:
                            - path
                            - roleId
                            - secretRef
                          type: object
                        aws:
                          description: With an AWS IAM identity.
                          properties:
                            iamRoleArn: { type: string }
                            mountPath: { type: string }
                            region: { type: string }
                            role: { type: string }
                            serviceAccountRef:
                              properties:
                                audiences:
                                  items: { type: string }
                                  type: array
                                name: { type: string }
                              required:
                                - name
                              type: object
                            vaultHeaderValue: { type: string }
                          required:
                            - role
                          type: object
                        clientCertificate:
                          description: With a client certificate.
                          properties:
                            mountPath: { type: string }
                            name: { type: string }
                            secretName: { type: string }
                          type: object
                        kubernetes:
                          description: With a ServiceAccount's token.
                          properties:
                            mountPath: { type: string }
                            role: { type: string }
                            secretRef:
                              properties:
                                key: { type: string }
                                name: { type: string }
                              required:
                                - name
                              type: object
                            serviceAccountRef:
                              properties:
                                audiences:
                                  items: { type: string }
                                  type: array
                                name: { type: string }
                              required:
                                - name
                              type: object
                          required:
                            - role
                          type: object
                        tokenSecretRef:
                          description: With a token from a Secret.
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                      type: object
                    caBundle:
                      allOf:
                        - format: byte
                      description: "The CAs that the server's certificate is verified with: PEM, in base64."
                      type: string
                    caBundleSecretRef:
                      description: Like caBundle, from a Secret.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    clientCertSecretRef:
                      description: A client certificate, for a Vault that requires mutual TLS.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    clientKeySecretRef:
                      description: The key of that client certificate.
                      properties:
                        key: { type: string }
                        name: { type: string }
                      required:
                        - name
                      type: object
                    namespace:
                      description: The Vault namespace.
                      type: string
                    path:
                      description: The path that signs, such as pki/sign/web.
                      type: string
                    server:
                      description: Vault's URL.
                      type: string
                    serverName:
                      description: The name to expect in Vault's certificate, if it is not the URL's host.
                      type: string
                  required:
                    - server
                    - path
                    - auth
                  type: object
                venafi:
                  description: Certificates are signed by Venafi. This needs cert-manager.
                  properties:
                    cloud:
                      description: The hosted service.
                      properties:
                        apiTokenSecretRef:
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                        url: { type: string }
                      required:
                        - apiTokenSecretRef
                      type: object
                    ngts:
                      description: Palo Alto Networks' hosted service.
                      properties:
                        credentialsRef:
                          description: The Secret to log in with.
                          properties:
                            name: { type: string }
                          required:
                            - name
                          type: object
                        tokenEndpoint: { type: string }
                        tsgID: { type: string }
                        url: { type: string }
                      required:
                        - tsgID
                        - credentialsRef
                      type: object
                    tpp:
                      description: A server that you host.
                      properties:
                        caBundle:
                          allOf:
                            - format: byte
                          description: "The CAs that the server's certificate is verified with: PEM, in base64."
                          type: string
                        caBundleSecretRef:
                          description: Like caBundle, from a Secret.
                          properties:
                            key: { type: string }
                            name: { type: string }
                          required:
                            - name
                          type: object
                        credentialsRef:
                          description: The Secret to log in with.
                          properties:
                            name: { type: string }
                          required:
                            - name
                          type: object
                        url: { type: string }
                      required:
                        - url
                        - credentialsRef
                      type: object
                    zone:
                      description: The policy zone that requests go to.
                      type: string
                  required:
                    - zone
                  type: object
              type: object
            status:
              description: Whether the issuer works.
              properties:
                acme:
                  description: The ACME account, as cert-manager registered it.
                  properties:
                    lastPrivateKeyHash: { type: string }
                    lastRegisteredEmail: { type: string }
                    uri: { type: string }
                  type: object
                conditions:
                  description: Ready says whether it can sign.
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
              type: object
          required:
            - spec
          type: object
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
              message: each number in the status must be a whole number, with no decimal point
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
      served: true
      storage: true
      subresources:
        status: {}
