# A KubeRay cluster for `rfc run --autoscale`. docs/cluster.md says how to use it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rfc-results
spec:
  accessModes: [ReadWriteOnce] # only the head mounts it
  resources:
    requests: {storage: 50Gi}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rfc
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token} # the operator makes the token, and keeps it in a Secret
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}

  headGroupSpec:
    rayStartParams: {num-cpus: "0"} # its cores are the driver's
    template:
      spec:
        securityContext: {fsGroup: 1000} # the image's user may write to the volume
        containers:
          - name: ray-head
            image: &image registry.example/rfc:latest # where you pushed the Dockerfile's image
            env:
              - &no-statistics {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              # A head would still report, once, that statistics are off.
              - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
              - {name: RFC_DATA, value: /results/data}
            resources:
              limits: {cpu: "4", memory: 16Gi}
            volumeMounts:
              - {name: results, mountPath: /results}
        volumes:
          - name: results
            persistentVolumeClaim: {claimName: rfc-results}

  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 12
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-worker
              image: *image
              env: [*no-statistics]
              resources:
                limits: {cpu: "8", memory: 24Gi}

    - groupName: gpu
      labels: {rfc/node: gpu} # rfc asks for its CPU workers on other nodes
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray-worker
              image: *image
              env: [*no-statistics]
              resources:
                limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: 1}
