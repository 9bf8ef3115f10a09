# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cainjector.cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - cert-manager.io
        apiVersions:
          - v1
        operations:
          - CREATE
          - UPDATE
        resources:
          - certificates
          - certificates/status
          - issuers
          - issuers/status
          - clusterissuers
          - clusterissuers/status
  validations:
    - expression: variables.before.?spec.?duration == variables.after.?spec.?duration || [variables.after.?spec.?duration.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(v) == duration(v))
      message: spec.duration must be a duration of at most 2562047h, in the units h, m and s. For 90 days, write 2160h
    - expression: variables.before.?spec.?renewBefore == variables.after.?spec.?renewBefore || [variables.after.?spec.?renewBefore.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(v) == duration(v))
      message: spec.renewBefore must be a duration of at most 2562047h, in the units h, m and s. For 90 days, write 2160h
    - expression: variables.before.?spec.?renewBeforePercentage == variables.after.?spec.?renewBeforePercentage || [variables.after.?spec.?renewBeforePercentage.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)
      message: spec.renewBeforePercentage must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?renewal == variables.after.?spec.?renewal || variables.after.?spec.?renewal.?windows.orValue([]).all(x5, [x5.?windowDuration.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(v) == duration(v)))
      message: spec.renewal.windows[].windowDuration must be a duration of at most 2562047h, in the units h, m and s. For 90 days, write 2160h
    - expression: variables.before.?spec.?privateKey == variables.after.?spec.?privateKey || [variables.after.?spec.?privateKey.?size.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v))
      message: spec.privateKey.size must be a whole number
    - expression: variables.before.?spec.?revisionHistoryLimit == variables.after.?spec.?revisionHistoryLimit || [variables.after.?spec.?revisionHistoryLimit.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)
      message: spec.revisionHistoryLimit must be a whole number that fits in 32 bits
    - expression: variables.before.?status.?conditions == variables.after.?status.?conditions || variables.after.?status.?conditions.orValue([]).all(x4, [x4.?lastTransitionTime.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$')))
      message: status.conditions[].lastTransitionTime must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?conditions == variables.after.?status.?conditions || variables.after.?status.?conditions.orValue([]).all(x4, [x4.?observedGeneration.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: status.conditions[].observedGeneration must be a whole number
    - expression: variables.before.?status.?notBefore == variables.after.?status.?notBefore || [variables.after.?status.?notBefore.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.notBefore must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?notAfter == variables.after.?status.?notAfter || [variables.after.?status.?notAfter.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.notAfter must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?renewalTime == variables.after.?status.?renewalTime || [variables.after.?status.?renewalTime.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.renewalTime must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?revision == variables.after.?status.?revision || [variables.after.?status.?revision.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v))
      message: status.revision must be a whole number
    - expression: variables.before.?status.?lastFailureTime == variables.after.?status.?lastFailureTime || [variables.after.?status.?lastFailureTime.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.lastFailureTime must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?failedIssuanceAttempts == variables.after.?status.?failedIssuanceAttempts || [variables.after.?status.?failedIssuanceAttempts.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v))
      message: status.failedIssuanceAttempts must be a whole number
    - expression: variables.before.?status.?acme == variables.after.?status.?acme || [variables.after.?status.?acme.?ari.?suggestedWindow.?start.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.acme.ari.suggestedWindow.start must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?acme == variables.after.?status.?acme || [variables.after.?status.?acme.?ari.?suggestedWindow.?end.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.acme.ari.suggestedWindow.end must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?acme == variables.after.?status.?acme || [variables.after.?status.?acme.?ari.?lastChecked.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.acme.ari.lastChecked must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?status.?acme == variables.after.?status.?acme || [variables.after.?status.?acme.?ari.?nextCheck.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$'))
      message: status.acme.ari.nextCheck must be a time such as 2030-01-31T12:00:00Z
    - expression: variables.before.?spec.?vault == variables.after.?spec.?vault || [variables.after.?spec.?vault.?caBundle.orValue(null)].all(v, v == null || type(v) == string)
      message: spec.vault.caBundle must be one string, in base64
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || [variables.after.?spec.?acme.?caBundle.orValue(null)].all(v, v == null || type(v) == string)
      message: spec.acme.caBundle must be one string, in base64
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x5, [x5.?waitInsteadOfSelfCheck.orValue(null)].all(v, v == null || type(v) == string && v.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(v) == duration(v)))
      message: spec.acme.solvers[].waitInsteadOfSelfCheck must be a duration of at most 2562047h, in the units h, m and s. For 90 days, write 2160h
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x13, x13.?http01.?ingress.?podTemplate.?spec.?affinity.?nodeAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).all(x9, [x9.?weight.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x13, x13.?http01.?ingress.?podTemplate.?spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).all(x9, [x9.?weight.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x13, x13.?http01.?ingress.?podTemplate.?spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).all(x9, [x9.?weight.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?ingress.?podTemplate.?spec.?tolerations.orValue([]).all(x7, [x7.?tolerationSeconds.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v))))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.tolerations[].tolerationSeconds must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?ingress.?podTemplate.?spec.?resources.?requests.orValue({}).all(x7, [x11.?http01.?ingress.?podTemplate.?spec.?resources.?requests.value()[x7]].all(v, v == null || type(v) == int || type(v) == double || type(v) == string && v.matches('^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$'))))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.resources.requests.* must be a quantity such as 100m or 64Mi
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?ingress.?podTemplate.?spec.?resources.?limits.orValue({}).all(x7, [x11.?http01.?ingress.?podTemplate.?spec.?resources.?limits.value()[x7]].all(v, v == null || type(v) == int || type(v) == double || type(v) == string && v.matches('^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$'))))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.resources.limits.* must be a quantity such as 100m or 64Mi
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x10, [x10.?http01.?ingress.?podTemplate.?spec.?securityContext.?runAsUser.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.securityContext.runAsUser must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x10, [x10.?http01.?ingress.?podTemplate.?spec.?securityContext.?runAsGroup.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.securityContext.runAsGroup must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x10, [x10.?http01.?ingress.?podTemplate.?spec.?securityContext.?fsGroup.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.securityContext.fsGroup must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?ingress.?podTemplate.?spec.?securityContext.?supplementalGroups.orValue([]).all(x7, [x7].all(v, v == null || (type(v) == int || double(int(v)) == v))))
      message: spec.acme.solvers[].http01.ingress.podTemplate.spec.securityContext.supplementalGroups[] must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x9, x9.?http01.?gatewayHTTPRoute.?parentRefs.orValue([]).all(x5, [x5.?port.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.parentRefs[].port must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x13, x13.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?affinity.?nodeAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).all(x9, [x9.?weight.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x13, x13.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).all(x9, [x9.?weight.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x13, x13.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?affinity.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).all(x9, [x9.?weight.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v) && v >= -2147483648 && v <= 2147483647)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight must be a whole number that fits in 32 bits
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?tolerations.orValue([]).all(x7, [x7.?tolerationSeconds.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v))))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.tolerations[].tolerationSeconds must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?resources.?requests.orValue({}).all(x7, [x11.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?resources.?requests.value()[x7]].all(v, v == null || type(v) == int || type(v) == double || type(v) == string && v.matches('^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$'))))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.resources.requests.* must be a quantity such as 100m or 64Mi
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?resources.?limits.orValue({}).all(x7, [x11.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?resources.?limits.value()[x7]].all(v, v == null || type(v) == int || type(v) == double || type(v) == string && v.matches('^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$'))))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.resources.limits.* must be a quantity such as 100m or 64Mi
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x10, [x10.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?securityContext.?runAsUser.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.securityContext.runAsUser must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x10, [x10.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?securityContext.?runAsGroup.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.securityContext.runAsGroup must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x10, [x10.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?securityContext.?fsGroup.orValue(null)].all(v, v == null || (type(v) == int || double(int(v)) == v)))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.securityContext.fsGroup must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x11, x11.?http01.?gatewayHTTPRoute.?podTemplate.?spec.?securityContext.?supplementalGroups.orValue([]).all(x7, [x7].all(v, v == null || (type(v) == int || double(int(v)) == v))))
      message: spec.acme.solvers[].http01.gatewayHTTPRoute.podTemplate.spec.securityContext.supplementalGroups[] must be a whole number
    - expression: variables.before.?spec.?acme == variables.after.?spec.?acme || variables.after.?spec.?acme.?solvers.orValue([]).all(x7, [x7.?dns01.?webhook.?config.orValue(null)].all(v, v == null || '%s'.format([v]).findAll('[[{]').size() < 9000))
      message: spec.acme.solvers[].dns01.webhook.config must be JSON with fewer than 9,000 lists and objects
    - expression: variables.before.?spec.?venafi == variables.after.?spec.?venafi || [variables.after.?spec.?venafi.?tpp.?caBundle.orValue(null)].all(v, v == null || type(v) == string)
      message: spec.venafi.tpp.caBundle must be one string, in base64
  variables:
    - expression: 'oldObject == null ? dyn({}) : dyn(oldObject)'
      name: before
    - expression: dyn(object)
      name: after
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cainjector.cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
spec:
  policyName: cainjector.cainjector-system
  validationActions:
    - Deny
