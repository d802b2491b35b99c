# Its nodes are pods.
resource "batchhub_region" "pods" {
  name  = "pods"
  zones = ["a", "b"]

  kubernetes = {
    config_path = "/etc/batchhub/kubeconfig"
    namespace   = "batchhub"
    image       = "registry.example.com/render:1.4"
    zones = {
      a = { "topology.kubernetes.io/zone" = "hall-1" }
      b = { "topology.kubernetes.io/zone" = "hall-2" }
    }
  }
}
