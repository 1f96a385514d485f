# lite with GNU cross compilers and QEMU. Build from the top of the checkout.
ARG BASE=docker.io/library/debian:12-slim
FROM ${BASE}

# The base image's release fixes the versions.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates cmake gcc libc6-dev ninja-build python3-dev python3-venv \
        gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross \
        openssh-client qemu-user \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN python3 -m venv /opt/lite && /opt/lite/bin/pip install --no-cache-dir /src

ENV PATH=/opt/lite/bin:$PATH
WORKDIR /data
ENTRYPOINT ["lite"]
