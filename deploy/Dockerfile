# From the repository's root:
#   docker build -f deploy/Dockerfile -t salientshape:0.1.0 .
#   docker build -f deploy/Dockerfile -t salientshape:0.1.0-neural --build-arg NEURAL=1 .
ARG PYTHON=3.11

# The full image has the C++ compiler that PyMaxflow needs on Arm, where it has no wheel.
FROM python:${PYTHON}-bookworm AS build
ENV PATH=/opt/salientshape/bin:$PATH
RUN python -m venv /opt/salientshape
ARG NEURAL=""
# PyTorch's own index of CPU builds makes the neural image several GB smaller.
ARG TORCH_INDEX=""
RUN if [ -n "$NEURAL" ]; then PIP_EXTRA_INDEX_URL="$TORCH_INDEX" pip install --no-cache-dir torch==2.13.0; fi
WORKDIR /source
COPY pyproject.toml README.md ./
COPY ops ops
COPY pipeline pipeline
# The versions are those of pyproject.toml.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".${NEURAL:+[neural]}"

FROM python:${PYTHON}-slim-bookworm
RUN useradd --create-home --uid 10001 salientshape
COPY --from=build /opt/salientshape /opt/salientshape
COPY deploy/dask.yaml /etc/dask/salientshape.yaml
COPY deploy/compile-kernels /usr/local/bin/
# numba compiles again on another kind of CPU, so its cache stays writable.
ENV PATH=/opt/salientshape/bin:$PATH \
    NUMBA_CACHE_DIR=/home/salientshape/.cache/numba \
    HF_HOME=/home/salientshape/.cache/huggingface \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/salientshape
RUN compile-kernels
CMD ["salientshape", "--help"]
