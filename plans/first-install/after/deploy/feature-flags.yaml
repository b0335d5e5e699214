apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: featureflags.shop.example.com
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: FeatureFlag, plural: featureflags}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                percent: {type: integer, minimum: 0, maximum: 100}
---
apiVersion: shop.example.com/v1
kind: FeatureFlag
metadata:
  name: one-click-checkout
spec:
  percent: 10
