# Made from scripts/crds by scripts/render-config.mjs. Change those, not this file.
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
    shortNames:
      - cert
      - certs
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
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Secret
          type: string
          jsonPath: .spec.secretName
        - name: Issuer
          type: string
          jsonPath: .spec.issuerRef.name
          priority: 1
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Asks for a key and a certificate in a Secret, renewed before they expire.
          type: object
          required:
            - spec
          properties:
            spec:
              description: The certificate that is wanted. The Ready condition names any field that cainjector cannot fulfil.
              type: object
              required:
                - secretName
                - issuerRef
              properties:
                secretName:
                  description: The Secret to write, in this namespace.
                  type: string
                  minLength: 1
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
                commonName:
                  description: The subject's CN, of 64 bytes at most. TLS clients ignore it, and go by dnsNames.
                  type: string
                subject:
                  description: The subject's attributes other than CN.
                  type: object
                  properties:
                    organizations:
                      description: O.
                      type: array
                      items: { type: string }
                    organizationalUnits:
                      description: OU.
                      type: array
                      items: { type: string }
                    countries:
                      description: C.
                      type: array
                      items: { type: string }
                    provinces:
                      description: ST.
                      type: array
                      items: { type: string }
                    localities:
                      description: L.
                      type: array
                      items: { type: string }
                    streetAddresses:
                      description: STREET.
                      type: array
                      items: { type: string }
                    postalCodes:
                      description: POSTALCODE.
                      type: array
                      items: { type: string }
                    serialNumber:
                      description: SERIALNUMBER. This is not the certificate's serial number.
                      type: string
                literalSubject:
                  description: The whole subject in order, such as "CN=web,O=Shop". It replaces commonName and subject.
                  type: string
                dnsNames:
                  description: The host names that the certificate is valid for, such as web.shop.svc.
                  type: array
                  items: { type: string }
                ipAddresses:
                  description: The IPv4 and IPv6 addresses that it is valid for.
                  type: array
                  items: { type: string }
                uris:
                  description: The URIs that it is valid for, such as a SPIFFE ID.
                  type: array
                  items: { type: string }
                emailAddresses:
                  description: The mailboxes that it is valid for.
                  type: array
                  items: { type: string }
                otherNames:
                  description: Alternative names of other types, such as a user principal name.
                  type: array
                  items:
                    type: object
                    properties:
                      oid:
                        description: The type of name, as a dotted OID.
                        type: string
                      utf8Value:
                        description: The name.
                        type: string
                duration:
                  description: 'How long the certificate lasts: 1h or more. The largest unit is h. The default is 2160h.'
                  type: string
                renewBefore:
                  description: 'How long before its end it is renewed: 5m or more. The default is a third of its lifetime.'
                  type: string
                renewBeforePercentage:
                  description: Like renewBefore, as a percentage of the lifetime. Set only one of the two.
                  type: integer
                  format: int32
                  minimum: -2147483648
                  maximum: 2147483647
                renewal:
                  description: Limits when the certificate is renewed.
                  type: object
                  properties:
                    policy:
                      description: With Disabled, the certificate is not renewed when it is due.
                      type: string
                      enum:
                        - RenewBefore
                        - Disabled
                    windows:
                      description: The times at which a renewal may happen.
                      type: array
                      items:
                        type: object
                        required:
                          - cron
                          - windowDuration
                        properties:
                          cron:
                            description: When the window opens, in the five fields of cron.
                            type: string
                            minLength: 1
                          windowDuration:
                            description: How long it stays open, in h, m and s.
                            type: string
                            pattern: ^([0-9.]+[hms])+$
                          timezone:
                            description: The IANA time zone of cron, such as Europe/Paris.
                            type: string
                            minLength: 1
                privateKey:
                  description: The key to make.
                  type: object
                  properties:
                    algorithm:
                      description: The default is RSA.
                      type: string
                      enum:
                        - RSA
                        - ECDSA
                        - Ed25519
                    size:
                      description: 'Bits: 2048 to 8192 for RSA; 256, 384 or 521 for ECDSA. The default is the smallest.'
                      type: integer
                      format: int64
                    encoding:
                      description: The format of tls.key. The default is PKCS1.
                      type: string
                      enum:
                        - PKCS1
                        - PKCS8
                    rotationPolicy:
                      description: Whether a renewal makes a new key. The default is Always.
                      type: string
                      enum:
                        - Always
                        - Never
                signatureAlgorithm:
                  description: How to sign. It must fit privateKey.algorithm.
                  type: string
                  enum:
                    - SHA256WithRSA
                    - ECDSAWithSHA256
                    - SHA384WithRSA
                    - ECDSAWithSHA384
                    - SHA512WithRSA
                    - ECDSAWithSHA512
                    - PureEd25519
                isCA:
                  description: Whether the certificate may sign others.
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
                encodeUsagesInRequest:
                  description: Whether a signing request lists the usages. The default is true.
                  type: boolean
                nameConstraints:
                  description: Limits the names that a CA may sign for.
                  type: object
                  properties:
                    critical:
                      description: Whether a client that does not know name constraints must refuse the certificate.
                      type: boolean
                    permitted:
                      description: The only names that it may sign for.
                      type: object
                      properties:
                        dnsDomains:
                          description: Domains, with everything under them.
                          type: array
                          items: { type: string }
                        ipRanges:
                          description: Address ranges, such as 10.0.0.0/8.
                          type: array
                          items: { type: string }
                        emailAddresses:
                          description: Mailboxes, or their domains.
                          type: array
                          items: { type: string }
                        uriDomains:
                          description: The hosts of URIs.
                          type: array
                          items: { type: string }
                    excluded:
                      description: Names that it may not sign for, even if they are permitted.
                      type: object
                      properties:
                        dnsDomains:
                          description: Domains, with everything under them.
                          type: array
                          items: { type: string }
                        ipRanges:
                          description: Address ranges, such as 10.0.0.0/8.
                          type: array
                          items: { type: string }
                        emailAddresses:
                          description: Mailboxes, or their domains.
                          type: array
                          items: { type: string }
                        uriDomains:
                          description: The hosts of URIs.
                          type: array
                          items: { type: string }
                secretTemplate:
                  description: Metadata that is kept on the Secret.
                  type: object
                  properties:
                    labels:
                      description: Labels for the Secret.
                      type: object
                      additionalProperties: { type: string }
                    annotations:
                      description: Annotations for the Secret.
                      type: object
                      additionalProperties: { type: string }
                additionalOutputFormats:
                  description: Further encodings to put in the Secret.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                    properties:
                      type:
                        description: 'DER adds key.der. CombinedPEM adds tls-combined.pem: key, then chain.'
                        type: string
                        enum:
                          - DER
                          - CombinedPEM
                keystores:
                  description: Keystores to put in the Secret, as Java reads them.
                  type: object
                  properties:
                    pkcs12:
                      description: Adds keystore.p12 and truststore.p12.
                      type: object
                      required:
                        - create
                      properties:
                        create:
                          description: Whether to write it.
                          type: boolean
                        passwordSecretRef:
                          description: The Secret and key that hold its password. Set this or password.
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                            key: { type: string }
                        password:
                          description: Its password, which whoever can read this Certificate can see.
                          type: string
                        profile:
                          description: The ciphers that protect it.
                          type: string
                          enum:
                            - LegacyRC2
                            - LegacyDES
                            - Modern2023
                            - Modern2026
                    jks:
                      description: Adds keystore.jks and truststore.jks.
                      type: object
                      required:
                        - create
                      properties:
                        create:
                          description: Whether to write it.
                          type: boolean
                        passwordSecretRef:
                          description: The Secret and key that hold its password. Set this or password.
                          type: object
                          required:
                            - name
                          properties:
                            name: { type: string }
                            key: { type: string }
                        password:
                          description: Its password, which whoever can read this Certificate can see.
                          type: string
                        alias:
                          description: The name of the key's entry.
                          type: string
                revisionHistoryLimit:
                  description: How many of its CertificateRequests are kept, where any are made.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
            status:
              description: What has been issued.
              type: object
              properties:
                conditions:
                  description: Ready says whether the Secret is right, and Issuing whether it is being replaced.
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
                notBefore:
                  description: When the certificate in the Secret became valid.
                  type: string
                  allOf:
                    - format: date-time
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                notAfter:
                  description: When it expires.
                  type: string
                  allOf:
                    - format: date-time
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                renewalTime:
                  description: When it is due for renewal.
                  type: string
                  allOf:
                    - format: date-time
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                revision:
                  description: Goes up by one with each certificate that is issued.
                  type: integer
                  format: int64
                lastFailureTime:
                  description: When issuing last failed, unless it has succeeded since.
                  type: string
                  allOf:
                    - format: date-time
                  pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                failedIssuanceAttempts:
                  description: How many times in a row issuing has failed.
                  type: integer
                  format: int64
                nextPrivateKeySecretName:
                  description: The Secret in which cert-manager keeps the next key while it issues.
                  type: string
                acme:
                  description: Written by cert-manager, for an ACME issuer.
                  type: object
                  properties:
                    ari:
                      description: The ACME server's advice on when to renew.
                      type: object
                      properties:
                        suggestedWindow:
                          description: When the server wants the renewal.
                          type: object
                          required:
                            - start
                            - end
                          properties:
                            start:
                              type: string
                              allOf:
                                - format: date-time
                              pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                            end:
                              type: string
                              allOf:
                                - format: date-time
                              pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                        explanationURL:
                          description: A page on which the server says why.
                          type: string
                        lastChecked:
                          description: When the server was last asked.
                          type: string
                          allOf:
                            - format: date-time
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                        nextCheck:
                          description: When it is asked again.
                          type: string
                          allOf:
                            - format: date-time
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$
                        lastError:
                          description: Why asking it failed.
                          type: string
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
              rule: '!has(self.status) || !(self.status != self.status) || has(oldSelf.status) && oldSelf.status != oldSelf.status'
              message: each number in the status must be a whole number, with no decimal point
