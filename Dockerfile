# The image for every pod of raycluster.yaml. A job brings its own copy of rfc, which comes before the one here.
FROM python:3.11-slim

# KubeRay's health probes may call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

# The cfc extra brings torch with its CUDA libraries, several GB. Without CFC: --build-arg EXTRAS=cluster
ARG EXTRAS=cluster,cfc
COPY pyproject.toml README.md /src/
COPY rfc /src/rfc
# The version of Ray that raycluster.yaml names.
RUN pip install --no-cache-dir "/src[$EXTRAS]" "ray==2.61.0" && rm -rf /src

# GKE mounts the GPU's driver here.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin

RUN useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray

# Without this file a head asks three clouds' metadata addresses, even with statistics off.
RUN echo '{}' > /home/ray/ray_bootstrap_config.yaml
