# lite alone, without compilers. Build from the top of the checkout.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS python
# The base image's release fixes the versions.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN python3 -m venv /opt/lite && /opt/lite/bin/pip install --no-cache-dir "/src[onnx,samediff]"

FROM python
COPY --from=build /opt/lite /opt/lite
ENV PATH=/opt/lite/bin:$PATH
WORKDIR /data
ENTRYPOINT ["lite"]
